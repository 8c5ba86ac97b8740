//! No text from a trace can add markup to a page or send a code to a terminal.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Map, json};
use textwrap::core::display_width;
use tracewhy_report::{html, plain, table, terminal};

use crate::cases::filled_with;

/// Pieces that mean something to a browser or a template.
const MARKUP: &[&str] = &[
    "</script>",
    "<script>",
    "</style>",
    "</title>",
    "</svg>",
    "<!--",
    "]]>",
    "<b>",
    "\"",
    "'",
    "\" onload=\"",
    "&lt;",
    "{{ 1 }}",
    "{% raw %}",
    " ",
    "支付",
];
/// Characters that act on a terminal or reorder text.
const CODES: &str = "\0\x07\x08\t\r\x1b\x7f\u{85}\u{9b}\u{200f}\u{2028}\u{202e}\u{2066}";

fn text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        prop::sample::select(MARKUP).prop_map(String::from),
        prop::sample::select(CODES.chars().collect::<Vec<_>>()).prop_map(String::from),
        any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 1..12).prop_map(|pieces| pieces.concat())
}

fn has_codes(output: &str) -> bool {
    output.contains(|c: char| c != '\n' && (c.is_control() || CODES.contains(c)))
}

/// The characters that delimit a page's tags and attributes, in order.
fn skeleton(text: &str) -> Result<String, tracewhy_report::Error> {
    Ok(html(&filled_with(text, 1))?
        .matches(['<', '>', '"', '\''])
        .collect())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_page_keeps_its_structure(text in text()) {
        prop_assert_eq!(skeleton(&text)?, skeleton("harmless")?);
        prop_assert!(!has_codes(&html(&filled_with(&text, 1))?));
    }

    #[test]
    fn a_terminal_gets_no_codes_and_no_long_lines(text in text(), width in 20..140usize) {
        let output = terminal(&filled_with(&text, 2), width);
        prop_assert!(!has_codes(&output));
        prop_assert!(output.lines().all(|line| display_width(line) <= width));
    }

    #[test]
    fn a_table_gets_no_codes(text in text(), width in prop::option::of(0..80usize)) {
        let rows = [json!(text), json!([text])].map(|cell| Map::from_iter([(text.clone(), cell)]));
        prop_assert!(!has_codes(&table(&[text], &rows, width)));
    }

    #[test]
    fn plain_text_is_one_line_and_stays_as_it_is(text in text()) {
        let once = plain(&text);
        prop_assert!(!has_codes(&once) && !once.contains('\n'));
        prop_assert_eq!(&plain(&once), &once);
    }
}

#[test]
fn markup_is_shown_as_text() {
    let page = html(&filled_with("<b>\"R&D\"", 1)).unwrap();
    assert!(page.contains("<h1>&lt;b&gt;&quot;R&amp;D&quot;</h1>"));
}

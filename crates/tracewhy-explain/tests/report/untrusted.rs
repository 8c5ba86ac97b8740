//! No text from a trace can add markup to a report, send a code to a terminal, or become a formula.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Options, Parser};
use serde_json::{Map, json};
use textwrap::core::display_width;
use tracewhy_explain::{Check, Explanation, TableRun, html, junit, markdown, run_table, terminal};
use tracewhy_model::run::RunHead;
use tracewhy_model::{ComponentRow, Side};
use tracewhy_report::{plain, table};

use crate::agent_cases;
use crate::cases::filled_with;

/// Pieces that mean something to a browser, a template, Markdown or a spreadsheet.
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
    "```",
    "`",
    "**",
    "_",
    "|",
    "\\",
    "# ",
    "- ",
    "1. ",
    "---",
    "~~",
    "$",
    "![a](b)",
    "[a]: b",
    "    ",
    "=",
    "@",
    ",",
    "\n",
    "\u{ffff}",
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

/// The results for services, for two sets of runs and for one, with `text` everywhere.
fn results(text: &str, copies: usize) -> [Explanation; 3] {
    let [compared, alone] = agent_cases::filled_with(text, copies);
    [filled_with(text, copies), compared, alone]
}

fn checks(text: &str) -> [Check; 2] {
    [true, false].map(|passed| Check {
        name: "score",
        passed,
        message: text.to_owned(),
    })
}

fn pages(text: &str) -> Result<String, tracewhy_report::Error> {
    results(text, 1).iter().map(html).collect()
}

/// The characters that delimit a page's tags and attributes, in order.
fn skeleton(text: &str) -> Result<String, tracewhy_report::Error> {
    Ok(pages(text)?.matches(['<', '>', '"', '\'']).collect())
}

/// All that a Markdown parser finds, but for text.
fn outline(text: &str) -> Vec<Event<'static>> {
    let reports = results(text, 1)
        .map(|it| markdown(&it, &checks(text)))
        .join("\n");
    let options = Options::all()
        - Options::ENABLE_SMART_PUNCTUATION
        - Options::ENABLE_HEADING_ATTRIBUTES
        - Options::ENABLE_SUPERSCRIPT
        - Options::ENABLE_DEFINITION_LIST;
    let events = Parser::new_ext(&reports, options).filter(|it| !matches!(it, Event::Text(_)));
    events.map(Event::into_static).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_page_keeps_its_structure(text in text()) {
        prop_assert_eq!(skeleton(&text)?, skeleton("harmless")?);
        prop_assert!(!has_codes(&pages(&text)?));
    }

    #[test]
    fn a_terminal_gets_no_codes_and_no_long_lines(text in text(), width in 20..140usize) {
        let output = results(&text, 2).map(|it| terminal(&it, width)).concat();
        prop_assert!(!has_codes(&output));
        prop_assert!(output.lines().all(|line| display_width(line) <= width));
    }

    #[test]
    fn markdown_keeps_its_structure(text in text()) {
        prop_assume!(!text.trim().is_empty());
        prop_assert_eq!(outline(&text), outline("harmless"));
    }

    #[test]
    fn junit_is_xml_with_the_same_text(text in text()) {
        for result in results(&text, 1) {
            let report = junit(&result, &checks(&text));
            let document = roxmltree::Document::parse(&report)?;
            let elements: Vec<_> = document.descendants().filter(|it| it.is_element()).collect();
            prop_assert_eq!(elements.len(), 8);
            prop_assert_eq!(elements[5].attribute("message"), Some(&*plain(&text)));
        }
    }

    #[test]
    fn a_spreadsheet_gets_no_formula(text in text()) {
        prop_assume!(text.parse::<f64>().is_err());
        let mut head = RunHead::default();
        for value in [&mut head.task, &mut head.trial, &mut head.id, &mut head.source] {
            value.clone_from(&text);
        }
        head.fields.insert(text.clone(), text.clone());
        let components = ComponentRow { tool: Some(text), ..ComponentRow::default() };
        let run = TableRun { side: Side::Candidate, head: &head, calls: 0, components: &components };
        let table = run_table([run]);
        prop_assert!(!has_codes(&table) && table.lines().count() == 2);
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(table.as_bytes());
        for record in reader.records() {
            let is_formula = |cell: &str| cell.trim_start().starts_with(['=', '+', '-', '@']);
            prop_assert!(!record?.iter().any(is_formula));
        }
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

#[test]
fn markdown_makes_no_link_and_mentions_nobody() {
    let text = "@team #12 https://example.com www.example.com";
    let report = markdown(&filled_with(text, 1), &[]);
    assert!(
        text.split(' ').all(|word| !report.contains(word)),
        "{report}"
    );
    let shown = Parser::new(&report).filter_map(|event| match event {
        Event::Text(text) => Some(text.replace('\u{2060}', "")),
        _ => None,
    });
    assert!(shown.collect::<String>().contains(text));
}

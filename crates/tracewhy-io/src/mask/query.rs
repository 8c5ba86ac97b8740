//! Credentials under everyday names, such as `session=…` and OAuth's `code=…`.
//!
//! As the key of a field, such a name mostly holds an id that groups records, an error's code or
//! source code. So only `name=value` counts, and only with a value that looks random.

use std::ops::Range;

use super::find::Scan;
use super::syntax::{self, Quote, is_word_start, probe};
use super::values;

/// Where a name announces a credential.
#[derive(Clone, Copy)]
enum Place {
    /// Also at the end of a longer name, as in `shop_session`.
    Ending,
    /// As a whole name, unlike in `status_code`.
    Whole,
    /// As a whole name in the query of a URL. In a log line, it is an id.
    Query,
}

const NAMES: [(&str, Place); 13] = [
    ("session=", Place::Ending),
    ("sess=", Place::Ending),
    ("auth_code=", Place::Ending),
    ("device_code=", Place::Ending),
    ("code_verifier=", Place::Ending),
    ("assertion=", Place::Ending),
    ("appid=", Place::Whole),
    ("code=", Place::Whole),
    ("sid=", Place::Whole),
    ("samlresponse=", Place::Whole),
    ("app_id=", Place::Query),
    ("session_id=", Place::Query),
    ("ticket=", Place::Query),
];

pub(super) fn names() -> Vec<&'static str> {
    NAMES.iter().map(|(name, _)| *name).collect()
}

/// The rule for one of these names, with its `=`.
pub(super) fn random_value(scan: &mut Scan<'_>, keyword: Range<usize>) {
    let text = scan.text;
    let (before, rest) = (&text[..keyword.start], &text[keyword.end..]);
    let is_announced = |&(name, place): &(&str, Place)| {
        name.eq_ignore_ascii_case(&text[keyword.clone()])
            && match place {
                Place::Ending => is_word_start(before),
                Place::Whole => {
                    is_word_start(before.trim_end_matches(['_', '-'])) && !before.ends_with('_')
                }
                Place::Query => ["?", "&", "&amp;", r"\u0026"]
                    .iter()
                    .any(|sign| before.ends_with(sign)),
            }
    };
    let start = value(probe(rest));
    if NAMES.iter().any(is_announced)
        && (values::is_random(start) || values::is_short_random(start))
        && !values::is_location(start)
        && !values::is_pascal_case(start)
    {
        scan.add(value(rest));
    }
}

/// The value that `text` starts with, up to the next parameter or the URL's fragment.
fn value(text: &str) -> &str {
    match Quote::strip(text) {
        Some(_) => syntax::value(text),
        None => syntax::bare(syntax::leading(text, |next| {
            !next.is_whitespace() && !"&#\"".contains(next)
        })),
    }
}

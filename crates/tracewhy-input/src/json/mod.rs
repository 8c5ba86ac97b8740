//! JSON of any layout: one document, several, a list of them, or one a line.

mod blocks;
mod frame;
pub mod loose;
mod repair;
mod scan;

use serde_json::Value;

pub use self::frame::{Batch, Frame, Framer, Parsed, has_a_record_per_line, is_json};
pub use self::repair::{NOT_NUMBERS, standardised};
pub use self::scan::{check_values, comma_depths, is_balanced, tokens};
use crate::Cause;

/// As deep as `serde_json` goes.
const MAX_DEPTH: usize = 128;

/// Why some text is not a record.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message says what it means")]
pub enum JsonError {
    #[error("the text is not UTF-8")]
    Encoding,
    #[error("bad JSON at column {}: {}", .0.column(), without_position(.0))]
    Syntax(#[from] serde_json::Error),
    #[error("the JSON is of no known format")]
    Foreign,
    #[error("{}", Cause::TooManyValues("the JSON document"))]
    Crowded,
}

fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message
        .rsplit_once(" at line ")
        .map_or(&*message, |(cause, _)| cause)
    {
        "recursion limit exceeded" => Cause::TooDeep(MAX_DEPTH).to_string(),
        cause => tracewhy_io::mask::mask(cause).chars().take(120).collect(),
    }
}

/// The text of a record.
pub fn text(bytes: &[u8]) -> Result<&str, JsonError> {
    let text = str::from_utf8(bytes).map_err(|_| JsonError::Encoding)?;
    // Files that were joined end to end keep their byte order marks.
    Ok(text.trim_start_matches('\u{feff}'))
}

/// Runs `parse` on `text` and, if that fails, on its [`standardised`] form.
pub fn leniently<T>(
    text: &str,
    mut parse: impl FnMut(&str) -> serde_json::Result<T>,
) -> serde_json::Result<T> {
    parse(text).or_else(|error| parse(&standardised(text).ok_or(error)?))
}

/// Parses JSON, with the liberties that Python takes.
pub fn parse(text: &str) -> serde_json::Result<Value> {
    leniently(text, |text| serde_json::from_str(text))
}

//! Small JSON and YAML files, and the values in them.

use std::path::Path;

use serde_json::Value;
use serde_saphyr::{Budget, Options, UserMessageFormatter};
use tracewhy_input::{Error, parse_time};
use tracewhy_model::Nanos;

use super::RcaError;
use crate::results::Direction;

/// Far more than any such file needs, and little enough for the parser's memory and stack.
const MOST_BYTES: usize = 16 << 20;
const MOST_DEPTH: usize = 32;

/// Every document in a file that is not empty.
pub(super) fn read(path: &Path) -> Result<Vec<Value>, Error> {
    let text = tracewhy_input::read_text(path, MOST_BYTES)?;
    parse(&text).map_err(|cause| RcaError::Syntax(cause).within(path.display()))
}

fn parse(text: &str) -> Result<Vec<Value>, String> {
    let as_json = match serde_json::from_str(text) {
        Ok(document) => return Ok(vec![document]),
        Err(error) => error,
    };
    let mut budget = Budget::default();
    budget.max_depth = MOST_DEPTH;
    let mut options = Options::default();
    options.budget = Some(budget);
    options.with_snippet = false;
    options.strict_booleans = true;
    match serde_saphyr::from_multiple_with_options::<Value>(text, options) {
        Ok(documents) => Ok(documents.into_iter().filter(|it| !it.is_null()).collect()),
        Err(_) if text.trim_start().starts_with(['{', '[']) => Err(as_json.to_string()),
        Err(error) => Err(error
            .without_snippet()
            .render_with_formatter(&UserMessageFormatter)),
    }
}

/// A number or some text, as text that is not empty.
pub(super) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The items of a list, or a lone value as the only one.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

pub(super) fn time(owner: &Value, key: &'static str) -> Result<Option<Nanos>, RcaError> {
    let time = text(&owner[key]).map(|text| parse_time(&text)).transpose();
    time.map_err(|error| RcaError::Value {
        key,
        cause: error.to_string(),
    })
}

pub(super) fn direction(owner: &Value) -> Option<Direction> {
    match text(&owner["direction"])?.to_lowercase().as_str() {
        "to" => Some(Direction::To),
        "from" => Some(Direction::From),
        "both" => Some(Direction::Both),
        _ => None,
    }
}

/// The nanoseconds in a duration such as `90s`, `5m` or `1h30m`, if it is one and above zero.
pub fn parse_duration(text: &str) -> Option<i64> {
    let duration: jiff::SignedDuration = text.trim().parse().ok()?;
    i64::try_from(duration.as_nanos())
        .ok()
        .filter(|&nanos| nanos > 0)
}

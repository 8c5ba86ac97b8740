//! What the shell printed, as JSON with the types that a reader expects.

use serde_json::{Deserializer, Map, Number, Value};

use crate::Error;

/// The key of the first object printed, which lists each column's name and type.
pub(crate) const TYPES: &str = "types";
/// Types that the shell prints as strings although they are numbers.
const NUMBERS: &[&str] = &["HUGEINT", "UHUGEINT", "UBIGINT", "BIGNUM", "DECIMAL"];
/// What the shell prints for numbers that JSON does not have.
const NOT_FINITE: &[&str] = &["NaN", "-NaN", "Infinity", "-Infinity"];

/// The result of a query.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rows {
    /// The names of the columns, even when there are no rows. A repeated name gets a number.
    pub columns: Vec<String>,
    /// One object a row, with its keys in column order. Times are RFC 3339 in UTC, and NaN and the
    /// infinities are null.
    pub rows: Vec<Map<String, Value>>,
}

pub(crate) fn parse(output: &[u8]) -> Result<Rows, Error> {
    let unreadable = |error| Error::Engine(format!("its output is not the expected JSON: {error}"));
    let output = finite(&String::from_utf8_lossy(output));
    let mut objects = Deserializer::from_str(&output).into_iter::<Map<String, Value>>();
    let header = objects.next().transpose().map_err(unreadable)?;
    let types = header
        .and_then(|mut header| header.remove(TYPES))
        .unwrap_or_default();
    let types: Vec<(String, String)> = serde_json::from_value(types).map_err(unreadable)?;
    let mut rows = objects.collect::<Result<Vec<_>, _>>().map_err(unreadable)?;
    for row in &mut rows {
        for (value, (_, kind)) in row.values_mut().zip(&types) {
            if let Some(better) = value.as_str().and_then(|text| retyped(text, kind)) {
                *value = better;
            }
            // The query's own constants, and texts that it put together.
            tracewhy_io::mask::mask_value(value);
        }
    }
    Ok(Rows {
        columns: types.into_iter().map(|(name, _)| name).collect(),
        rows,
    })
}

fn retyped(text: &str, kind: &str) -> Option<Value> {
    if NUMBERS.iter().any(|number| kind.starts_with(number)) {
        let exact = text.parse::<Number>().ok();
        exact
            .or_else(|| Number::from_f64(text.parse().ok()?))
            .map(Value::Number)
    } else if kind.starts_with("TIMESTAMP") {
        let (date, clock) = text
            .split_once(' ')
            .filter(|(_, clock)| !clock.contains(' '))?;
        Some(format!("{date}T{}Z", clock.trim_end_matches("+00")).into())
    } else {
        None
    }
}

/// `json` with null for every NaN and infinity outside a string.
fn finite(json: &str) -> String {
    let mut result = String::with_capacity(json.len());
    let (mut rest, mut in_string, mut escaped) = (json, false, false);
    while let Some(c) = rest.chars().next() {
        if !in_string
            && let Some(after) = NOT_FINITE.iter().find_map(|word| rest.strip_prefix(word))
        {
            result.push_str("null");
            rest = after;
            continue;
        }
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        result.push(c);
        rest = &rest[c.len_utf8()..];
    }
    result
}

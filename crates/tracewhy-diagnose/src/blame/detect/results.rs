//! Results that are errors, hold nothing, or break off.

use foldhash::HashMap;
use serde_json::Value;

use super::{mentions, quote};
use crate::blame::moves::{Move, Role};
use crate::blame::signal::{Marks, Signal};

/// A longer result has content, whatever it says.
const SHORT_BYTES: usize = 120;
const NOTHING: &[&str] = &["none", "null", "nil", "n/a", "nan", "undefined"];
const REFUSALS: &[&str] = &[
    "not found",
    "no result",
    "no match",
    "no data",
    "no such",
    "does not exist",
    "unavailable",
    "not available",
    "timed out",
    "timeout",
    "denied",
    "invalid",
    "unable to",
    "could not",
    "cannot",
    "try again",
    "omitted",
    "redacted",
];

/// What a result without use shows.
pub(super) const HOLLOW: &[Signal] = &[Signal::Fails, Signal::Empty, Signal::Malformed];

pub(super) fn detect(moves: &[Move<'_>], marks: &mut Marks) {
    let results = || {
        moves
            .iter()
            .enumerate()
            .filter(|(_, each)| each.role == Role::Result)
    };
    for (index, each) in results() {
        let (tool, text) = (each.tool().unwrap_or_default(), each.text.trim());
        let is_recorded = each.calls.iter().all(|call| call.reply.text().is_some());
        if each.failed {
            marks.add(
                index,
                Signal::Fails,
                format!("{tool} fails with {}", quote(text)),
            );
        } else if is_recorded && is_empty(text) && !is_note(each) {
            marks.add(
                index,
                Signal::Empty,
                format!("{tool} returns nothing of use: {}", quote(text)),
            );
        } else if breaks_off(text) {
            marks.add(
                index,
                Signal::Malformed,
                format!("the result of {tool} breaks off"),
            );
        }
    }
    // For each tool, whether its next result is sound.
    let mut works_next = HashMap::default();
    for (index, each) in results().rev() {
        let is_hollow = marks.any(index, HOLLOW);
        let works_later = works_next.entry(each.tool()).or_insert(false);
        if is_hollow && *works_later {
            marks.add(index, Signal::Recovered, "");
        }
        *works_later |= !is_hollow;
    }
}

fn is_empty(text: &str) -> bool {
    fn holds_nothing(json: &Value) -> bool {
        match json {
            Value::Null => true,
            Value::String(text) => text.is_empty(),
            Value::Array(items) => items.iter().all(holds_nothing),
            Value::Object(members) => members.values().all(holds_nothing),
            Value::Bool(_) | Value::Number(_) => false,
        }
    }
    text.len() <= SHORT_BYTES
        && (!text.contains(char::is_alphanumeric)
            || text.ends_with(':')
            || NOTHING.iter().any(|word| word.eq_ignore_ascii_case(text))
            || serde_json::from_str(text).is_ok_and(|json| holds_nothing(&json))
            || mentions(text, REFUSALS).is_some())
}

/// A tool that takes a note, or a thought, has nothing to say back.
fn is_note(result: &Move<'_>) -> bool {
    let is_prose = |text: &str| text.split_whitespace().count() > 8;
    result.text.is_empty()
        && result
            .calls
            .iter()
            .filter_map(|call| call.arguments.text())
            .any(is_prose)
}

/// Whether a list or an object is opened and never closed.
fn breaks_off(text: &str) -> bool {
    let count = |brackets: &[u8]| text.bytes().filter(|byte| brackets.contains(byte)).count();
    text.starts_with(['{', '['])
        && count(b"{[") > count(b"}]")
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_err()
}

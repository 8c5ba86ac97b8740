//! Results that are errors, hold nothing, or break off.

use foldhash::HashSet;
use serde_json::Value;
use tracewhy_agents::index::{Role, Turn, leaves};

use super::calls::{UNKNOWN, changes_state};
use super::{Input, mentions, of_role, quote};
use crate::attribution::flow::Passed;
use crate::attribution::signal::{Marks, Signal, signals};
use crate::attribution::terms::{key, pieces};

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

/// How HTTP says that a request failed.
const STATUSES: &[&str] = &[
    "400 bad request",
    "401 unauthorized",
    "403 forbidden",
    "404 not found",
    "too many requests",
    "internal server error",
    "bad gateway",
    "service unavailable",
    "gateway time",
];
/// How a tool says that it cannot serve any call.
const OUTAGES: &[&str] = &[
    "unavailable",
    "timed out",
    "timeout",
    "connection",
    "overloaded",
    "rate limit",
    "too many requests",
    "bad gateway",
    "upstream",
    "try again",
];
/// A page's title and heading lie this far into it.
const PAGE_HEAD_BYTES: usize = 400;
/// Words in the names of members that only wrap a payload.
const ENVELOPE: &[&str] = &[
    "status", "success", "count", "total", "page", "more", "ok", "error", "errors", "warnings",
];

/// What a result without use shows.
pub(super) const UNUSABLE: &[Signal] = &[Signal::FAILS, Signal::EMPTY, Signal::MALFORMED];

signals! {
    /// It is an error.
    FAILS = "failed_result", Error, 0.5;
    /// It holds nothing.
    EMPTY = "empty_result", Error, 2.0;
    /// It breaks off.
    MALFORMED = "malformed_result", Error, 3.3;
    /// The same tool then works.
    RECOVERED = "recovered", Context, -1.5;
}

pub(super) fn detect(input: &Input<'_>, marks: &mut Marks) {
    let &Input { turns, flow, .. } = input;
    let results = || of_role(turns, Role::Result);
    let last_failure = turns.iter().rposition(|turn| turn.failed);
    for (index, turn) in results() {
        let (tool, text) = (turn.tool().unwrap_or_default(), turn.text.trim());
        let is_recorded = turn.calls.iter().all(|call| call.result.is_some());
        // A tool that acts need not answer, so its silence counts only if calls then fail.
        let is_done = !turn.calls.is_empty()
            && changes_state(tool)
            && is_void(text)
            && text != "[]"
            && last_failure < Some(index);
        if turn.failed {
            let reason = format!("{tool} fails with {}", quote(text));
            marks.add(index, Signal::FAILS, reason);
        } else if is_recorded && is_empty(text) && !is_note(turn) && !is_done {
            let reason = format!("{tool} returns no usable result: {}", quote(text));
            marks.add(index, Signal::EMPTY, reason);
        } else if breaks_off(text) {
            let reason = format!("the result of {tool} breaks off");
            marks.add(index, Signal::MALFORMED, reason);
        }
    }
    // The tools that work later, and the ids that they then work for.
    let mut works = HashSet::default();
    for (index, turn) in results().rev() {
        let own = turn.asker.iter().flat_map(|&act| &flow.passed[act]);
        let ids = own.filter(|it| {
            it.is_id
                && turn
                    .answered()
                    .is_some_and(|call| std::ptr::eq(call, it.call))
        });
        let entry = |passed: &Passed<'_>| (turn.tool(), Some(key(&passed.value)));
        if !marks.any(index, UNUSABLE) {
            works.extend(ids.map(entry).chain([(turn.tool(), None)]));
            continue;
        }
        // To look up another thing is no recovery, unless this one was not there to be found.
        let is_absent =
            !turn.failed && is_void(turn.text) || mentions(turn.text, UNKNOWN).is_some();
        let mut wanted = ids
            .filter(|it| it.origin.is_some() && !is_absent)
            .peekable();
        if works.contains(&(turn.tool(), None))
            && (wanted.peek().is_none() || wanted.any(|it| works.contains(&entry(it))))
        {
            marks.add(index, Signal::RECOVERED, "");
        }
    }
}

pub(in crate::attribution) fn is_empty(text: &str) -> bool {
    if text.len() > SHORT_BYTES {
        return is_error_page(text);
    }
    match serde_json::from_str(text) {
        Ok(json @ (Value::Object(_) | Value::Array(_))) => holds_nothing(&json) || refuses(&json),
        _ => {
            is_void(text)
                || text.ends_with(':')
                || mentions(text, REFUSALS).is_some()
                || mentions(text, STATUSES).is_some()
        }
    }
}

pub(super) fn is_outage(error: &str) -> bool {
    let head = &error[..error.floor_char_boundary(PAGE_HEAD_BYTES)];
    let mut words = head.split(|c: char| !c.is_alphanumeric());
    mentions(head, OUTAGES).is_some() || words.any(|it| matches!(it, "502" | "503" | "504"))
}

fn is_void(text: &str) -> bool {
    !text.contains(char::is_alphanumeric)
        || NOTHING.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn is_error_page(text: &str) -> bool {
    let head = &text[..text.floor_char_boundary(PAGE_HEAD_BYTES)];
    text.starts_with('<') && mentions(head, STATUSES).is_some()
}

/// An envelope holds nothing if its payload does, whatever its status and counts.
fn holds_nothing(json: &Value) -> bool {
    match json {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.iter().all(holds_nothing),
        Value::Object(members) => {
            let payload = members.iter().filter(|(name, _)| !is_envelope(name));
            let mut payload = payload.map(|(_, value)| value).peekable();
            match payload.peek() {
                Some(_) => payload.all(holds_nothing),
                None => members.values().all(holds_nothing),
            }
        }
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn is_envelope(name: &str) -> bool {
    pieces(name).any(|word| ENVELOPE.iter().any(|it| it.eq_ignore_ascii_case(word)))
}

/// Only values count: a member may well be named `timeout`.
fn refuses(json: &Value) -> bool {
    match json {
        Value::String(text) => mentions(text, REFUSALS)
            .or(mentions(text, STATUSES))
            .is_some(),
        Value::Array(items) => items.iter().any(refuses),
        Value::Object(members) => members.values().any(refuses),
        _ => false,
    }
}

/// A tool that takes a note, or a thought, has nothing to say back.
fn is_note(result: &Turn<'_>) -> bool {
    let is_prose = |value: &&Value| {
        value
            .as_str()
            .is_some_and(|it| it.split_whitespace().count() > 8)
    };
    let mut arguments = result.calls.iter().flat_map(|call| leaves(call.json()));
    result.text.is_empty() && arguments.any(|(_, values)| values.iter().any(is_prose))
}

/// Whether a list or an object is opened and never closed.
fn breaks_off(text: &str) -> bool {
    let count = |brackets: &[u8]| text.bytes().filter(|byte| brackets.contains(byte)).count();
    text.starts_with(['{', '['])
        && count(b"{[") > count(b"}]")
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_err()
}

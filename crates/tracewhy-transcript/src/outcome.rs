//! What logs mean by their scores, and by their words for how a run or a call ended.

use serde_json::Value;
use tracewhy_chat::error_text;
use tracewhy_chat::value::{Json, squeezed, structured};
use tracewhy_input::cell::{Cell, is_one_of};
use tracewhy_input::table::number;
use tracewhy_io::mask::mask;
use tracewhy_model::run::{Ending, RunHead};
use tracewhy_model::yes_no::yes_or_no;

use crate::roles::Role;

/// How much of an error is kept as a run's reason.
const REASON_CHARS: usize = 300;
/// A longer result is data, whatever keys it has.
const ERROR_OBJECT_BYTES: usize = 4096;

/// Inspect's letters for correct, partial and incorrect.
const MARKS: &[(f64, &[&str])] = &[(1.0, &["c"]), (0.5, &["partial", "p"]), (0.0, &["i"])];

const ERROR_OPENINGS: &[&str] = &["an error occurred", "unknown tool"];

// These are spelled as `squeezed` spells them.
const LIMITS: &[&str] = &[
    "contextwindow",
    "contextlength",
    "maximumcontext",
    "promptistoolong",
    "maxsteps",
    "maxturns",
    "maxiter",
    "maxtokens",
    "maxbudget",
    "maximumnumberof",
    "iterationlimit",
    "steplimit",
    "turnlimit",
    "timelimit",
    "tokenlimit",
    "messagelimit",
    "costlimit",
    "calllimit",
    "usagelimitexceeded",
    "recursionlimit",
    "limitsexceeded",
    "toomanyerrors",
];
const TIME_OUTS: &[&str] = &["timeout", "timedout", "deadline"];
/// A time-out with one of these is the fault of a server or of the harness, not of the agent's pace.
const OUTSIDE: &[&str] = &[
    "gateway",
    "connect",
    "readtime",
    "apitime",
    "requesttime",
    "http",
    "socket",
    "verifier",
    "environmentstart",
    "setuptime",
    "litellm",
];
/// A provider's limits, and its refusal of a setting, are not limits that the agent ran into.
const REFUSALS: &[&str] = &["ratelimit", "quota", "unsupportedparameter", "retries"];
/// A bug's message may name any setting, such as `max_steps` or `timeout`.
const BUGS: &[&str] = &[
    "keyerror",
    "typeerror",
    "attributeerror",
    "nameerror",
    "importerror",
    "referenceerror",
];
const CRASHES: &[&str] = &["error", "crash", "exception", "abort", "cancel", "killed"];

/// A value that should be a score and is not.
pub(crate) struct NotAScore;

/// The score in `value`. None if it is missing.
pub(crate) fn score(value: &Value) -> Result<Option<f64>, NotAScore> {
    match value {
        Value::Null => Ok(None),
        Value::Bool(passed) => Ok(Some(f64::from(*passed))),
        Value::Number(_) => Ok(value.number()),
        Value::String(text) => written_score(text.trim()),
        Value::Array(items) => match items.as_slice() {
            [] => Ok(None),
            [only] => score(only),
            _ => Err(NotAScore),
        },
        Value::Object(entries) => {
            let mut names = ["value"].iter().chain(Role::Score.usual_names());
            let usual =
                names.find_map(|name| entries.iter().find(|(key, _)| squeezed(key) == *name));
            let only = entries.iter().next().filter(|_| entries.len() == 1);
            score(usual.or(only).ok_or(NotAScore)?.1)
        }
    }
}

fn written_score(text: &str) -> Result<Option<f64>, NotAScore> {
    if Cell::Text(text).is_missing() {
        return Ok(None);
    }
    if let Some((score, _)) = MARKS.iter().find(|(_, words)| is_one_of(text, words)) {
        return Ok(Some(*score));
    }
    if let Some(passed) = yes_or_no(text) {
        return Ok(Some(passed.into()));
    }
    if let Some((Ok(part), Ok(whole @ 1_u32..))) = (text.split_once('/'))
        .map(|(part, whole)| (part.trim().parse::<f64>(), whole.trim().parse()))
        && (0.0..=f64::from(whole)).contains(&part)
    {
        return Ok(Some(part / f64::from(whole)));
    }
    let (digits, scale) = text
        .strip_suffix('%')
        .map_or((text, 1.0), |d| (d.trim_end(), 100.0));
    let plain = number::localised(digits, None);
    let number = Cell::Text(plain.as_deref().unwrap_or(digits)).number();
    Ok(Some(number.ok_or(NotAScore)? / scale))
}

/// Whether `name` says that its value is a score.
pub(crate) fn is_usual(name: &str) -> bool {
    Role::Score.usual_names().contains(&&*squeezed(name))
}

fn has_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

fn is_limit(words: &str) -> bool {
    let timed_out = has_any(words, TIME_OUTS) && !has_any(words, OUTSIDE);
    !has_any(words, REFUSALS)
        && !has_any(words, BUGS)
        && (has_any(words, LIMITS) || timed_out || words == "limit")
}

pub(crate) fn end(head: &mut RunHead, ending: Ending, reason: &str) {
    head.ending = ending;
    head.reason = mask(reason.trim()).chars().take(REASON_CHARS).collect();
}

/// Ends a run with an error, which is a limit if its words say so. Empty text is no error.
pub(crate) fn end_with_error(head: &mut RunHead, error: &str) {
    // A traceback ends with its cause, and the code that it quotes may mention anything.
    let error = match error.trim_start().starts_with("Traceback") {
        true => error.trim_end().lines().next_back().unwrap_or(error),
        false => error,
    };
    if !error.trim().is_empty() {
        end(head, Ending::Crashed, error);
        if is_limit(&squeezed(&head.reason)) {
            head.ending = Ending::Limit;
        }
    }
}

/// Ends a run with a status, most of which mean that nothing went wrong.
pub(crate) fn end_with_status(head: &mut RunHead, status: &str) {
    let words = squeezed(status);
    if is_limit(&words) {
        let reason = if head.reason.is_empty() {
            status.into()
        } else {
            head.reason.clone()
        };
        end(head, Ending::Limit, &reason);
    } else if head.ending == Ending::Finished
        && (has_any(&words, CRASHES) || has_any(&words, TIME_OUTS))
    {
        end(head, Ending::Crashed, status);
    }
}

/// Whether a tool's result starts as an error message does, or is an object that reports one.
pub(crate) fn reads_like_error(result: &str) -> bool {
    let result = result.trim_start();
    if result.starts_with('{') {
        let mentions = ["rror", "ERROR", "fail", "false"];
        let object = (result.len() <= ERROR_OBJECT_BYTES && has_any(result, &mentions))
            .then(|| structured(result));
        return object.flatten().is_some_and(|object| {
            !error_text(object.any(&["error", "isError", "is_error"])).is_empty()
                || is_one_of(object["status"].str(), &["error"])
                || object.any(&["success", "ok"]) == false
        });
    }
    let result = result.trim_start_matches(['"', '[', '<']);
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
    let (word, rest) = result.split_at(result.find(|c| !is_name(c)).unwrap_or(result.len()));
    let is_label = rest.is_empty()
        || rest
            .trim_start()
            .starts_with([':', '(', '-', '!', ']', '>']);
    let next = rest
        .split_whitespace()
        .next()
        .unwrap_or_default()
        .trim_end_matches(':');
    if is_one_of(
        word,
        &["error", "exception", "fatal", "traceback", "failed"],
    ) {
        is_label
            || next.ends_with("ing")
            || next.parse::<u16>().is_ok()
            || is_one_of(next, &["to", "in", "while", "occurred", "code", "from"])
    } else {
        is_label && (word.ends_with("Error") || word.ends_with("Exception"))
            || ERROR_OPENINGS.iter().any(|opening| {
                result
                    .get(..opening.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(opening))
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_told_from_a_crash() {
        for (error, ending) in [
            (
                "UsageLimitExceeded: over the request_limit, see https://example.com",
                Ending::Limit,
            ),
            ("TimeoutError", Ending::Limit),
            (
                "This model's maximum context length is 8192 tokens",
                Ending::Limit,
            ),
            ("RateLimitError: token limit per minute", Ending::Crashed),
            ("APITimeoutError: ToolUse timed out.", Ending::Crashed),
            ("504 Gateway Timeout", Ending::Crashed),
            (
                "Traceback (most recent call last):\n  run(max_steps=3)\nKeyError: 'a'",
                Ending::Crashed,
            ),
            ("KeyError: 'max_steps'", Ending::Crashed),
            (
                "TypeError: unexpected keyword argument 'timeout'",
                Ending::Crashed,
            ),
            (" ", Ending::Finished),
        ] {
            let mut head = RunHead::default();
            end_with_error(&mut head, error);
            assert_eq!(head.ending, ending, "{error}");
        }
    }

    #[test]
    fn a_result_that_only_mentions_errors_is_not_one() {
        for error in [
            "Error: no such user",
            "KeyError('a')",
            "Failed to connect",
            r#"{"error":"x"}"#,
        ] {
            assert!(reads_like_error(error), "{error}");
        }
        for fine in [
            "Error rate is 2%",
            "No error",
            "Errors: 0",
            r#"{"error":null}"#,
            "",
        ] {
            assert!(!reads_like_error(fine), "{fine}");
        }
    }
}

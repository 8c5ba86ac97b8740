//! A file with an answer, a conversation, an investigation's log, or one of those on each line.

use std::path::Path;

use serde_json::Value;
use tracewhy_input::content::MAX_DOCUMENT;
use tracewhy_input::json::{check_values, parse};
use tracewhy_input::{Cause, Error};
use tracewhy_model::other_version;
use tracewhy_model::run::{Action, Step};
use tracewhy_transcript::steps_of;

use super::document::text;
use super::{answer, truth};
use crate::results::Attempt;

const LOG: &str = "tracewhy.investigation/1";
/// Where a log keeps its conversation.
const CONVERSATION: [&str; 2] = ["messages", "trajectory"];

/// The text of a file, which may be compressed, or of standard input for `-`.
pub(super) fn read_text(path: &Path) -> Result<String, Error> {
    let text = tracewhy_input::read_text(path, MAX_DOCUMENT)?;
    check_values(text.as_bytes()).map_err(|cause| Error::new(path.display(), cause))?;
    Ok(text)
}

/// The attempts in a file. What is wrong with its content is an attempt's `problem`, and only a
/// file that cannot be opened, or that another release wrote, is an error.
pub fn read_attempts(path: &Path) -> Result<Vec<Attempt>, Error> {
    let text = match read_text(path) {
        Ok(text) => text,
        Err(error) if error.is_in_content() => return Ok(vec![Attempt::failed(error.to_string())]),
        Err(error) => return Err(error),
    };
    let error = match parse(&text) {
        Ok(Value::Array(all)) if all.iter().any(names_case) => {
            return Ok(all.iter().map(attempt).collect());
        }
        Ok(one) => {
            return match other_version(one["schema"].as_str(), LOG) {
                Some(cause) => Err(Error::new(path.display(), Cause::OtherVersion(cause))),
                None => Ok(vec![attempt(&one)]),
            };
        }
        Err(error) => error,
    };
    let filled = text.lines().zip(1..).filter(|it| !it.0.trim().is_empty());
    let lines: Vec<_> = filled.map(|(line, number)| (parse(line), number)).collect();
    let values = || lines.iter().filter_map(|line| line.0.as_ref().ok());
    Ok(if values().any(names_case) {
        let line = |(value, number): &(serde_json::Result<Value>, u64)| match value {
            Ok(value) => attempt(value),
            Err(error) => Attempt::failed(format!("line {number} is not JSON: {error}")),
        };
        lines.iter().map(line).collect()
    } else if values().count() == lines.len() && values().any(|it| it["role"].is_string()) {
        vec![attempt(&values().cloned().collect())]
    } else if text.contains("\"role\"") || text.contains(LOG) {
        // An answer within a broken log may be one that was taken back.
        vec![Attempt::failed(format!("its JSON is broken: {error}"))]
    } else {
        vec![answer::in_text(&text)]
    })
}

fn case(record: &Value) -> Option<String> {
    text(&record["case"]).or_else(|| text(&record[truth::NAME]))
}

fn names_case(record: &Value) -> bool {
    case(record).is_some()
}

fn attempt(record: &Value) -> Attempt {
    if let Some(cause) = other_version(record["schema"].as_str(), LOG) {
        return Attempt::failed(cause);
    }
    let places = CONVERSATION.iter().map(|&key| &record[key]);
    let messages = places.chain([record]).find_map(Value::as_array);
    let steps = messages.map_or_else(Vec::new, |it| steps_of(it));
    let answered = match (record.get("answer"), truth::prediction(record)) {
        (Some(Value::Null), _) => Attempt::failed(
            text(&record["problem"]).unwrap_or_else(|| "the run gave no answer".into()),
        ),
        (None, Some(predicted)) => predicted,
        (None, None) if !steps.is_empty() && record.get(answer::CAUSES).is_none() => {
            last_word(&steps)
        }
        _ => answer::in_value(record),
    };
    let setup = text(&record["setup"]).or_else(|| text(&record[truth::SETUP]));
    let names: Vec<_> = setup.into_iter().chain(text(&record["model"])).collect();
    let tokens = ["input_tokens", "output_tokens"].map(|key| record["usage"][key].as_u64());
    Attempt {
        case: case(record),
        setup: (!names.is_empty()).then(|| names.join(" ")),
        // A log has zeros where the method reported nothing.
        tokens: tokens
            .into_iter()
            .flatten()
            .reduce(u64::saturating_add)
            .filter(|&it| it > 0),
        seconds: record["seconds"].as_f64(),
        steps,
        ..answered
    }
}

/// The answer that a conversation ends with.
fn last_word(steps: &[Step]) -> Attempt {
    let last = steps.iter().rfind(|step| step.actor != Step::USER);
    match last.map(|step| &step.action) {
        Some(Action::Say(text)) => answer::in_text(text),
        _ => Attempt::failed("the run ends before its answer"),
    }
}

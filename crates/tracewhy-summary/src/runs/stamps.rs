//! Fields that the candidate adds to every result of a tool, always with the same word.
//!
//! Such a field makes each result differ, and so would take the blame for whatever else went wrong.

use std::collections::BTreeMap;
use std::io;

use serde_json::{Map, Value};
use tracewhy_model::Side;
use tracewhy_model::run::{Action, Failure, Reply, Run, Step};

use super::Runs;

/// How many runs of each side are looked at, evenly spread.
const SAMPLED: usize = 100;
/// Fewer results of a tool than this, on either side, show no rule.
const FEWEST: usize = 3;

/// A field that is new in the candidate, and says nothing of the call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stamp {
    /// The tool.
    pub tool: String,
    /// The field's name, as JSON.
    pub key: String,
    /// Its value, as JSON.
    pub value: String,
}

/// The results of one tool that are JSON objects.
#[derive(Default)]
struct Fields {
    results: usize,
    /// For each field, the results that have it, and its value if that never varies.
    seen: BTreeMap<String, (usize, Option<Value>)>,
}

pub(super) fn find(runs: &Runs) -> io::Result<Vec<Stamp>> {
    let before = fields(runs, Side::Baseline)?;
    if before.is_empty() {
        return Ok(Vec::new());
    }
    let mut stamps = Vec::new();
    for (tool, new) in fields(runs, Side::Candidate)? {
        let keeps_a_field = |old: &&Fields| old.seen.keys().any(|key| new.seen.contains_key(key));
        let Some(old) = before.get(&tool).filter(keeps_a_field) else {
            continue;
        };
        // With a field gone, a new one may be that field under another name.
        let loses_a_field = (old.seen.iter())
            .any(|(key, (count, _))| *count == old.results && !new.seen.contains_key(key));
        if old.results.min(new.results) < FEWEST || loses_a_field {
            continue;
        }
        for (key, (count, value)) in &new.seen {
            let is_stamp = *count == new.results && !old.seen.contains_key(key);
            let word = value.as_ref().filter(|_| is_stamp).map(Value::to_string);
            let word = word.filter(|it| !it.contains([' ', '[', '{']));
            stamps.extend(word.map(|value| Stamp {
                tool: tool.clone(),
                key: Value::from(key.as_str()).to_string(),
                value,
            }));
        }
    }
    Ok(stamps)
}

fn fields(runs: &Runs, side: Side) -> io::Result<BTreeMap<String, Fields>> {
    let own = (0..runs.entries.len()).filter(|&run| runs.entries[run].side == side);
    let stride = own.clone().count().div_ceil(SAMPLED).max(1);
    let mut tools = BTreeMap::<String, Fields>::new();
    for run in own.step_by(stride) {
        let run = runs.load(run)?;
        let calls = run.steps.iter().filter_map(Step::call);
        for call in calls.filter(|call| call.failure == Failure::None) {
            let text = call.reply.text().unwrap_or_default();
            let Ok(object) = serde_json::from_str::<Map<String, Value>>(text) else {
                continue;
            };
            let fields = tools.entry(call.tool.clone()).or_default();
            fields.results += 1;
            for (key, value) in object {
                let seen = fields.seen.entry(key);
                let (count, only) = seen.or_insert_with(|| (0, Some(value.clone())));
                *count += 1;
                only.take_if(|only| *only != value);
            }
        }
    }
    Ok(tools)
}

pub(super) fn remove(stamps: &[Stamp], run: &mut Run) {
    for step in &mut run.steps {
        if let Action::Call(call) = &mut step.action
            && let Reply::Text(text) = &mut call.reply
        {
            for stamp in stamps.iter().filter(|stamp| stamp.tool == call.tool) {
                if let Some(rest) = stamp.cut_from(text) {
                    *text = rest;
                }
            }
        }
    }
}

impl Stamp {
    /// The rest keeps its spacing, so that it equals the baseline's text.
    fn cut_from(&self, text: &str) -> Option<String> {
        text.match_indices(&self.key).find_map(|(at, key)| {
            let value = text[at + key.len()..].trim_start().strip_prefix(':')?;
            let (before, after) = (&text[..at], value.trim_start().strip_prefix(&self.value)?);
            match after.trim_start().split_at_checked(1)? {
                (",", rest) => Some(format!("{before}{}", rest.trim_start())),
                ("}", _) => Some(format!("{}{after}", before.trim_end().strip_suffix(',')?)),
                _ => None,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_goes_without_a_trace_wherever_it_stands() {
        let [tool, key, value] = ["a", "\"v\"", "2"].map(String::from);
        let stamp = Stamp { tool, key, value };
        for (text, rest) in [
            (r#"{"v": 2, "a": 1}"#, Some(r#"{"a": 1}"#)),
            (r#"{"a":1,"v":2,"b":3}"#, Some(r#"{"a":1,"b":3}"#)),
            ("{\n \"a\": 1,\n \"v\": 2\n}", Some("{\n \"a\": 1\n}")),
            (r#"{"a": "v", "v": 25}"#, None),
        ] {
            assert_eq!(stamp.cut_from(text).as_deref(), rest);
        }
    }
}

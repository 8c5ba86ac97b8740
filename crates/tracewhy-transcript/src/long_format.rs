//! Scores in long format: a row for each run and score, with the score's name in a column.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Map, Value};
use tracewhy_chat::value::Json;

use crate::roles::plain_name;
use crate::spill_buffer::Key;
use crate::{locked, outcome};

/// Columns that say which score a row holds.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "metric", "metricname", "scorer", "scorername", "scorename", "evaluator", "evaluatorname",
    "grader", "gradername", "criterion", "check", "evalname",
];

fn column(row: &Value, is_wanted: impl Fn(&str) -> bool) -> Option<&Value> {
    let (_, value) = row.entries().find(|(key, _)| is_wanted(&plain_name(key)))?;
    Some(value)
}

/// Whether a column, as [`plain_name`] spells it, may name the score of its row.
pub(crate) fn is_name_column(name: &str) -> bool {
    NAMES.contains(&name)
}

/// Whether the row has a score under a usual name, and so can be read by itself.
pub(crate) fn has_usual_score(row: &Value) -> bool {
    column(row, outcome::is_usual).is_some()
}

/// The name and the value of the one score in `row`.
pub(crate) fn score(row: &Value) -> Option<(&str, &Value)> {
    let name = column(row, is_name_column).filter(|_| !row.has("scores"))?;
    let value = column(row, |name| name == "score")
        .or_else(|| column(row, |name| name == "value"))
        .or_else(|| column(row, outcome::is_usual))?;
    Some((name.as_str()?.trim(), value)).filter(|(name, _)| !name.is_empty())
}

/// One record for each run, from the rows of one task. A name that comes again is of a repeat.
pub(crate) fn pivot(rows: impl Iterator<Item = Value>) -> Vec<Value> {
    let mut runs: Vec<Map<String, Value>> = Vec::new();
    let mut repeats: HashMap<String, usize> = HashMap::new();
    let mut others = Vec::new();
    for row in rows {
        let Some((name, value)) = score(&row) else {
            others.push(row);
            continue;
        };
        let repeat = repeats.entry(name.to_owned()).or_default();
        runs.resize_with(runs.len().max(*repeat + 1), Map::new);
        let run = &mut runs[*repeat];
        *repeat += 1;
        for (key, cell) in row.entries().filter(|(key, _)| is_about_run(key)) {
            let held = run.entry(key).or_insert(Value::Null);
            if held.text().trim().is_empty() {
                *held = cell.clone();
            }
        }
        run.entry("scores").or_insert(Value::Null)[name] = value.clone();
    }
    runs.into_iter().map(Value::from).chain(others).collect()
}

/// Whether a column says something of the run, and not of the row's own score.
fn is_about_run(key: &str) -> bool {
    let name = plain_name(key);
    !(is_name_column(&name) || outcome::is_usual(&name) || name == "value")
}

/// Finds out whether one file's scores are in long format. A column that only says who graded a run is not.
#[derive(Default)]
pub(crate) struct Detector {
    /// The name of the first score of each run, where rows name their scores.
    first_names: Mutex<HashMap<Key, String>>,
    is_long: AtomicBool,
}

impl Detector {
    pub(crate) fn note(&self, run: Key, row: &Value) {
        if let Some((name, _)) = score(row)
            && !self.is_long()
        {
            let mut names = locked(&self.first_names);
            let is_further = names.entry(run).or_insert_with(|| name.into()) != name;
            self.is_long
                .fetch_or(is_further || !has_usual_score(row), Ordering::Relaxed);
        }
    }

    pub(crate) fn is_long(&self) -> bool {
        self.is_long.load(Ordering::Relaxed)
    }
}

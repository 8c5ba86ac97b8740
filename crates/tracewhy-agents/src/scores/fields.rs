//! The fields that runs are clustered and grouped by.

use std::collections::{BTreeMap, BTreeSet};

use tracewhy_model::counted;
use tracewhy_summary::{Entry, Runs, Task};

/// An error lists no more fields than this.
const MOST_LISTED: usize = 40;

/// Which fields of the runs to cluster and group by. Their case need not match.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Grouping {
    /// Tasks that share a value of this field are not independent.
    pub cluster: Option<String>,
    /// The score is also given for each value of these fields.
    pub by: Vec<String>,
}

/// A [`Grouping`] names a field that no run has.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("no run has a field named {field:?}; {}", listed(.present))]
pub struct GroupingError {
    /// The field asked for.
    pub field: String,
    /// The fields that the runs have.
    pub present: Vec<String>,
}

fn listed(present: &[String]) -> String {
    let first = present[..present.len().min(MOST_LISTED)].join(", ");
    match present.len() {
        0 => "these runs have no fields".to_owned(),
        1..=MOST_LISTED => format!("they have: {first}"),
        all => format!("they have: {first}, and {} more", all - MOST_LISTED),
    }
}

/// The field's name as the runs spell it.
pub(super) fn resolve(runs: &Runs, field: &str) -> Result<String, GroupingError> {
    let keys = runs.entries().iter().flat_map(|e| e.head.fields.keys());
    let present: BTreeSet<&String> = keys.collect();
    let lower = field.to_lowercase();
    let exact = present.iter().find(|key| key.as_str() == field);
    match exact.or_else(|| present.iter().find(|key| key.to_lowercase() == lower)) {
        Some(&key) => Ok(key.clone()),
        None => Err(GroupingError {
            field: field.to_owned(),
            present: present.into_iter().cloned().collect(),
        }),
    }
}

pub(super) fn is_task(field: &str) -> bool {
    ["task", "task_id", "task.id"]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(field))
}

/// The values of a field among a task's runs.
pub(super) fn values<'a>(
    runs: &'a Runs,
    task: &Task,
    field: &str,
) -> impl Iterator<Item = &'a String> {
    let value = move |entry: &'a Entry| entry.head.fields.get(field);
    let entries = &runs.entries()[task.runs()];
    entries.iter().filter_map(value)
}

/// Each task's cluster, as the index of the first task in it.
pub(super) fn clusters(runs: &Runs, field: &str, warnings: &mut Vec<String>) -> Vec<usize> {
    let mut first = BTreeMap::new();
    let (mut lacking, mut mixed) = (0, 0);
    let cluster = |(index, task)| match values(runs, task, field).min() {
        Some(least) => {
            mixed += u64::from(values(runs, task, field).any(|value| value != least));
            *first.entry(least).or_insert(index)
        }
        None => {
            lacking += 1;
            index
        }
    };
    let clusters = runs.tasks().iter().enumerate().map(cluster).collect();
    if lacking > 0 {
        let tasks = counted(lacking, "task");
        warnings.push(format!(
            "{field} is missing from {tasks}; each is taken as a cluster of its own"
        ));
    }
    if mixed > 0 {
        let tasks = counted(mixed, "task");
        warnings.push(format!(
            "{field} differs between the runs of {tasks}; each is clustered by its first value in \
             alphabetical order"
        ));
    }
    clusters
}

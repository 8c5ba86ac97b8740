//! What the files of a folder say of one another, which must be known before any is read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::SystemTime;

use memchr::memmem;
use rayon::prelude::*;
use serde_json::Value;
use tracewhy_chat::value::Json;
use tracewhy_input::content::{self, Content};
use tracewhy_input::json::{Framer, parse};
use tracewhy_input::{Found, Source, parse_time, text};
use tracewhy_model::{Nanos, Side, Unchecked};

use crate::formats::{inspect, inspect_zip, swe_bench};
use crate::record;

/// How much of a log is read for its header.
const HEADER_BYTES: u64 = 32 << 10;
/// Far above the report on any benchmark.
const MAX_REPORT: usize = 32 << 20;
const INDEXES: &[&str] = &["eval-set.json", "logs.json", "listing.json"];

/// What one file is to the others.
enum Relation {
    /// A log of Inspect's.
    Attempt(Attempt),
    /// A harness's report on the runs beside it.
    Report(Value),
}

/// The fields are in the order that attempts are sorted by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Attempt {
    /// The id that an eval shares with its retries.
    id: String,
    begun: Option<Nanos>,
    written: Option<SystemTime>,
    /// The names of the task and the model.
    eval: [String; 2],
}

#[derive(Default)]
pub(crate) struct Folder {
    /// For each log that a later one supersedes, the later one.
    superseded: HashMap<u32, u32>,
    /// The logs of each task with each model, but for those that were retried. The latest is last.
    evals: BTreeMap<[String; 2], Vec<u32>>,
    /// Those of them that are not the latest.
    earlier: HashSet<u32>,
    reports: HashSet<u32>,
    /// Whether the reports call a task resolved. None where they disagree.
    resolved: HashMap<String, Option<bool>>,
}

impl Folder {
    pub(crate) fn survey(sources: &[Source]) -> Self {
        let mut folder = Self::default();
        let mut attempts = Vec::new();
        let relations: Vec<_> = sources.par_iter().map(relation).collect();
        for (index, relation) in (0..).zip(relations) {
            match relation {
                Some(Relation::Attempt(attempt)) => attempts.push((attempt, index)),
                Some(Relation::Report(report)) => folder.add_report(index, &report),
                None => {}
            }
        }
        attempts.sort();
        let evals = attempts.chunk_by(|a, b| a.0.id == b.0.id);
        let mut evals = Vec::from_iter(evals.filter_map(<[_]>::split_last));
        evals.sort_by_key(|((attempt, _), _)| (attempt.begun, attempt.written));
        for ((attempt, latest), retried) in evals {
            (folder.superseded).extend(retried.iter().map(|(_, index)| (*index, *latest)));
            let logs = folder.evals.entry(attempt.eval.clone()).or_default();
            folder.earlier.extend(logs.last());
            logs.push(*latest);
        }
        folder
    }

    pub(crate) fn has_later_log(&self, source: u32) -> bool {
        self.earlier.contains(&source)
    }

    /// Evals that were run several times. They may be repeats, or of older versions of the agent.
    pub(crate) fn pooled(&self, side: Side) -> Option<Unchecked> {
        let ([task, _], logs) = self.evals.iter().find(|(_, logs)| logs.len() > 1)?;
        let count = logs.len();
        let what = format!(
            "each of the {}'s {count} logs of {task} by itself",
            side.name()
        );
        Some(Unchecked::new(
            what,
            "they are pooled as repeats of one agent",
        ))
    }

    /// Whether it is an index that Inspect keeps beside the logs of an eval set.
    pub(crate) fn is_index(&self, source: &Source) -> bool {
        !self.evals.is_empty() && INDEXES.contains(&&*source.lower_name())
    }

    fn add_report(&mut self, index: u32, report: &Value) {
        for (task, is_resolved) in swe_bench::outcomes(report).unwrap_or_default() {
            self.reports.insert(index);
            let known = self
                .resolved
                .entry(task.into())
                .or_insert(Some(is_resolved));
            *known = known.filter(|&known| known == is_resolved);
        }
    }

    /// The log that a retry wrote in the place of this one, and that has all its finished samples.
    pub(crate) fn successor(&self, source: u32) -> Option<u32> {
        self.superseded.get(&source).copied()
    }

    pub(crate) fn is_report(&self, source: u32) -> bool {
        self.reports.contains(&source)
    }

    pub(crate) fn is_resolved(&self, task: &str) -> Option<bool> {
        *self.resolved.get(task)?
    }
}

/// A file that cannot be opened is left for its reader to report.
fn relation(source: &Source) -> Option<Relation> {
    if source.found != Found::InFolder {
        return None;
    }
    let mut header = Value::Null;
    match content::open(source, Some(Default::default())).ok()? {
        Content::Zip(file) => header = inspect_zip::header(file.path())?,
        Content::Text(start) => {
            let has = |key: &str| memmem::find(&start.head, key.as_bytes()).is_some();
            if has(swe_bench::SIGNATURE) {
                let report = parse(&text::whole(source, MAX_REPORT).ok()?);
                return report.ok().map(Relation::Report);
            } else if has("\"eval\"") && has("\"task_id\"") {
                let batch = Framer::new(start, HEADER_BYTES).next_batch().ok()??;
                batch.parse(|frame| match frame.rank {
                    0 => record::each(frame.bytes, |record| header = record.head),
                    _ => Ok(()),
                });
            }
        }
        Content::Parquet(_) | Content::Protobuf(..) => {}
    }
    let eval = Some(&header["eval"])
        .filter(|eval| inspect::is_log(&header) && eval["task_id"].is_set())?;
    let written = source.file()?.metadata().and_then(|it| it.modified());
    Some(Relation::Attempt(Attempt {
        id: eval["task_id"].label(),
        begun: parse_time(eval["created"].str()).ok(),
        written: written.ok(),
        eval: ["task", "model"].map(|key| eval[key].label()),
    }))
}

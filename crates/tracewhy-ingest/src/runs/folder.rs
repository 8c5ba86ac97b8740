//! What the files of a folder say of one another, which must be known before any is read.

use std::collections::{HashMap, HashSet};
use std::time::SystemTime;

use memchr::memmem;
use rayon::prelude::*;
use serde_json::Value;
use tracewhy_model::Nanos;

use super::formats::{inspect, inspect_zip, swe_bench};
use super::pieces::Pieces;
use super::record;
use super::value::{Json, parse};
use crate::format::{self, Content};
use crate::source::Found;
use crate::{Source, parse_time, text};

/// How much of a log is read for its header.
const HEADER_BYTES: u64 = 32 << 10;
/// Far above the report on any benchmark.
const MAX_REPORT: usize = 32 << 20;

/// What one file is to the others.
enum Relation {
    /// One attempt at an Inspect task: the task's id, and when the log was begun and last written.
    Attempt(String, (Option<Nanos>, Option<SystemTime>)),
    /// A harness's report on the runs beside it.
    Report(Value),
}

#[derive(Default)]
pub(super) struct Folder {
    /// For each log that a later one supersedes, the later one.
    superseded: HashMap<u32, u32>,
    reports: HashSet<u32>,
    /// Whether the reports call a task resolved. None where they disagree.
    resolved: HashMap<String, Option<bool>>,
}

impl Folder {
    pub(super) fn survey(sources: &[Source]) -> Self {
        let mut folder = Self::default();
        let mut attempts = HashMap::<_, Vec<_>>::new();
        let relations: Vec<_> = sources.par_iter().map(relation).collect();
        for (index, relation) in (0..).zip(relations) {
            match relation {
                Some(Relation::Attempt(task, age)) => {
                    attempts.entry(task).or_default().push((age, index))
                }
                Some(Relation::Report(report)) => folder.add_report(index, &report),
                None => {}
            }
        }
        for mut logs in attempts.into_values() {
            logs.sort();
            if let Some((_, latest)) = logs.pop() {
                (folder.superseded).extend(logs.into_iter().map(|(_, index)| (index, latest)));
            }
        }
        folder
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
    pub(super) fn successor(&self, source: u32) -> Option<u32> {
        self.superseded.get(&source).copied()
    }

    pub(super) fn is_report(&self, source: u32) -> bool {
        self.reports.contains(&source)
    }

    pub(super) fn is_resolved(&self, task: &str) -> Option<bool> {
        *self.resolved.get(task)?
    }
}

/// A file that cannot be opened is left for its reader to report.
fn relation(source: &Source) -> Option<Relation> {
    if source.found != Found::InFolder || source.part.is_some() {
        return None;
    }
    let mut header = Value::Null;
    match format::open(source, Some(Default::default())).ok()? {
        Content::Zip(file) => header = inspect_zip::header(file.path())?,
        Content::Text(start) => {
            let has = |key: &str| memmem::find(&start.head, key.as_bytes()).is_some();
            if has(swe_bench::SIGNATURE) {
                let report = parse(&text::whole(source, MAX_REPORT).ok()?);
                return report.ok().map(Relation::Report);
            } else if has("\"eval\"") && has("\"task_id\"") {
                let piece = Pieces::new(start, HEADER_BYTES).next().ok()??;
                record::each(piece.texts().first()?.bytes, |it| header = it.head).ok()?;
            }
        }
        Content::Parquet(_) | Content::Protobuf(..) => {}
    }
    let eval = Some(&header["eval"])
        .filter(|eval| inspect::is_log(&header) && eval["task_id"].is_set())?;
    let written = source.path().metadata().and_then(|it| it.modified());
    let age = (parse_time(eval["created"].str()).ok(), written.ok());
    Some(Relation::Attempt(eval["task_id"].label(), age))
}

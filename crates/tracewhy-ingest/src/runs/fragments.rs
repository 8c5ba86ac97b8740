//! Runs that are spread over several records or files, other than as spans.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::formats::{atif, claude_code, harbor, plain, tau2};
use super::reading::Reading;
use super::roles::{Labels, Role};
use super::spill_buffer::{self, Key, Origin, SpillBuffer};
use super::value::{Json, parse};
use super::{locked, long_format};

/// What a fragment is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Tag {
    /// A message on a line of its own.
    Message,
    /// A task and its outcome, which may belong to such messages.
    Outcome,
    /// A line of a Claude Code session.
    SessionLine,
    /// A tau2 simulation, whose tasks are in another file.
    Simulation,
    /// An ATIF trajectory, which another may continue or refer to.
    Trajectory,
    /// The result of a Harbor trial.
    Trial,
}

/// How far a file has been read.
#[derive(Default)]
struct Progress {
    last_rank: AtomicU32,
    /// Whether it is cut off. Unset for a file that was skipped.
    is_cut: OnceLock<bool>,
    /// The name of the first score of each run, where rows name their scores.
    score_names: Mutex<HashMap<Key, String>>,
    /// Whether its scores are in long format. A column that only says who graded a run is not.
    is_long: AtomicBool,
}

impl Progress {
    fn note_score(&self, run: Key, row: &Value) {
        if let Some((name, _)) = long_format::score(row)
            && !self.is_long.load(Ordering::Relaxed)
        {
            let mut names = locked(&self.score_names);
            let is_further = names.entry(run).or_insert_with(|| name.into()) != name;
            let is_long = is_further || !long_format::has_usual_score(row);
            self.is_long.fetch_or(is_long, Ordering::Relaxed);
        }
    }
}

#[derive(Default)]
pub(super) struct Fragments {
    spill_buffer: SpillBuffer,
    files: Vec<Progress>,
    /// tau2's results files, by folder.
    results: Mutex<HashMap<PathBuf, Arc<tau2::Results>>>,
    /// The trajectories of sub-agents, which are parts of another run.
    delegated: Mutex<HashSet<PathBuf>>,
}

impl Fragments {
    pub(super) fn new(files: usize) -> Self {
        Self {
            files: (0..files).map(|_| Progress::default()).collect(),
            ..Self::default()
        }
    }

    /// Says that a file has been read, and that its fragments count.
    pub(super) fn close(&self, source: u32, is_cut: bool) {
        self.files[source as usize].is_cut.get_or_init(|| is_cut);
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Keeps `record`, which is in the file's `list`th list, with the others of its run.
pub(super) fn put(reading: &Reading<'_>, tag: Tag, origin: Origin, list: u64, record: &Value) {
    let (fragments, source) = (&reading.fragments, reading.source(origin.source));
    let key = match tag {
        Tag::Message | Tag::Outcome => {
            let labels = Labels::new(record);
            let mut names =
                [Role::Id, Role::Task, Role::Trial].map(|role| reading.roles.label(role, &labels));
            // A message's bare `id` is its own.
            if reading.roles.name(Role::Id).is_none() && names[0] == record["id"].label() {
                names[0].clear();
            }
            if !names[0].is_empty() {
                names[1..].fill(String::new());
            }
            spill_buffer::key((origin.source, list, names))
        }
        Tag::SessionLine => spill_buffer::key(claude_code::session(record)),
        Tag::Trajectory | Tag::Trial => {
            let paths = atif::delegated(record).map(|path| folder(&source.shown).join(path));
            locked(&fragments.delegated).extend(paths);
            match reading.trials.folder(source) {
                Some(trial) => spill_buffer::key(trial),
                None => spill_buffer::key((
                    folder(&source.shown),
                    atif::part(source).0,
                    list,
                    origin.rank,
                )),
            }
        }
        Tag::Simulation => spill_buffer::key((origin, list)),
    };
    let file = &fragments.files[origin.source as usize];
    file.last_rank.fetch_max(origin.rank, Ordering::Relaxed);
    if tag == Tag::Outcome {
        file.note_score(key, record);
    }
    fragments
        .spill_buffer
        .put(key, origin, &(tag, record.to_string()));
}

pub(super) fn put_trial(reading: &Reading<'_>, source: u32) {
    let result = harbor::result(reading.source(source)).unwrap_or_default();
    put(reading, Tag::Trial, Origin { source, rank: 0 }, 0, &result);
    reading.fragments.close(source, false);
}

pub(super) fn put_results(reading: &Reading<'_>, source: u32, results: tau2::Results) {
    let folder = folder(&reading.source(source).shown).into();
    locked(&reading.fragments.results).insert(folder, Arc::new(results));
}

struct Fragment {
    tag: Tag,
    origin: Origin,
    record: Value,
    /// Whether its file breaks off in or after it.
    is_cut: bool,
}

/// Puts the runs together and hands them on.
pub(super) fn assemble(reading: &Reading<'_>) -> io::Result<()> {
    let fragments = &reading.fragments;
    fragments.spill_buffer.drain(
        |key| key,
        |group: Vec<(Origin, (Tag, String))>| {
            let group = group.into_iter().filter_map(|(origin, (tag, text))| {
                let file = &fragments.files[origin.source as usize];
                let is_cut =
                    *file.is_cut.get()? && origin.rank == file.last_rank.load(Ordering::Relaxed);
                Some(Fragment {
                    tag,
                    origin,
                    record: parse(&text).ok()?,
                    is_cut,
                })
            });
            let mut group: Vec<_> = group.collect();
            group.sort_by_key(|fragment| &reading.source(fragment.origin.source).shown);
            assemble_group(reading, group);
        },
    )
}

fn assemble_group(reading: &Reading<'_>, mut group: Vec<Fragment>) {
    let Some(&Fragment { tag, origin, .. }) = group.first() else {
        return;
    };
    let is_cut = group.iter().any(|fragment| fragment.is_cut);
    let emit =
        |source, draft, record: &Value| reading.emit(source, draft, &Labels::new(record), is_cut);
    let path = &reading.source(origin.source).shown;
    let file = &reading.fragments.files[origin.source as usize];
    if file.is_long.load(Ordering::Relaxed) && matches!(tag, Tag::Message | Tag::Outcome) {
        let rows = Vec::from_iter(group.extract_if(.., |row| row.tag == Tag::Outcome));
        let runs = long_format::pivot(rows.into_iter().map(|row| row.record));
        group.extend(runs.into_iter().map(|record| Fragment {
            tag: Tag::Outcome,
            origin,
            record,
            is_cut,
        }));
    }
    match tag {
        Tag::Message | Tag::Outcome
            if group.iter().any(|fragment| fragment.tag == Tag::Message) =>
        {
            let record = joined(group, reading);
            emit(origin.source, plain::read(&record, reading), &record);
        }
        Tag::Message | Tag::Outcome => {
            for Fragment { record, is_cut, .. } in group {
                let mut draft = plain::read(&record, reading);
                // With no request to know the task by, the id is all there is.
                if draft.run.head.task.is_empty() && draft.run.steps.is_empty() {
                    draft.run.head.task = draft.run.head.id.clone();
                }
                reading.emit(origin.source, draft, &Labels::new(&record), is_cut);
            }
        }
        Tag::SessionLine => {
            let main = group
                .iter()
                .find(|line| !claude_code::is_delegated(&line.record))
                .unwrap_or(&group[0]);
            let lines = group.iter().map(|line| (line.origin, &line.record));
            emit(
                main.origin.source,
                claude_code::read(lines.collect()),
                &main.record,
            );
        }
        Tag::Simulation => {
            let known = locked(&reading.fragments.results);
            let results = path
                .ancestors()
                .find_map(|folder| known.get(folder).cloned());
            drop(known);
            let simulation = &group[0].record;
            emit(
                origin.source,
                results.unwrap_or_default().read(simulation),
                simulation,
            );
        }
        Tag::Trajectory
            if locked(&reading.fragments.delegated).contains(path) && group.len() == 1 => {}
        Tag::Trajectory | Tag::Trial => {
            group.sort_by_key(|part| {
                (
                    part.tag == Tag::Trial,
                    atif::part(reading.source(part.origin.source)).1,
                )
            });
            let source = group[0].origin.source;
            let trial = group.pop_if(|last| last.tag == Tag::Trial);
            let parts: Vec<_> = group.iter().map(|part| &part.record).collect();
            let mut draft = atif::read(&parts, reading);
            if let Some(trial) = &trial {
                harbor::complete(&mut draft, &trial.record);
            }
            let record = trial
                .as_ref()
                .or(group.first())
                .map_or(&Value::Null, |part| &part.record);
            emit(source, draft, record);
        }
    }
}

/// One record with all the messages, and with what their lines say of the run.
fn joined(group: Vec<Fragment>, reading: &Reading<'_>) -> Value {
    let mut record = Map::new();
    let mut messages = Vec::new();
    for Fragment {
        tag, record: line, ..
    } in group
    {
        if tag == Tag::Outcome {
            record.extend(
                line.entries()
                    .map(|(key, value)| (key.clone(), value.clone())),
            );
            continue;
        }
        let labels = Labels::new(&line);
        for role in [
            Role::Id,
            Role::Task,
            Role::Trial,
            Role::Score,
            Role::Expected,
            Role::Answer,
        ] {
            let found = reading.roles.get(role, &labels);
            let found = found.filter(|(name, value)| name != "id" && !value.is_null());
            record.extend(
                found.map(|(name, value)| {
                    (reading.roles.name(role).map_or(name, Into::into), value)
                }),
            );
        }
        messages.push(line);
    }
    record.insert("messages".into(), messages.into());
    record.into()
}

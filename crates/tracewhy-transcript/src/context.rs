//! What all files of one side share, and the last steps that every run goes through.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tracewhy_chat::usage;
use tracewhy_input::cell::excerpt;
use tracewhy_input::{ReadReport, Source};
use tracewhy_model::run::{Arguments, ChosenBy, Ending, Reply};
use tracewhy_model::{Side, Unchecked};

use crate::draft::Draft;
use crate::folder::Folder;
use crate::formats::harbor::Trials;
use crate::formats::tau2;
use crate::fragments::Fragments;
use crate::notes::{Note, Notes};
use crate::roles::{Labels, Role, Roles};
use crate::scores::{self, Named};
use crate::spans::Spans;
use crate::spill_buffer::{self, Key};
use crate::{SideTables, Transcript, labels, locked, long_format, secrets};

pub(crate) struct Context<'a> {
    pub(crate) sources: &'a [Source],
    pub(crate) roles: Roles,
    /// Whether whole transcripts are wanted, and not only what runs are derived from.
    pub(crate) keeps_payloads: bool,
    pub(crate) tables: &'a SideTables,
    pub(crate) trials: Trials,
    pub(crate) folder: Folder,
    pub(crate) fragments: Fragments,
    /// One for each source.
    pub(crate) long_format: Vec<long_format::Detector>,
    /// tau2's results files, by folder.
    pub(crate) tau2_results: Mutex<HashMap<PathBuf, Arc<tau2::Results>>>,
    /// The trajectories of sub-agents, which are parts of another run.
    pub(crate) delegated: Mutex<HashSet<PathBuf>>,
    pub(crate) spans: Spans,
    /// For each source, whether any of its runs or spans has been handed on.
    emitted: Vec<AtomicBool>,
    side: Side,
    sink: &'a (dyn Fn(Transcript) + Sync),
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    runs: u64,
    notes: Notes,
    unchecked: Vec<Unchecked>,
    /// For each task with expected calls: a hash of them, its runs, and whether the hashes differ.
    tasks: HashMap<String, (Key, u64, bool)>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        sources: &'a [Source],
        side: Side,
        roles: Roles,
        keeps_payloads: bool,
        tables: &'a SideTables,
        sink: &'a (dyn Fn(Transcript) + Sync),
    ) -> Self {
        Self {
            sources,
            roles,
            keeps_payloads,
            tables,
            trials: Trials::find(sources),
            folder: Folder::survey(sources),
            fragments: Fragments::new(sources.len()),
            long_format: sources.iter().map(|_| Default::default()).collect(),
            tau2_results: Mutex::default(),
            delegated: Mutex::default(),
            spans: Spans::default(),
            emitted: sources.iter().map(|_| AtomicBool::new(false)).collect(),
            side,
            sink,
            seen: Mutex::default(),
        }
    }

    pub(crate) fn source(&self, index: u32) -> &'a Source {
        &self.sources[index as usize]
    }

    pub(crate) fn mark_emitted(&self, source: u32) {
        self.emitted[source as usize].store(true, Ordering::Relaxed);
    }

    pub(crate) fn has_emitted(&self, source: u32) -> bool {
        self.emitted[source as usize].load(Ordering::Relaxed)
    }

    /// Whether the user's name for `role` has been found nowhere.
    pub(crate) fn is_unused(&self, role: Role) -> bool {
        !self.roles.is_found(role) && !self.tables.has_named(role)
    }

    /// Completes a run from the user's names and tables, and hands it on.
    pub(crate) fn emit(&self, source: u32, mut draft: Draft, record: &Value, is_cut: bool) {
        let labels = &Labels::new(record);
        if self.keeps_payloads {
            draft.run.raw = record.to_string();
        }
        self.mark_emitted(source);
        let path = &self.source(source).shown;
        draft.run.head.has_later_log = self.folder.has_later_log(source);
        draft.run.head.source = path.display().to_string();
        if let Some(is_resolved) = self.folder.is_resolved(&draft.run.head.task) {
            (draft.scores).push(Named::new("", "resolved", &is_resolved.into()));
        }
        self.apply_names(&mut draft, labels);
        if is_cut && draft.run.head.ending == Ending::Finished {
            draft.run.head.ending = Ending::CutOff;
        }
        self.tables.join(&mut draft, self.side, path);
        if let Some(name) = self.roles.name(Role::Score) {
            let head = &mut draft.run.head;
            head.chosen_by = ChosenBy::User;
            if head.measure.is_empty() {
                head.measure = scores::name_of_path(name).to_owned();
            }
        }
        scores::settle(&mut draft, labels, &self.roles);
        draft.run.head.usage = usage::measured(draft.run.head.usage);
        secrets::mask(&mut draft.run);
        note_gaps(&mut draft);
        self.count(&draft);
        (self.sink)(draft.run);
    }

    fn apply_names(&self, draft: &mut Draft, labels: &Labels<'_>) {
        for (role, name) in Role::all().filter_map(|role| Some((role, self.roles.name(role)?))) {
            if let (Role::Score, Some(place)) = (role, scores::find(&draft.scores, name)) {
                self.roles.mark_found(role);
                scores::choose(draft, place, ChosenBy::User);
                continue;
            }
            match self.roles.named(role, labels) {
                Some(value) => {
                    labels::apply(draft, role, "", &value);
                }
                // The log's own score or task would not be comparable with the named ones.
                None if role == Role::Score
                    || role == Role::Task && !self.tables.has_named(role) =>
                {
                    labels::apply(draft, role, "", &serde_json::Value::Null);
                }
                None => {}
            }
        }
    }

    fn count(&self, draft: &Draft) {
        let head = &draft.run.head;
        let mut notes: Vec<_> = draft.notes.iter().collect();
        notes.sort();
        notes.dedup_by_key(|(note, _)| *note);
        let expected = draft
            .run
            .expected
            .calls
            .as_ref()
            .filter(|_| !head.task.is_empty());
        let expected = expected.map(|calls| {
            spill_buffer::key(Vec::from_iter(
                calls.iter().map(|call| (&call.tool, &call.arguments)),
            ))
        });
        let mut seen = locked(&self.seen);
        seen.runs += 1;
        for item in &draft.unchecked {
            if !seen.unchecked.contains(item) {
                seen.unchecked.push(item.clone());
            }
        }
        for (note, detail) in notes {
            let name = [&head.task, &head.id]
                .into_iter()
                .find(|name| !name.is_empty());
            let name = name
                .map(|name| format!("`{}` in ", excerpt(name)))
                .unwrap_or_default();
            let colon = if detail.is_empty() { "" } else { ": " };
            seen.notes
                .add(*note, 1, format!("{name}{}{colon}{detail}", head.source));
        }
        if let Some(expected) = expected {
            let (first, runs, differs) = seen
                .tasks
                .entry(head.task.clone())
                .or_insert((expected, 0, false));
            *runs += 1;
            *differs |= *first != expected;
        }
    }

    /// How many runs there were, and what the user should know of them.
    pub(crate) fn finish(&self) -> ReadReport {
        let mut seen = std::mem::take(&mut *locked(&self.seen));
        for (task, (_, runs, _)) in seen.tasks.iter().filter(|(_, (_, _, differs))| *differs) {
            seen.notes
                .add(Note::ReusedTask, *runs, format!("`{}`", excerpt(task)));
        }
        seen.unchecked.sort_by_key(Unchecked::clause);
        seen.unchecked.extend(seen.notes.unchecked(self.side));
        seen.unchecked.extend(self.folder.pooled(self.side));
        ReadReport {
            runs: seen.runs,
            warnings: seen.notes.warnings().collect(),
            unchecked: seen.unchecked,
            ..ReadReport::default()
        }
    }
}

fn note_gaps(draft: &mut Draft) {
    if draft.run.head.ending == Ending::CutOff {
        draft.note(Note::CutOff, "");
    }
    for call in draft
        .run
        .steps
        .iter()
        .filter_map(|traced| traced.step.call())
    {
        if call.reply == Reply::Missing {
            draft
                .notes
                .push((Note::UnansweredCall, excerpt(&call.tool)));
        }
        if matches!(call.arguments, Arguments::Unparsed(_)) {
            draft
                .notes
                .push((Note::UnparsedArguments, excerpt(&call.tool)));
        }
    }
}

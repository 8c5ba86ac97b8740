//! What all files of one side share, and the last steps that every run goes through.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use tracewhy_model::Side;
use tracewhy_model::run::{Arguments, Ending, Reply, Run, Step};

use super::draft::Draft;
use super::formats::harbor::Trials;
use super::fragments::Fragments;
use super::notes::{Note, Notes};
use super::pile::{self, Key};
use super::roles::{Labels, Role, Roles};
use super::spans::Spans;
use super::value::squeezed;
use super::{SideTables, labels, locked, outcome, secrets};
use crate::Source;
use crate::cell::excerpt;

pub(super) struct Reading<'a> {
    pub(super) sources: &'a [Source],
    pub(super) roles: Roles,
    pub(super) tables: &'a SideTables,
    pub(super) trials: Trials,
    pub(super) fragments: Fragments,
    pub(super) spans: Spans,
    side: Side,
    sink: &'a (dyn Fn(Run) + Sync),
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    runs: u64,
    notes: Notes,
    /// For each task with expected calls: a hash of them, its runs, and whether the hashes differ.
    tasks: HashMap<String, (Key, u64, bool)>,
}

impl<'a> Reading<'a> {
    pub(super) fn new(
        sources: &'a [Source],
        side: Side,
        roles: Roles,
        tables: &'a SideTables,
        sink: &'a (dyn Fn(Run) + Sync),
    ) -> Self {
        Self {
            sources,
            roles,
            tables,
            trials: Trials::find(sources),
            fragments: Fragments::new(sources.len()),
            spans: Spans::default(),
            side,
            sink,
            seen: Mutex::default(),
        }
    }

    pub(super) fn source(&self, index: u32) -> &'a Source {
        &self.sources[index as usize]
    }

    /// Whether the user's name for `role` has been found nowhere.
    pub(super) fn is_unused(&self, role: Role) -> bool {
        !self.roles.is_found(role) && !self.tables.has_named(role)
    }

    /// Completes a run from the user's names and tables, and hands it on.
    pub(super) fn emit(&self, source: u32, mut draft: Draft, labels: &Labels<'_>, is_cut: bool) {
        let path = &self.source(source).shown;
        draft.run.head.source = path.display().to_string();
        self.apply_names(&mut draft, labels);
        if is_cut && draft.run.head.ending == Ending::Finished {
            draft.run.head.ending = Ending::CutOff;
        }
        self.tables.join(&mut draft, self.side, path);
        choose_score(&mut draft);
        secrets::mask(&mut draft.run);
        note_flaws(&mut draft);
        self.count(&draft);
        (self.sink)(draft.run);
    }

    fn apply_names(&self, draft: &mut Draft, labels: &Labels<'_>) {
        for (role, name) in Role::all().filter_map(|role| Some((role, self.roles.name(role)?))) {
            let mut scores = draft.scores.iter().filter(|_| role == Role::Score);
            let listed = scores.find(|(measure, _)| squeezed(measure) == squeezed(name));
            match listed
                .map(|(_, value)| value.clone())
                .or_else(|| self.roles.named(role, labels))
            {
                Some(value) => {
                    self.roles.mark_found(role);
                    labels::apply(draft, role, "", &value);
                }
                // The log's own score or task would not be comparable with the named ones.
                None if role == Role::Score
                    || role == Role::Task && !self.tables.has_named(role) =>
                {
                    labels::apply(draft, role, name, &serde_json::Value::Null);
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
            pile::key(Vec::from_iter(
                calls.iter().map(|call| (&call.tool, &call.arguments)),
            ))
        });
        let mut seen = locked(&self.seen);
        seen.runs += 1;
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

    /// How many runs there were, and the warnings about them.
    pub(super) fn finish(&self) -> (u64, Vec<String>) {
        let mut seen = std::mem::take(&mut *locked(&self.seen));
        for (task, (_, runs, _)) in seen.tasks.iter().filter(|(_, (_, _, differs))| *differs) {
            seen.notes
                .add(Note::ReusedTask, *runs, format!("`{}`", excerpt(task)));
        }
        (seen.runs, seen.notes.warnings().collect())
    }
}

/// Takes one of the named scores if the run has no other.
fn choose_score(draft: &mut Draft) {
    let scores = std::mem::take(&mut draft.scores);
    if scores.is_empty() || draft.run.head.score.is_some() {
        return;
    }
    let names: BTreeSet<_> = scores.iter().map(|(name, _)| excerpt(name)).collect();
    let names = Vec::from_iter(names).join(", ");
    let first = scores.first().filter(|_| draft.first_score_leads);
    let Some((name, value)) = first.or_else(|| outcome::main_score(&scores)) else {
        return draft.note(Note::UnchosenScore, names);
    };
    labels::apply(draft, Role::Score, name, value);
    let chosen = format!("`{}`", excerpt(name));
    if first.is_some() && scores.len() > 1 {
        draft.note(Note::AssumedScore, format!("{chosen} among {names}"));
    } else if first.is_none() && draft.run.head.is_measure_unusual {
        draft.note(Note::UnusualScore, chosen);
    } else {
        let usual = scores.iter().filter(|(name, _)| outcome::is_usual(name));
        labels::note_rivals(draft, usual.map(|(name, value)| (&**name, value)));
    }
}

fn note_flaws(draft: &mut Draft) {
    if draft.run.head.ending == Ending::CutOff {
        draft.note(Note::CutOff, "");
    }
    for call in draft.run.steps.iter().filter_map(Step::call) {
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

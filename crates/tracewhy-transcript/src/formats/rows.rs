//! Runs that have a record for each message, and tasks that have only an outcome.

use serde_json::{Map, Value};
use tracewhy_chat::value::Json;
use tracewhy_input::{Found, Source};

use super::{Format, plain};
use crate::context::Context;
use crate::entry::Entry;
use crate::fragments::Fragment;
use crate::long_format;
use crate::record::Record;
use crate::roles::{Labels, Role, plain_name};
use crate::spill_buffer::{self, Key};

/// One message, of a run that has a line for each.
pub(super) static MESSAGE: Format = Format::new(
    "",
    |record, _| plain::is_message(&record.head) && !record.head.has("messages"),
    |record, entry| {
        // Half a message would pass for a whole one.
        if !entry.is_cut() {
            let message = record.whole();
            entry.defer(&MESSAGE, run_key(&message, entry), &message);
        }
    },
)
.assembled_by(assemble);

/// A task and how it went, which may belong to such messages.
pub(super) static OUTCOME: Format = Format::new(
    "tables of scores",
    |record, roles| plain::is_outcome(&record.head, roles),
    |record, entry| {
        defer_scored(&record.whole(), None, entry);
        entry.count.outcomes += 1;
        entry.count.unfinished += u64::from(entry.is_cut());
    },
)
.assembled_by(assemble)
.showing_agent_if(is_about_an_eval);

/// A table with one of these in a column's name is about services, even if it has a `success`.
const SERVICE_WORDS: &[&str] = &["span", "service", "metric", "pod", "severity", "parent"];

fn is_about_an_eval(record: &Record<'_>, source: &Source) -> bool {
    let names = Vec::from_iter(record.head.entries().map(|(key, _)| plain_name(key)));
    // Beside a `score`, a `metric` is that of an eval.
    let is_scored = names.iter().any(|name| name == "score");
    let mut names = (names.iter()).filter(|name| !(is_scored && long_format::is_name_column(name)));
    source.found == Found::Named
        && !names.any(|name| SERVICE_WORDS.iter().any(|word| name.contains(word)))
}

/// Keeps a record that has a score, and the text of its `steps` if it has any, with the others of its run.
pub(super) fn defer_scored(record: &Value, steps: Option<String>, entry: &Entry<'_>) {
    let (context, key) = (entry.context, run_key(record, entry));
    context.long_format[entry.index as usize].note(key, record);
    let key = steps.map_or(key, |steps| spill_buffer::key((key, steps)));
    (context.fragments).put(&OUTCOME, key, entry.origin(), true, record);
}

fn run_key(record: &Value, entry: &Entry<'_>) -> Key {
    let (labels, roles) = (Labels::new(record), &entry.context.roles);
    let mut names = [Role::Id, Role::Task, Role::Trial].map(|role| roles.label(role, &labels));
    // A message's bare `id` is its own.
    if roles.name(Role::Id).is_none() && names[0] == record["id"].label() {
        names[0].clear();
    }
    if !names[0].is_empty() {
        names[1..].fill(String::new());
    }
    spill_buffer::key((entry.index, entry.frame.list, names))
}

fn assemble(context: &Context<'_>, mut group: Vec<Fragment>) {
    let (origin, is_cut) = (group[0].origin, group.iter().any(|row| row.is_cut));
    let whole = |record| Fragment {
        origin,
        is_outcome: true,
        record,
        is_cut,
    };
    if context.long_format[origin.source as usize].is_long() {
        let rows = Vec::from_iter(group.extract_if(.., |row| row.is_outcome));
        let runs = long_format::pivot(rows.into_iter().map(|row| row.record));
        group.extend(runs.into_iter().map(whole));
    }
    if group.iter().any(|row| !row.is_outcome) {
        let run = whole(joined(group, context));
        return run.emit(context, plain::read(&run.record, context), &[]);
    }
    for row in group {
        let mut draft = plain::read(&row.record, context);
        // With no request to know the task by, the id is all there is.
        if draft.run.head.task.is_empty() && draft.run.steps.is_empty() {
            draft.run.head.task = draft.run.head.id.clone();
        }
        row.emit(context, draft, &[]);
    }
}

/// One record with all the messages, and with what their lines say of the run.
fn joined(group: Vec<Fragment>, context: &Context<'_>) -> Value {
    let mut record = Map::new();
    let mut messages = Vec::new();
    for Fragment {
        is_outcome,
        record: line,
        ..
    } in group
    {
        if is_outcome {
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
            let found = context.roles.get(role, &labels);
            let found = found.filter(|(name, value)| name != "id" && !value.is_null());
            record.extend(
                found.map(|(name, value)| {
                    (context.roles.name(role).map_or(name, Into::into), value)
                }),
            );
        }
        messages.push(line);
    }
    record.insert("messages".into(), messages.into());
    record.into()
}

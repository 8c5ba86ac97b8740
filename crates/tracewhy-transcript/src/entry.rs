//! One record's place in its file, and what its format may do with it.

use rayon::prelude::*;
use serde_json::Value;
use tracewhy_chat::value::Json;
use tracewhy_input::cell::excerpt;
use tracewhy_input::json::Frame;
use tracewhy_input::{Damage, Occurrences, Place, Source};
use tracewhy_telemetry::Tally;

use crate::context::Context;
use crate::draft::Draft;
use crate::formats::Format;
use crate::record::{self, Record};
use crate::roles::Role;
use crate::spill_buffer::{Key, Origin};

/// How many keys of an unknown record a message shows.
const SHOWN_KEYS: usize = 8;
/// A cut this many levels down is inside an item of a record's list.
const IN_ITEM: usize = 3;

/// What a file's records were.
#[derive(Default)]
pub(crate) struct Count {
    pub(crate) tally: Tally,
    /// Records with a task and its outcome, but no steps.
    pub(crate) outcomes: u64,
    /// Records of no known format, apart from `typed` ones.
    pub(crate) foreign: Occurrences,
    /// Unknown records with a `type`.
    pub(crate) typed: Occurrences,
    /// Whether the file's format has many types of record that are of no interest.
    pub(crate) ignores_typed: bool,
    /// Runs that the end of the file cuts short.
    pub(crate) unfinished: u64,
}

impl Count {
    pub(crate) fn merge(mut self, other: Self) -> Self {
        self.tally = self.tally.merge(other.tally);
        self.outcomes += other.outcomes;
        self.unfinished += other.unfinished;
        self.foreign.merge(other.foreign);
        self.typed.merge(other.typed);
        self.ignores_typed |= other.ignores_typed;
        self
    }
}

pub(crate) struct Entry<'a> {
    pub(crate) context: &'a Context<'a>,
    /// Which of the context's sources it is in.
    pub(crate) index: u32,
    pub(crate) frame: Frame<'a>,
    pub(crate) place: Place,
    /// Whether it is a row of a table, or an item of another record's list.
    pub(crate) is_item: bool,
    pub(crate) count: &'a mut Count,
}

impl<'a> Entry<'a> {
    /// Hands `record` to its format.
    pub(crate) fn take(&mut self, record: Record<'_>) {
        match Format::of(&record, &self.context.roles) {
            Some(format) => (format.read)(record, self),
            None => self.unknown(&record.head),
        }
    }

    pub(crate) fn source(&self) -> &'a Source {
        self.context.source(self.index)
    }

    pub(crate) fn origin(&self) -> Origin {
        Origin {
            source: self.index,
            rank: self.frame.rank as u32,
        }
    }

    /// Whether the file ends within the record.
    pub(crate) fn is_cut(&self) -> bool {
        self.frame.cut.is_some()
    }

    /// Hands on the run of a record that is one whole run.
    pub(crate) fn whole(
        &mut self,
        record: Record<'_>,
        read: impl FnOnce(&Value, &Context<'_>) -> Draft,
    ) {
        let record = record.whole();
        self.emit(read(&record, self.context), &record);
    }

    /// Hands on a run. The names that the user gave are looked up in `record`.
    pub(crate) fn emit(&mut self, draft: Draft, record: &Value) {
        (self.context).emit(self.index, draft, record, self.is_cut());
        self.count_run();
    }

    /// Keeps a part of a run, for `format` to assemble with the others under `key`.
    pub(crate) fn defer(&mut self, format: &Format, key: Key, record: &Value) {
        self.context.mark_emitted(self.index);
        self.context
            .fragments
            .put(format, key, self.origin(), false, record);
        self.count_run();
    }

    pub(crate) fn count_run(&mut self) {
        self.count.tally.runs += 1;
        self.count.unfinished += u64::from(self.is_cut());
    }

    /// Counts the record as damaged. An item says which it is, since its place is that of its list.
    pub(crate) fn damage(&mut self, why: Damage) {
        let (is_listed, number) = (
            self.is_item && !self.frame.bytes.is_empty(),
            self.frame.rank + 1,
        );
        let describe = || {
            if is_listed {
                format!("item {number}: {why}")
            } else {
                why
            }
        };
        self.count.tally.damaged.add(self.place, describe);
    }

    /// Hands on the items of a record's list, in parallel.
    pub(crate) fn each_item(
        &mut self,
        record: &Record<'_>,
        take: impl Fn(Record<'_>, &mut Entry<'_>) + Sync,
    ) {
        let Some(bulk) = &record.bulk else { return };
        let Self {
            context,
            index,
            frame,
            place,
            ..
        } = *self;
        let cut = frame.cut.filter(|&depth| bulk.is_last && depth >= IN_ITEM);
        let items = bulk.items.par_iter().enumerate().map(|(rank, item)| {
            let frame = Frame {
                bytes: item.get().as_bytes(),
                rank: rank as u64,
                list: !frame.rank,
                cut: cut.filter(|_| rank + 1 == bulk.items.len()),
                ..frame
            };
            let mut count = Count::default();
            let mut entry = Entry {
                context,
                index,
                frame,
                place,
                is_item: true,
                count: &mut count,
            };
            if let Err(error) = record::each(frame.bytes, |item| take(item, &mut entry)) {
                entry.damage(error.to_string());
            }
            count
        });
        *self.count = std::mem::take(self.count).merge(items.reduce(Count::default, Count::merge));
    }

    /// Counts a record of no known format.
    pub(crate) fn unknown(&mut self, record: &Value) {
        let strays = match record["type"].is_string() {
            _ if self.is_cut() => return,
            true => &mut self.count.typed,
            false => &mut self.count.foreign,
        };
        strays.add(self.place, || {
            let keys = Vec::from_iter(
                record
                    .entries()
                    .take(SHOWN_KEYS)
                    .map(|(key, _)| excerpt(key)),
            );
            let wanted = self.context.roles.name(Role::Messages);
            let wanted = wanted.map_or("messages or steps".into(), |name| {
                format!("messages in `{name}`")
            });
            match keys.is_empty() {
                true => "an empty record".into(),
                false => format!("a record without {wanted}; it has {}", keys.join(", ")),
            }
        });
    }
}

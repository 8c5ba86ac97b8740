//! Hands each record of a file to the reader of its format.

use rayon::prelude::*;
use serde_json::Value;

use super::{At, Count, File};
use crate::cell::excerpt;
use crate::runs::draft::Draft;
use crate::runs::formats::{agentdojo, inspect, plain, swe_agent, tau, tau2, team};
use crate::runs::fragments::{self, Tag};
use crate::runs::pieces::Text;
use crate::runs::reading::Reading;
use crate::runs::record::{self, Bulk, Kind, Record};
use crate::runs::roles::{Labels, Role};
use crate::runs::spans;
use crate::runs::spill_buffer::Origin;
use crate::runs::value::Json;

/// How many keys of an unknown record a message shows.
const SHOWN_KEYS: usize = 8;
/// A cut this many levels down is inside an item of a record's list.
const IN_ITEM: usize = 3;

impl Count {
    fn add_run(&mut self, at: At<'_>) {
        self.tally.runs += 1;
        self.unfinished += u64::from(at.text.cut.is_some());
    }
}

impl File<'_> {
    pub(super) fn take(&self, record: Record<'_>, at: At<'_>, count: &mut Count) {
        let (reading, roles) = (self.reading, &self.reading.roles);
        let is_cut = at.text.cut.is_some();
        let origin = Origin {
            source: self.index,
            rank: at.text.rank as u32,
        };
        let emit = |draft: Draft, record: &Value, is_cut| {
            reading.emit(self.index, draft, &Labels::new(record), is_cut);
        };
        let whole = |record: Record<'_>, read: fn(&Value, &Reading<'_>) -> Draft| {
            let record = record.whole();
            emit(read(&record, reading), &record, is_cut);
        };
        let put = |tag, record: Record<'_>| {
            fragments::put(reading, tag, origin, at.text.list, &record.whole())
        };
        match Kind::of(&record, roles) {
            Kind::Tau => whole(record, tau::read),
            Kind::AgentDojo => whole(record, agentdojo::read),
            Kind::Team => whole(record, team::read),
            Kind::SweAgent => {
                let record = record.whole();
                emit(
                    swe_agent::read(&record, reading.source(self.index)),
                    &record,
                    is_cut,
                );
            }
            Kind::Plain => whole(record, plain::read),
            Kind::Tau2Results => {
                let results = tau2::Results::new(&record.head);
                self.each_item(record.bulk.as_ref(), at, count, |simulation, at, count| {
                    let simulation = simulation.whole();
                    if simulation.has("task_id") {
                        emit(
                            results.read(&simulation),
                            &simulation,
                            at.text.cut.is_some(),
                        );
                        count.add_run(at);
                    } else {
                        count
                            .tally
                            .damaged
                            .add(at.place, || damage(at, "it has no task_id"));
                    }
                });
                if record.bulk.is_none_or(|bulk| bulk.items.is_empty()) && !is_cut {
                    fragments::put_results(reading, self.index, results);
                    count.tally.runs += 1;
                }
                return;
            }
            Kind::Inspect => {
                let log = inspect::Log::new(&record.head);
                self.each_item(record.bulk.as_ref(), at, count, |sample, at, count| {
                    let sample = sample.whole();
                    match log.read(&sample, roles) {
                        Ok(draft) => {
                            emit(draft, &sample, at.text.cut.is_some());
                            count.add_run(at);
                        }
                        Err(why) => count.tally.damaged.add(at.place, || damage(at, &why)),
                    }
                });
                if let (Some(why), false) = (log.why_unfinished(), is_cut) {
                    count.tally.damaged.add(at.place, || why);
                }
                return;
            }
            Kind::List if !at.is_item => {
                return self.each_item(record.bulk.as_ref(), at, count, |item, at, count| {
                    self.take(item, at, count)
                });
            }
            Kind::Tau2Simulation => put(Tag::Simulation, record),
            Kind::Atif => put(Tag::Trajectory, record),
            Kind::Langfuse => {
                return spans::langfuse::take_trace(
                    reading,
                    origin,
                    &record.whole(),
                    at.place,
                    &mut count.tally,
                );
            }
            // Half a span or half a message would pass for a whole one.
            Kind::Span | Kind::ClaudeCode | Kind::Message | Kind::List | Kind::Foreign
                if is_cut =>
            {
                return;
            }
            Kind::Span => {
                match spans::take(reading, origin, &record.head, at.text.bytes) {
                    Ok(()) => count.tally.spans += 1,
                    Err(why) => count.tally.damaged.add(at.place, || damage(at, &why)),
                }
                return;
            }
            Kind::ClaudeCode => {
                count.is_session = true;
                put(Tag::SessionLine, record);
            }
            Kind::Message => put(Tag::Message, record),
            Kind::Outcome => {
                count.outcomes += 1;
                count.unfinished += u64::from(is_cut);
                return put(Tag::Outcome, record);
            }
            Kind::List | Kind::Foreign => {
                let strays = if record.head["type"].is_string() {
                    &mut count.typed
                } else {
                    &mut count.foreign
                };
                return strays.add(at.place, || self.describe(&record.head));
            }
        }
        count.add_run(at);
    }

    /// Hands on the items of a record's list, in parallel.
    fn each_item(
        &self,
        bulk: Option<&Bulk<'_>>,
        at: At<'_>,
        count: &mut Count,
        take: impl Fn(Record<'_>, At<'_>, &mut Count) + Sync,
    ) {
        let Some(bulk) = bulk else { return };
        let cut = at
            .text
            .cut
            .filter(|&depth| bulk.is_last && depth >= IN_ITEM);
        let items = bulk.items.par_iter().enumerate().map(|(index, item)| {
            let text = Text {
                bytes: item.get().as_bytes(),
                rank: index as u64,
                list: !at.text.rank,
                cut: cut.filter(|_| index + 1 == bulk.items.len()),
                ..at.text
            };
            let (at, mut count) = (
                At {
                    text,
                    is_item: true,
                    ..at
                },
                Count::default(),
            );
            if let Err(flaw) = record::each(text.bytes, |item| take(item, at, &mut count)) {
                count
                    .tally
                    .damaged
                    .add(at.place, || damage(at, &flaw.to_string()));
            }
            count
        });
        *count = std::mem::take(count).merge(items.reduce(Count::default, Count::merge));
    }

    fn describe(&self, record: &Value) -> String {
        let keys: Vec<_> = record
            .entries()
            .take(SHOWN_KEYS)
            .map(|(key, _)| excerpt(key))
            .collect();
        let wanted = self.reading.roles.name(Role::Messages);
        let wanted = wanted.map_or("messages or steps".into(), |name| {
            format!("messages in `{name}`")
        });
        match keys.is_empty() {
            true => "an empty record".into(),
            false => format!("a record without {wanted}; it has {}", keys.join(", ")),
        }
    }
}

/// Says which item is damaged, where the place is that of a whole list.
fn damage(at: At<'_>, why: &str) -> String {
    match at.is_item && !at.text.bytes.is_empty() {
        true => format!("item {}: {why}", at.text.rank + 1),
        false => why.into(),
    }
}

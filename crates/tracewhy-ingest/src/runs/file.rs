//! Reads one file of runs, and decides what is a warning and what an error.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use serde_json::Value;

use super::draft::Draft;
use super::formats::{agentdojo, inspect, inspect_zip, plain, swe_agent, tau, tau2, team};
use super::fragments::{self, Tag};
use super::pieces::{self, Pieces, Text};
use super::pile::Origin;
use super::problem::Problem;
use super::reading::Reading;
use super::record::{self, Bulk, Kind, Record};
use super::roles::{Labels, Role, plain_name};
use super::spans::{self, telemetry};
use super::value::Json;
use super::{locked, sniff};
use crate::cell::excerpt;
use crate::error::{Cause, Fault, Place};
use crate::format::{self, Content, Stream};
use crate::source::Found;
use crate::tally::{Occurrences, Tally};
use crate::work::{Context, Pool};
use crate::{Options, Source, json, otlp, table};

/// A file named with these words alone promises runs, so that skipping it would hide a loss.
const RUN_WORDS: &[&str] = &[
    "",
    "run",
    "runs",
    "trace",
    "traces",
    "spans",
    "traj",
    "trajectory",
    "trajectories",
];
const NOT_A_LOG: &str = "not a log of runs";
/// How many keys of an unknown record a message shows.
const SHOWN_KEYS: usize = 8;
/// A cut this many levels down is inside an item of a record's list.
const IN_ITEM: usize = 3;

pub(super) enum Outcome {
    /// What was read, and where the file is cut off if it is.
    Read(Box<Tally>, Option<Fault>),
    /// One of many files, of which nothing could be read.
    Lost(Fault),
    /// Not a log of runs, and why.
    Skipped(String),
    /// A by-product of a Harbor trial.
    InTrial,
}

pub(super) fn read(reading: &Reading<'_>, index: u32) -> Result<Outcome, Fault> {
    let source = reading.source(index);
    if source.found == Found::Unrelated || reading.tables.is_one(source) {
        return Ok(Outcome::Skipped(NOT_A_LOG.into()));
    }
    if reading.trials.is_result(source) {
        fragments::put_trial(reading, index);
        return Ok(Outcome::Read(Box::default(), None));
    }
    if reading.trials.is_by_product(source) {
        return Ok(Outcome::InTrial);
    }
    let file = File {
        reading,
        index,
        count: Mutex::default(),
    };
    let fault = match file.read() {
        Ok((tally, cut)) => return Ok(Outcome::Read(Box::new(tally), cut)),
        Err(Fault {
            cause: Cause::UnknownFormat(what),
            ..
        }) => Problem::UnknownFormat(what.into()).into(),
        Err(fault) => fault,
    };
    // Runs that have gone to the sink cannot be taken back.
    if source.found == Found::Named || locked(&file.count).tally.records() > 0 {
        return Err(fault);
    }
    let is_log = source.has_data_extension()
        || source.lower_name().ends_with(".eval")
        || promises_runs(source);
    match &fault.cause {
        Cause::Empty
        | Cause::CutOff(_)
        | Cause::Corrupt(_)
        | Cause::Runs(Problem::AllDamaged { .. })
            if is_log =>
        {
            Ok(Outcome::Lost(fault))
        }
        Cause::Runs(Problem::UnknownFormat(_)) if promises_runs(source) => Err(fault),
        Cause::Open(_)
        | Cause::Read(_)
        | Cause::Spool(_)
        | Cause::Runs(Problem::ChunkedSamples) => Err(fault),
        Cause::TooLarge { .. } | Cause::TooDeep(_) | Cause::Codec if is_log => Err(fault),
        cause if is_log => Ok(Outcome::Skipped(cause.to_string())),
        _ => Ok(Outcome::Skipped(NOT_A_LOG.into())),
    }
}

fn promises_runs(source: &Source) -> bool {
    let name = source.lower_name();
    let stem = name.split('.').next().unwrap_or_default();
    let words = || stem.split(|c: char| !c.is_ascii_alphabetic());
    let is_named =
        words().all(|word| RUN_WORDS.contains(&word)) && words().any(|word| !word.is_empty());
    name.ends_with(".traj") || is_named && source.has_data_extension()
}

/// What a file's records were.
#[derive(Default)]
struct Count {
    tally: Tally,
    /// Records with a task and its outcome, but no steps.
    outcomes: u64,
    /// Records of no known format, apart from `typed` ones.
    foreign: Occurrences,
    /// Unknown records with a `type`, which a Claude Code session has many of.
    typed: Occurrences,
    is_session: bool,
}

impl Count {
    fn merge(mut self, other: Self) -> Self {
        self.tally = self.tally.merge(other.tally);
        self.outcomes += other.outcomes;
        self.foreign.merge(other.foreign);
        self.typed.merge(other.typed);
        self.is_session |= other.is_session;
        self
    }
}

/// Where a record is.
#[derive(Clone, Copy)]
struct At<'a> {
    text: Text<'a>,
    place: Place,
    /// Whether it is an item of another record's list.
    is_item: bool,
}

struct File<'a> {
    reading: &'a Reading<'a>,
    index: u32,
    count: Mutex<Count>,
}

impl File<'_> {
    fn read(&self) -> Result<(Tally, Option<Fault>), Fault> {
        let source = self.reading.source(self.index);
        let ends_early = Arc::new(AtomicBool::new(false));
        let opened = format::open(source, Some(Arc::clone(&ends_early)));
        let stop = opened.and_then(|content| self.read_content(content));
        let early = ends_early
            .load(Ordering::Relaxed)
            .then(|| Fault::from(Cause::CutOff("its compressed data ends early".into())));
        let stop = match (stop, early) {
            (
                Err(Fault {
                    cause: Cause::EmptyInside,
                    ..
                }),
                Some(early),
            ) => Some(early),
            (
                Ok(Some(
                    fault @ Fault {
                        cause: Cause::Corrupt(_),
                        ..
                    },
                )),
                _,
            ) => return Err(fault),
            (stop, early) => stop?.or(early),
        };
        let Count {
            mut tally,
            outcomes,
            mut foreign,
            typed,
            is_session,
        } = std::mem::take(&mut *locked(&self.count));
        if !is_session {
            foreign.merge(typed);
        }
        // In a folder, a table of scores lies beside the logs that it is about.
        if tally.records() > 0 || source.found == Found::Named {
            tally.runs += outcomes;
        }
        if tally.records() > 0 {
            self.reading.fragments.close(self.index, stop.is_some());
            tally.damaged.merge(foreign);
            return Ok((tally, stop));
        }
        Err(match (stop, foreign.first, tally.damaged.first) {
            _ if outcomes > 0 => {
                let what = "tasks and outcomes without steps, which can be given as a side table";
                Problem::UnknownFormat(what.into()).into()
            }
            (_, Some((_, what)), _) if foreign.count > tally.damaged.count => {
                Problem::UnknownFormat(what).into()
            }
            (Some(stop), ..) => stop,
            (_, _, Some((place, first))) => Cause::Runs(Problem::AllDamaged {
                count: tally.damaged.count,
                first,
            })
            .at(place),
            _ => Problem::NoRuns.into(),
        })
    }

    /// Returns why the file stops short, if it does.
    fn read_content(&self, content: Content) -> Result<Option<Fault>, Fault> {
        let new_sink = || telemetry::Collector::new(self.reading, self.index);
        let context = Context {
            options: &Options::default(),
            wants_attributes: true,
            wants_events: true,
            sinks: &Pool::new(new_sink(), new_sink),
        };
        let (mut rank, mut rows) = (0, Count::default());
        let mut take_row = |place, row: Result<Value, String>| {
            let text = Text {
                bytes: &[],
                line: 0,
                rank,
                list: 0,
                cut: None,
            };
            rank += 1;
            match row {
                Ok(row) => self.take(
                    row.into(),
                    At {
                        text,
                        place,
                        is_item: true,
                    },
                    &mut rows,
                ),
                Err(damage) => rows.tally.damaged.add(place, || damage),
            }
            ControlFlow::Continue(())
        };
        let stop = match content {
            Content::Text(text) if pieces::is_json(&text.head) => {
                return self.read_json(text, &context);
            }
            Content::Text(text) => {
                let is_known = |name: &str| self.reading.roles.is_role(&plain_name(name));
                table::delimited::records(text, &is_known, &mut take_row).map(|()| None)
            }
            Content::Parquet(file) => {
                table::records::parquet(file.path(), &mut take_row).map(|()| None)
            }
            Content::Zip(file) => {
                inspect_zip::read(file.path(), self.reading, self.index, &mut rows.tally)
            }
            Content::Protobuf(bytes, framing) => {
                otlp::protobuf::read_up_to_cut(bytes, framing, &context).map(|(tally, stop)| {
                    rows.tally = tally;
                    stop
                })
            }
        };
        self.add(rows);
        stop
    }

    fn add(&self, more: Count) {
        let mut count = locked(&self.count);
        *count = std::mem::take(&mut *count).merge(more);
    }

    fn read_json(&self, text: Stream, context: &Context<'_>) -> Result<Option<Fault>, Fault> {
        let is_telemetry = sniff::is_otlp_or_jaeger(&text.head);
        let mut pieces = Pieces::new(text, u64::MAX);
        context.run(
            || pieces.next(),
            |piece, out| {
                let mut count = Count::default();
                for text in piece.texts() {
                    let place = Place::Line(text.line);
                    let at = At {
                        text,
                        place,
                        is_item: false,
                    };
                    let read = match is_telemetry {
                        true => json::read_text(text.bytes, place, out),
                        false => {
                            record::each(text.bytes, |record| self.take(record, at, &mut count))
                        }
                    };
                    if let (Err(flaw), None) = (read, text.cut) {
                        flaw.count(text.line, out);
                    }
                }
                count.tally = count.tally.merge(std::mem::take(&mut out.tally));
                self.add(count);
                Ok(())
            },
        )?;
        Ok(pieces.stop)
    }

    fn take(&self, record: Record<'_>, at: At<'_>, count: &mut Count) {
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
                        count.tally.runs += 1;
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
                            count.tally.runs += 1;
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
        count.tally.runs += 1;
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

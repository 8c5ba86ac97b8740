//! Reads one file of runs, and decides what is a warning and what an error.

mod route;

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::formats::inspect_zip;
use super::pieces::{self, Pieces, Text};
use super::problem::Problem;
use super::reading::Reading;
use super::spans::telemetry;
use super::{fragments, locked, record, sniff};
use crate::error::{Cause, Fault, Place};
use crate::format::{self, Content, Stream};
use crate::source::Found;
use crate::table::reader::{Layout, Reader};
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

pub(super) enum Outcome {
    /// What was read, and where the file is cut off if it is.
    Read(Box<Tally>, Option<Fault>),
    /// One of many files, of which nothing could be read.
    Lost(Fault),
    /// A file without content, which is a loss only if others like it hold runs.
    Empty(Fault),
    /// Not a log of runs, or not one that counts, and why.
    Skipped(String),
    /// Data of no known format, and what it is.
    Unread(String),
    /// A by-product of a Harbor trial.
    InTrial,
}

pub(super) fn read(reading: &Reading<'_>, index: u32) -> Result<Outcome, Fault> {
    let source = reading.source(index);
    if source.found == Found::Unrelated || reading.tables.is_one(source) {
        return Ok(Outcome::Skipped(NOT_A_LOG.into()));
    }
    if let Some(later) = reading.folder.successor(index) {
        let later = reading.source(later).shown.display();
        return Ok(Outcome::Skipped(format!(
            "{later} is a later log of the same eval"
        )));
    }
    if reading.folder.is_report(index) || reading.folder.is_index(source) {
        return Ok(Outcome::Read(Box::default(), None));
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
        Cause::Empty | Cause::EmptyInside
            if source.has_data_extension() && !promises_runs(source) =>
        {
            Ok(Outcome::Empty(fault))
        }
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
        Cause::TooLarge { .. }
        | Cause::TooManyValues(_)
        | Cause::Inflated
        | Cause::TooDeep(_)
        | Cause::DeepColumns(_)
        | Cause::Codec
            if is_log =>
        {
            Err(fault)
        }
        cause if is_log => Ok(Outcome::Unread(cause.to_string())),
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
    /// Runs that the end of the file cuts short.
    unfinished: u64,
}

impl Count {
    fn merge(mut self, other: Self) -> Self {
        self.tally = self.tally.merge(other.tally);
        self.outcomes += other.outcomes;
        self.unfinished += other.unfinished;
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
            unfinished,
        } = std::mem::take(&mut *locked(&self.count));
        if !is_session {
            foreign.merge(typed);
        }
        // In a folder, a table of scores lies beside the logs that it is about.
        if tally.records() > 0 || source.found == Found::Named {
            tally.runs += outcomes;
        }
        // Half a run is no ground for a result, unless the files beside it hold others.
        let is_all_cut = source.found == Found::Named && tally.records() == unfinished;
        if tally.records() > 0 && !is_all_cut {
            self.reading.fragments.close(self.index, stop.is_some());
            tally.damaged.merge(foreign);
            return Ok((tally, stop));
        }
        Err(match (stop, foreign.first, tally.damaged.first) {
            _ if outcomes > unfinished => {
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
        let (mut rank, mut rows, mut layout) = (0, Count::default(), Layout::default());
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
            Content::Zip(file) if !table::is_workbook(file.path()) => {
                inspect_zip::read(file.path(), self.reading, self.index, &mut rows.tally)
            }
            Content::Protobuf(bytes, framing) => {
                otlp::protobuf::read_up_to_cut(bytes, framing, &context).map(|(tally, stop)| {
                    rows.tally = tally;
                    stop
                })
            }
            table => self.reading.roles.in_table(|wanted| {
                Reader::new(table, wanted, &mut layout)?
                    .records(wanted, &mut layout, &mut take_row)
                    .map(|()| None)
            }),
        };
        rows.tally.notes = layout.warnings();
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
}

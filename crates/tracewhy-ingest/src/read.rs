//! Reads a list of files, and decides what is a warning and what an error.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use tracewhy_model::{Sink, TOLERATED_GAP, Unchecked, counted};

use crate::error::{Cause, Error, Fault};
use crate::recording::{Extent, Tail};
use crate::source::{Found, Source};
use crate::tally::Tally;
use crate::work::{Context, Pool};
use crate::{Options, format, table};

/// What was read. The same whatever the number of threads.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Report {
    /// Spans handed to the sinks.
    pub spans: u64,
    /// Log lines handed to the sinks.
    pub logs: u64,
    /// Metric samples handed to the sinks.
    pub samples: u64,
    /// Runs of an agent handed to the sink.
    pub runs: u64,
    /// Records skipped as damaged. A line that is not JSON counts as one.
    pub damaged: u64,
    /// What was skipped and why, in file order.
    pub warnings: Vec<String>,
    /// What was met and could not be read or understood.
    pub unchecked: Vec<Unchecked>,
}

/// Hands every record of `sources` to a sink, on the current rayon pool.
///
/// Returns at least one sink and about one a thread. Which sink gets which record is not defined.
pub fn read<S: Sink>(
    sources: &[Source],
    options: &Options,
    new_sink: impl Fn() -> S + Sync,
) -> Result<(Vec<S>, Report), Error> {
    let (sinks, part) = read_part(sources, options, new_sink)?;
    Ok((sinks, join_parts(sources, options, [part])?))
}

/// What was read of some of the files, which cannot yet be judged as a whole.
#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Partial {
    report: Report,
    mappings_used: Option<Vec<usize>>,
    inputs_with_telemetry: Vec<Arc<Path>>,
    unread: Vec<String>,
}

/// As [`read`], for some of the files. [`join_parts`] finishes.
pub fn read_part<S: Sink>(
    sources: &[Source],
    options: &Options,
    new_sink: impl Fn() -> S + Sync,
) -> Result<(Vec<S>, Partial), Error> {
    let first = new_sink();
    let wants_attributes = first.wants_attributes();
    let pool = Pool::new(first, new_sink);
    let report = read_all(
        sources,
        &Context {
            options,
            wants_attributes,
            wants_events: false,
            sinks: &pool,
        },
    )?;
    Ok((pool.into_sinks(), report))
}

enum Outcome {
    Read(Box<Tally>),
    /// Telemetry that is allowed to hold nothing.
    Blank,
    /// Not telemetry, and why.
    Skipped(String),
    /// Data of no known format, and what it is.
    Unread(String),
}

fn read_all(sources: &[Source], context: &Context<'_>) -> Result<Partial, Error> {
    table::check_mappings(context.options).map_err(|cause| Error::new("--column", cause))?;
    let outcomes: Vec<_> = sources
        .par_iter()
        .map(|source| read_one(source, context))
        .collect();
    let mut report = Report::default();
    let mut mappings_used: Option<Vec<usize>> = None;
    let (mut inputs_with_telemetry, mut unread) = (Vec::new(), Vec::new());
    for (source, outcome) in sources.iter().zip(outcomes) {
        let file = source.shown.display();
        report.add_tail(source);
        match outcome.map_err(|fault| Error::new(&file, fault))? {
            Outcome::Skipped(why) => {
                report.warnings.push(format!("{file}: skipped: {why}"));
                continue;
            }
            Outcome::Unread(why) => {
                report.warnings.push(format!("{file}: skipped: {why}"));
                unread.push(file.to_string());
                continue;
            }
            Outcome::Blank => {}
            Outcome::Read(mut tally) => {
                if let Some(used) = tally.mappings_used.take() {
                    mappings_used.get_or_insert_default().extend(used);
                }
                report.add(&file.to_string(), *tally);
            }
        }
        inputs_with_telemetry.push(source.input.clone());
        inputs_with_telemetry.dedup();
    }
    Ok(Partial {
        report,
        mappings_used,
        inputs_with_telemetry,
        unread,
    })
}

/// The report on all `sources`, from its parts in their order.
pub fn join_parts(
    sources: &[Source],
    options: &Options,
    parts: impl IntoIterator<Item = Partial>,
) -> Result<Report, Error> {
    let Partial {
        mut report,
        mut mappings_used,
        mut inputs_with_telemetry,
        mut unread,
    } = Partial::default();
    for part in parts {
        report.spans += part.report.spans;
        report.logs += part.report.logs;
        report.samples += part.report.samples;
        report.damaged += part.report.damaged;
        report.warnings.extend(part.report.warnings);
        report.unchecked.extend(part.report.unchecked);
        unread.extend(part.unread);
        if let Some(used) = part.mappings_used {
            mappings_used.get_or_insert_default().extend(used);
        }
        inputs_with_telemetry.extend(part.inputs_with_telemetry);
    }
    if let Some(barren) = sources
        .iter()
        .find(|s| !inputs_with_telemetry.contains(&s.input))
    {
        return Err(why_barren(barren, sources, options));
    }
    report.leave_unread(&unread, "no telemetry was recognised there");
    if let Some(source) = sources.first() {
        report.weigh_damage(&source.input.display().to_string());
    }
    let mut mappings = options.columns.iter().enumerate();
    match mappings_used.and_then(|used| mappings.find(|(index, _)| !used.contains(index))) {
        Some((_, (field, column))) => Err(Error::new(
            format_args!("--column {field}={column}"),
            Cause::UnusedMapping(column.clone()),
        )),
        None => Ok(report),
    }
}

/// A folder of nothing but unknown tables needs a mapping, which says more than "no telemetry".
fn why_barren(barren: &Source, sources: &[Source], options: &Options) -> Error {
    struct Nowhere;
    impl Sink for Nowhere {
        fn span(&mut self, _: &tracewhy_model::Span<'_>) {}
        fn log(&mut self, _: &tracewhy_model::Log<'_>) {}
        fn sample(&mut self, _: &tracewhy_model::Sample<'_>) {}
    }
    let sinks = &Pool::new(Nowhere, || Nowhere);
    let context = &Context {
        options,
        wants_attributes: false,
        wants_events: false,
        sinks,
    };
    sources
        .iter()
        .filter(|source| source.input == barren.input && source.found != Found::Unrelated)
        .find_map(|source| match format::read(source, context) {
            Err(
                fault @ Fault {
                    cause: Cause::UnknownTable(_),
                    ..
                },
            ) => Some(Error::new(source.shown.display(), fault)),
            _ => None,
        })
        .unwrap_or_else(|| Error::new(barren.input.display(), Cause::NoTelemetry))
}

fn read_one(source: &Source, context: &Context<'_>) -> Result<Outcome, Fault> {
    if source.found == Found::Unrelated {
        return Ok(Outcome::Skipped("not telemetry".into()));
    }
    let named = source.found == Found::Named;
    let fault = match format::read(source, context).and_then(usable) {
        Ok(tally) => return Ok(Outcome::Read(Box::new(tally))),
        Err(fault) => fault,
    };
    match fault.cause {
        Cause::NoRecords | Cause::EmptyInside
            if source.found == Found::InCase && !holds_spans(source) =>
        {
            Ok(Outcome::Blank)
        }
        Cause::EmptyInside if !named => Ok(Outcome::Skipped(fault.cause.to_string())),
        Cause::NoRecords if source.found == Found::InFolder => {
            Ok(Outcome::Skipped(fault.cause.to_string()))
        }
        Cause::Empty
            if !named && (!source.has_data_extension() || source.is_named_as_trouble()) =>
        {
            Ok(Outcome::Skipped(fault.cause.to_string()))
        }
        Cause::UnknownFormat(_) | Cause::UnknownTable(_)
            if !named && !source.is_named_as_telemetry() =>
        {
            Ok(match source.has_data_extension() {
                true => Outcome::Unread(fault.cause.to_string()),
                false => Outcome::Skipped(fault.cause.to_string()),
            })
        }
        _ => Err(fault),
    }
}

fn holds_spans(source: &Source) -> bool {
    let name = source.lower_name();
    name.contains("trace") || name.contains("span")
}

pub(crate) fn usable(tally: Tally) -> Result<Tally, Fault> {
    if tally.records() > 0 {
        return Ok(tally);
    }
    match tally.damaged.first {
        Some((place, first)) => Err(Cause::AllDamaged {
            count: tally.damaged.count,
            first,
        }
        .at(place)),
        None if tally.may_be_empty => Ok(tally),
        None => Err(Cause::NoRecords.into()),
    }
}

impl Report {
    /// Adds data files of no known format to what was not checked.
    pub(crate) fn leave_unread(&mut self, files: &[String], why: &str) {
        let what = match files {
            [] => return,
            [only] => only.clone(),
            [first, rest @ ..] => {
                format!("{first} and {}", counted(rest.len() as u64, "more file"))
            }
        };
        self.unchecked.push(Unchecked::new(what, why));
    }

    /// Adds the damaged records of an input to what was not checked.
    pub(crate) fn weigh_damage(&mut self, input: &str) {
        let records = if self.runs > 0 {
            self.runs
        } else {
            self.spans + self.logs + self.samples
        };
        let is_much = self.damaged as f64 > TOLERATED_GAP * (records + self.damaged) as f64;
        let what = format!("{} in {input}", counted(self.damaged, "record"));
        let item = Unchecked::new(what, "the input is damaged there").hiding_harm_if(
            is_much,
            "A whole copy of the input; the warnings say where it is damaged.",
        );
        self.unchecked.extend((self.damaged > 0).then_some(item));
    }

    /// Reports what follows the last whole request of a file that `record` has not closed.
    pub(crate) fn add_tail(&mut self, source: &Source) {
        let Some(Extent {
            whole,
            tail: Some(tail),
        }) = source.part.map(|part| part.extent)
        else {
            return;
        };
        let what = match tail {
            Tail::Unfinished => "a request that was being written, and was not acknowledged",
            Tail::Damaged => "damaged data",
        };
        self.damaged += u64::from(tail == Tail::Damaged);
        let file = source.shown.display();
        self.warnings.push(format!(
            "{file}: skipped its end, from byte {whole}: {what}"
        ));
    }

    pub(crate) fn add(&mut self, file: &str, tally: Tally) {
        self.spans += tally.spans;
        self.logs += tally.logs;
        self.samples += tally.samples;
        self.damaged += tally.damaged.count;
        self.warnings
            .extend(tally.notes.iter().map(|note| format!("{file}: {note}")));
        let plural = |count| if count == 1 { "" } else { "s" };
        if let Some((place, cause)) = tally.damaged.first {
            let count = tally.damaged.count;
            self.warnings.push(format!(
                "{file}: skipped {count} damaged record{}; the first is at {place}: {cause}",
                plural(count)
            ));
        }
        if let Some((place, status)) = tally.unknown_status.first {
            let count = tally.unknown_status.count;
            self.warnings.push(format!(
                "{file}: a status of no known meaning counts as no failure in {count} span{}; the \
                 first is `{status}` at {place}; write failures as `Error`, or as an HTTP or gRPC code",
                plural(count)
            ));
            let what = format!("the status of {} in {file}", counted(count, "span"));
            let item = Unchecked::new(what, format!("`{status}` has no known meaning"));
            (self.unchecked).push(item.hiding_harm(
                "Each status written as `OK` or `Error`, or as an HTTP or gRPC code.",
            ));
        }
        if let Some((place, choice)) = tally.retimed.first {
            let count = tally.retimed.count;
            self.warnings.push(format!(
                "{file}: two time columns disagree in {count} row{}; the first is at {place}: \
                 {choice}; --column time=COLUMN picks one for all rows",
                plural(count)
            ));
        }
    }
}

//! Counts of what a piece of a file held, which merge to the same result in any order.

use tracewhy_model::{Log, Sample, Sink, Span};

use crate::error::Place;

/// How often something happened, and the earliest instance.
#[derive(Debug, Default)]
pub(crate) struct Occurrences {
    pub(crate) count: u64,
    pub(crate) first: Option<(Place, String)>,
}

impl Occurrences {
    /// Calls must come in file order.
    pub(crate) fn add(&mut self, place: Place, describe: impl FnOnce() -> String) {
        self.count += 1;
        self.first.get_or_insert_with(|| (place, describe()));
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.first = self.first.take().into_iter().chain(other.first).min();
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) spans: u64,
    pub(crate) logs: u64,
    pub(crate) samples: u64,
    /// Runs of an agent, or parts of runs that are not spans.
    pub(crate) runs: u64,
    pub(crate) damaged: Occurrences,
    /// Rows whose two time columns did not agree.
    pub(crate) retimed: Occurrences,
    /// Spans whose status is in words of no known meaning.
    pub(crate) unknown_status: Occurrences,
    /// What the user should know of how the file was read.
    pub(crate) notes: Vec<String>,
    /// Whether the file is a table of logs or metrics, which may rightly have no rows.
    pub(crate) may_be_empty: bool,
    /// For a table, which entries of `Options::columns` name one of its columns.
    pub(crate) mappings_used: Option<Vec<usize>>,
}

impl Tally {
    pub(crate) fn records(&self) -> u64 {
        self.spans + self.logs + self.samples + self.runs
    }

    pub(crate) fn merge(mut self, other: Self) -> Self {
        self.spans += other.spans;
        self.logs += other.logs;
        self.samples += other.samples;
        self.runs += other.runs;
        self.damaged.merge(other.damaged);
        self.retimed.merge(other.retimed);
        self.unknown_status.merge(other.unknown_status);
        self.notes.extend(other.notes);
        self
    }
}

/// A sink with a count of what passed through it.
pub(crate) struct Out<'a> {
    sink: &'a mut dyn Sink,
    pub(crate) wants_attributes: bool,
    pub(crate) wants_events: bool,
    pub(crate) tally: Tally,
}

impl<'a> Out<'a> {
    pub(crate) fn new(sink: &'a mut dyn Sink, wants_events: bool) -> Self {
        Self {
            wants_attributes: sink.wants_attributes(),
            wants_events,
            sink,
            tally: Tally::default(),
        }
    }

    pub(crate) fn span(&mut self, span: &Span<'_>) {
        self.tally.spans += 1;
        self.sink.span(span);
    }

    pub(crate) fn log(&mut self, log: &Log<'_>) {
        self.tally.logs += 1;
        self.sink.log(log);
    }

    pub(crate) fn sample(&mut self, sample: &Sample<'_>) {
        self.tally.samples += 1;
        self.sink.sample(sample);
    }

    /// Counts the `index`th (from 0) `record` of the document at `place` if it was damaged.
    pub(crate) fn check(
        &mut self,
        place: Place,
        record: &str,
        index: usize,
        read: Result<(), Damage>,
    ) {
        if let Err(damage) = read {
            self.tally
                .damaged
                .add(place, || format!("{record} {}: {damage}", index + 1));
        }
    }
}

/// Why one record was skipped.
pub(crate) type Damage = String;

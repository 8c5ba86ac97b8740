//! Collected telemetry, ready to be summarised for any split in time.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;
use rayon::prelude::*;
use tracewhy_model::Nanos;

use crate::partition::{PARTITIONS, Partitions, Record};
use crate::reduce::Reducer;
use crate::trace::Trace;
use crate::vocabulary::Vocabulary;
use crate::{Name, Placement, Summary, Windows};

/// Windows are placed on the traces of as many partitions as it takes to reach this many.
const SAMPLED_TRACES: usize = 20_000;
/// Windows in each period of a comparison: enough to order onsets and to draw a plot.
const WINDOWS: usize = 16;
/// A long, busy period is followed more closely: in windows of PAVE's 3 seconds, as long as each
/// has this many traces, up to this many windows.
const FINE_SECONDS: f64 = 3.0;
const FINE_TRACES: usize = 50;
const MOST_WINDOWS: usize = 128;

/// Telemetry partitioned by trace id, in memory or on disk.
#[derive(Debug)]
pub struct Store {
    words: Vocabulary,
    parts: Vec<Partitions>,
    examples: BTreeMap<Name, Name>,
    placements: BTreeSet<Placement>,
    /// The sorted start times of a fixed sample of the traces.
    starts: Vec<Nanos>,
}

impl Store {
    pub(crate) fn new(
        words: Vocabulary,
        parts: Vec<Partitions>,
        examples: BTreeMap<Name, Name>,
        placements: BTreeSet<Placement>,
    ) -> io::Result<Self> {
        let mut store = Self {
            words,
            parts,
            examples,
            placements,
            starts: Vec::new(),
        };
        let mut starts = HashMap::<(u64, u64), i64>::default();
        let mut records = Vec::new();
        for partition in 0..PARTITIONS {
            store.load(partition, &mut records)?;
            for span in records.iter().filter(|record| record.class == Record::SPAN) {
                let start = starts
                    .entry((span.key, span.trace_high))
                    .or_insert(span.time);
                *start = span.time.min(*start);
            }
            if starts.len() >= SAMPLED_TRACES {
                break;
            }
        }
        store.starts = starts.into_values().map(Nanos).collect();
        store.starts.sort_unstable();
        Ok(store)
    }

    /// From the first trace's start to the last's, within a fixed sample of the traces.
    pub fn time_range(&self) -> Option<RangeInclusive<Nanos>> {
        Some(*self.starts.first()?..=*self.starts.last()?)
    }

    /// How many bytes went to disk.
    pub fn spilled_bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.spilled_bytes).sum()
    }

    /// Summarises everything as one period.
    pub fn summary(&self) -> io::Result<Summary> {
        self.timeline(WINDOWS, None)
    }

    /// Summarises everything as one period of about `count` windows. With `focus`, they divide
    /// that range alone, and one more window on each side holds the rest.
    pub fn timeline(&self, count: usize, focus: Option<Range<Nanos>>) -> io::Result<Summary> {
        let mut windows = Windows::over(&self.starts, count);
        if let Some(focus) = focus {
            let inside = self.rank(focus.start)..self.rank(focus.end);
            windows.starts.truncate(1);
            windows
                .starts
                .extend(Windows::over(&self.starts[inside], count).starts);
            windows.starts.push(focus.end);
            windows.starts.dedup();
        }
        let [summary] = self.reduce([windows], &[])?;
        Ok(summary)
    }

    /// Summarises the traces that start before `at`, and those that do not.
    pub fn split(&self, at: Nanos) -> io::Result<[Summary; 2]> {
        let (before, after) = self.starts.split_at(self.rank(at));
        let windows = [before, after].map(|starts| Windows::over(starts, WINDOWS));
        self.reduce(windows, &[at])
    }

    /// Summarises the two halves of the traces.
    pub fn halves(&self) -> io::Result<[Summary; 2]> {
        let middle = self.starts.get(self.starts.len() / 2);
        self.split(middle.copied().unwrap_or_default())
    }

    /// Summarises everything as one period, in windows as short as its traffic allows.
    pub fn fine_summary(&self) -> io::Result<Summary> {
        let [summary] = self.reduce([fine_windows(&self.starts)], &[])?;
        Ok(summary)
    }

    /// As [`Self::fine_summary`], of the two periods between three ascending times.
    pub fn fine_periods(&self, cuts: [Nanos; 3]) -> io::Result<[Summary; 2]> {
        let [first, second, third] = cuts.map(|cut| self.rank(cut));
        let periods = [0..0, first..second, second..third, 0..0];
        let windows = periods.map(|period| fine_windows(&self.starts[period]));
        let [_, before, after, _] = self.reduce(windows, &cuts)?;
        Ok([before, after])
    }

    fn rank(&self, time: Nanos) -> usize {
        self.starts.partition_point(|&start| start < time)
    }

    fn load(&self, partition: usize, records: &mut Vec<Record>) -> io::Result<()> {
        records.clear();
        self.parts
            .iter()
            .try_for_each(|part| part.load(partition, records))
    }

    fn reduce<const N: usize>(
        &self,
        windows: [Windows; N],
        cuts: &[Nanos],
    ) -> io::Result<[Summary; N]> {
        let next = AtomicUsize::new(0);
        let work = |_| -> io::Result<[Summary; N]> {
            let mut reducers = windows
                .clone()
                .map(|windows| Reducer::new(&self.words, windows));
            let mut worker = Worker {
                words: &self.words,
                cuts,
                reducers: &mut reducers,
                trace: Trace::default(),
            };
            let mut records = Vec::new();
            while let partition @ ..PARTITIONS = next.fetch_add(1, Relaxed) {
                self.load(partition, &mut records)?;
                worker.partition(&records);
            }
            Ok(reducers.map(Reducer::finish))
        };
        let threads = (0..rayon::current_num_threads()).into_par_iter();
        let parts: Vec<_> = threads.map(work).collect::<io::Result<_>>()?;
        let mut sums = windows.map(|windows| Summary {
            windows,
            examples: self.examples.clone(),
            placements: self.placements.clone(),
            ..Summary::default()
        });
        for part in parts {
            sums.iter_mut()
                .zip(part)
                .for_each(|(sum, part)| sum.merge(part));
        }
        Ok(sums)
    }
}

/// Groups one partition's records into traces and series, and hands each to its period.
struct Worker<'a, 'b> {
    words: &'a Vocabulary,
    /// Where each period ends and the next begins.
    cuts: &'b [Nanos],
    reducers: &'b mut [Reducer<'a>],
    trace: Trace,
}

impl<'a> Worker<'a, '_> {
    fn period(&mut self, time: Nanos) -> &mut Reducer<'a> {
        &mut self.reducers[period_of(time, self.cuts)]
    }

    fn partition(&mut self, records: &[Record]) {
        // A trace's records mostly arrive together, so there are far fewer runs than records to sort.
        let mut runs: Vec<_> = records.chunk_by(|a, b| a.key == b.key).collect();
        runs.sort_unstable_by_key(|run| run[0].key);
        let mut group = Vec::new();
        for runs in runs.chunk_by(|a, b| a[0].key == b[0].key) {
            group.clear();
            runs.iter().for_each(|run| group.extend_from_slice(run));
            restore_cut_ids(&mut group);
            let part = |record: &Record| (record.class.max(Record::LOG), record.trace_high);
            let kind = |record: &Record| (part(record), record.class);
            if group.iter().all(|record| kind(record) == kind(&group[0])) {
                group.sort_unstable_by_key(|record| record.span);
            } else {
                group.sort_unstable_by_key(|record| (kind(record), record.span));
            }
            for part in group.chunk_by_mut(|a, b| part(a) == part(b)) {
                match part[0].class {
                    Record::SAMPLE => self.series(part),
                    Record::SPAN => self.trace(part),
                    _ => {
                        for log in part {
                            let time = Nanos(log.time);
                            self.period(time).add_loose_log(log.site, time);
                        }
                    }
                }
            }
        }
    }

    fn trace(&mut self, records: &mut [Record]) {
        let count = records.partition_point(|record| record.class == Record::SPAN);
        let (spans, logs) = records.split_at_mut(count);
        let mut kept = 0;
        for index in 1..count {
            if spans[index].span != spans[kept].span {
                kept += 1;
                spans[kept] = spans[index];
            } else if order_copies(&spans[index], &spans[kept], self.words).is_lt() {
                spans[kept] = spans[index];
            }
        }
        let spans = &spans[..=kept];
        self.trace.read(spans, logs, self.words);
        let start = Nanos(
            spans
                .iter()
                .fold(i64::MAX, |start, span| start.min(span.time)),
        );
        let reducer = &mut self.reducers[period_of(start, self.cuts)];
        reducer.summary.repeated_spans += (count - spans.len()) as u64;
        reducer.add_trace(&self.trace, spans, start, !logs.is_empty());
    }

    fn series(&mut self, records: &mut [Record]) {
        // A counter and a delta of one name share a key, and the later one replaces the earlier.
        let order = |record: &Record| (self.words.series[record.site].1 as u8, record.site);
        records.sort_unstable_by_key(order);
        for series in records.chunk_by(|a, b| a.site == b.site) {
            let sample = |record: &Record| (Nanos(record.time), f64::from_bits(record.value));
            let mut samples: Vec<_> = series.iter().map(sample).collect();
            samples.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            let cuts = self.cuts;
            for period in samples.chunk_by(|a, b| period_of(a.0, cuts) == period_of(b.0, cuts)) {
                self.period(period[0].0).add_series(series[0].site, period);
            }
        }
    }
}

fn period_of(time: Nanos, cuts: &[Nanos]) -> usize {
    cuts.partition_point(|&cut| cut <= time)
}

fn fine_windows(starts: &[Nanos]) -> Windows {
    let seconds = Windows::over(starts, 1).active_seconds;
    let count = ((seconds / FINE_SECONDS) as usize).min(starts.len() / FINE_TRACES);
    Windows::over(starts, count.clamp(WINDOWS, MOST_WINDOWS))
}

/// Gives trace ids that were cut to 64 bits their high half back, if only one could be meant.
fn restore_cut_ids(group: &mut [Record]) {
    let spans = group.iter().filter(|record| record.class == Record::SPAN);
    let mut highs = spans.map(|span| span.trace_high).filter(|&high| high != 0);
    if let Some(high) = highs.next()
        && highs.all(|other| other == high)
    {
        let cut = group.iter_mut().filter(|record| record.trace_high == 0);
        cut.for_each(|record| record.trace_high = high);
    }
}

/// Orders the copies of one span by content, so that the one kept does not depend on the input's order.
fn order_copies(a: &Record, b: &Record, words: &Vocabulary) -> Ordering {
    let key = |span: &Record| {
        let site = words.sites[span.site];
        let name = |number: u32| &words.names[number];
        (
            (span.time, span.value, span.parent),
            (name(site.service), name(site.name), span.failed),
            (
                site.kind,
                site.database,
                name(site.instance),
                name(site.version),
            ),
        )
    };
    key(a).cmp(&key(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_are_three_seconds_long_and_widen_on_thin_traffic() {
        let count = |seconds: i64, each_second: i64| {
            let starts =
                (0..=seconds * each_second).map(|i| Nanos(i * Nanos::SECOND / each_second));
            fine_windows(&Vec::from_iter(starts)).starts.len()
        };
        assert_eq!(
            [count(241, 40), count(241, 10), count(241, 1)],
            [80, 48, WINDOWS]
        );
        assert_eq!(count(3600, 5), MOST_WINDOWS);
    }
}

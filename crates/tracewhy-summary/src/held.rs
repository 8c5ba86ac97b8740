//! The records that one process holds, and reducing them.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;
use rayon::prelude::*;
use tracewhy_model::Nanos;

use crate::partition::{PARTITIONS, Partitions, Record};
use crate::reduce::Reducer;
use crate::trace::Trace;
use crate::vocabulary::Vocabulary;
use crate::{Name, Placement, Summary, Windows};

#[derive(Debug, Default)]
pub(crate) struct Held {
    pub words: Vocabulary,
    pub parts: Vec<Partitions>,
    pub examples: BTreeMap<Name, Name>,
    pub placements: BTreeSet<Placement>,
}

impl Held {
    /// Keeps the least message of a pattern, so that the order of reading does not matter.
    pub(crate) fn add_example(&mut self, pattern: Name, example: Name) {
        let kept = self.examples.entry(pattern).or_insert(example.clone());
        *kept = example.min(kept.clone());
    }

    /// When the traces start, of as many partitions as it takes to reach `wanted`.
    pub(crate) fn starts(&self, wanted: usize) -> io::Result<Vec<Nanos>> {
        let mut starts = HashMap::<(u64, u64), i64>::default();
        let mut records = Vec::new();
        for partition in 0..PARTITIONS {
            self.load(partition, &mut records)?;
            for span in records.iter().filter(|record| record.class == Record::SPAN) {
                let start = starts
                    .entry((span.key, span.trace_high))
                    .or_insert(span.time);
                *start = span.time.min(*start);
            }
            if starts.len() >= wanted {
                break;
            }
        }
        Ok(starts.into_values().map(Nanos).collect())
    }

    pub(crate) fn load(&self, partition: usize, records: &mut Vec<Record>) -> io::Result<()> {
        records.clear();
        self.parts
            .iter()
            .try_for_each(|part| part.load(partition, records))
    }

    /// A summary for each of the periods that `cuts` divide.
    pub(crate) fn reduce(&self, windows: &[Windows], cuts: &[Nanos]) -> io::Result<Vec<Summary>> {
        let next = AtomicUsize::new(0);
        let work = |_| -> io::Result<Vec<Summary>> {
            let mut reducers = Vec::from_iter(
                windows
                    .iter()
                    .map(|it| Reducer::new(&self.words, it.clone())),
            );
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
            Ok(reducers.into_iter().map(Reducer::finish).collect())
        };
        let threads = (0..rayon::current_num_threads()).into_par_iter();
        let parts: Vec<_> = threads.map(work).collect::<io::Result<_>>()?;
        let empty = |windows: &Windows| Summary {
            windows: windows.clone(),
            examples: self.examples.clone(),
            placements: self.placements.clone(),
            ..Summary::default()
        };
        Ok(parts
            .into_iter()
            .fold(windows.iter().map(empty).collect(), merged))
    }
}

/// Each period's two summaries as one.
pub(crate) fn merged(mut sums: Vec<Summary>, part: Vec<Summary>) -> Vec<Summary> {
    sums.iter_mut()
        .zip(part)
        .for_each(|(sum, part)| sum.merge(part));
    sums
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

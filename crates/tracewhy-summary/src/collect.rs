//! Taking records from readers.
//!
//! Texts go through the secret mask here as they do in `sql`'s tables, so a claim's query finds them.

use std::hash::{BuildHasher, Hash};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use tracewhy_io::mask::mask;
use tracewhy_model::{
    Attribute, Log, Nanos, Origin, Sample, SampleKind, Sink, Span, log_pattern, operation_name,
    stable_hash,
};

use crate::held::Held;
use crate::partition::{Partitions, Record};
use crate::placement::container_and_host;
use crate::series::MetricKind;
use crate::vocabulary::{LogSite, Site, Vocabulary};
use crate::{LogLine, Name, Operation, Placement, SeriesKey, Store};

/// How much of a log message is kept to show what its pattern stands for.
const EXAMPLE_BYTES: usize = 400;

/// Hands out a sink for each reading thread, and joins them into a [`Store`].
#[derive(Debug)]
pub struct Collector {
    vocabulary: Arc<Mutex<Vocabulary>>,
    memory_per_sink: usize,
    places: bool,
}

impl Collector {
    /// A collector that holds about `memory` bytes of records, and keeps the rest on disk.
    pub fn new(memory: usize) -> Self {
        // A third is left for growing buffers, the readers and the summary.
        let memory_per_sink = memory / 3 * 2 / rayon::current_num_threads();
        Self {
            vocabulary: Arc::default(),
            memory_per_sink,
            places: false,
        }
    }

    /// Also notes the containers and hosts of services, for which readers must keep attributes.
    #[must_use]
    pub fn with_placements(self) -> Self {
        Self {
            places: true,
            ..self
        }
    }

    /// A sink for one thread.
    pub fn sink(&self) -> CollectorSink {
        CollectorSink {
            vocabulary: self.vocabulary.clone(),
            records: Partitions::new(self.memory_per_sink),
            error: None,
            sites: Cache::default(),
            log_sites: Cache::default(),
            series: Cache::default(),
            placements: self.places.then(Cache::default),
            pattern: String::new(),
        }
    }

    /// Joins the sinks. Fails if one could not write to the temporary folder.
    pub fn finish(self, sinks: Vec<CollectorSink>) -> io::Result<Store> {
        Store::new(self.joined(sinks)?)
    }

    /// Joins the sinks, and cuts their records into a parcel for each [shard](crate::shard).
    pub fn parcels(self, sinks: Vec<CollectorSink>, shards: usize) -> io::Result<Vec<Vec<u8>>> {
        crate::shard::parcels(&self.joined(sinks)?, shards)
    }

    fn joined(self, sinks: Vec<CollectorSink>) -> io::Result<Held> {
        let mut held = Held::default();
        for sink in sinks {
            sink.error.map_or(Ok(()), Err)?;
            for ([_, pattern], _, (_, example)) in sink.log_sites.entries {
                held.add_example(pattern, example);
            }
            for (names, ..) in sink.placements.into_iter().flat_map(|seen| seen.entries) {
                let [service, instance, container, host] = names.map(|it| Name::from(mask(&it)));
                held.placements.insert(Placement {
                    service,
                    instance,
                    container,
                    host,
                });
            }
            held.parts.push(sink.records);
        }
        held.words = std::mem::take(&mut *lock(&self.vocabulary));
        Ok(held)
    }
}

fn lock(vocabulary: &Mutex<Vocabulary>) -> MutexGuard<'_, Vocabulary> {
    vocabulary.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread's own map from `N` borrowed texts and a tag to a value, which spares it the lock.
#[derive(Debug)]
struct Cache<const N: usize, Tag, V> {
    entries: HashTable<([Name; N], Tag, V)>,
    hasher: RandomState,
}

impl<const N: usize, Tag, V> Default for Cache<N, Tag, V> {
    fn default() -> Self {
        Self {
            entries: HashTable::new(),
            hasher: RandomState::default(),
        }
    }
}

impl<const N: usize, Tag: Hash + Eq + Copy, V> Cache<N, Tag, V> {
    #[inline]
    fn holds(entry: &([Name; N], Tag, V), texts: [&str; N], tag: Tag) -> bool {
        entry.1 == tag && entry.0.iter().zip(texts).all(|(a, b)| **a == *b)
    }

    #[inline]
    fn find(&self, texts: [&str; N], tag: Tag) -> Option<&V> {
        let hash = self.hasher.hash_one((texts, tag));
        let entry = self
            .entries
            .find(hash, |entry| Self::holds(entry, texts, tag));
        entry.map(|entry| &entry.2)
    }

    fn get(&mut self, texts: [&str; N], tag: Tag, make: impl FnOnce() -> V) -> &mut V {
        let hash = |texts: [&str; N], tag: Tag| self.hasher.hash_one((texts, tag));
        let entry = self.entries.entry(
            hash(texts, tag),
            |entry| Self::holds(entry, texts, tag),
            |entry| hash(entry.0.each_ref().map(|text| &**text), entry.1),
        );
        let entry = entry.or_insert_with(|| (texts.map(Name::from), tag, make()));
        &mut entry.into_mut().2
    }
}

/// One thread's end of a [`Collector`].
#[derive(Debug)]
pub struct CollectorSink {
    vocabulary: Arc<Mutex<Vocabulary>>,
    records: Partitions,
    error: Option<io::Error>,
    sites: Cache<4, (u8, bool), u32>,
    log_sites: Cache<2, u8, (u32, Name)>,
    series: Cache<4, MetricKind, (u32, u64)>,
    placements: Option<Cache<4, (), ()>>,
    pattern: String,
}

impl CollectorSink {
    #[inline]
    fn site_of(&mut self, span: &Span<'_>) -> u32 {
        let Origin {
            service,
            instance,
            version,
        } = span.origin;
        let tag = (span.kind as u8, span.database);
        // Only masked names are kept, so a name that is found needs no masking.
        if let Some(&site) = self
            .sites
            .find([service, span.name, instance, version], tag)
        {
            return site;
        }
        let name = mask(span.name);
        let texts = [service, &operation_name(&name), instance, version];
        if let Some(&site) = self.sites.find(texts, tag) {
            return site;
        }
        let [service, instance, version] = [service, instance, version].map(mask);
        let texts = [&service, texts[1], &instance, &version];
        *self.sites.get(texts, tag, || {
            let mut words = lock(&self.vocabulary);
            let [service, name, instance, version] = texts.map(|text| words.name(text));
            let site = Site {
                service: service.0,
                name: name.0,
                instance: instance.0,
                version: version.0,
                kind: span.kind,
                database: span.database || names_a_statement(&name.1),
                operation: words.operations.number(Operation {
                    service: service.1,
                    name: name.1,
                }),
            };
            words.sites.number(site)
        })
    }

    #[inline]
    fn place(&mut self, origin: Origin<'_>, attributes: &[Attribute<'_>]) {
        if let Some(seen) = &mut self.placements {
            let [container, host] = container_and_host(attributes);
            seen.get(
                [origin.service, origin.instance, container, host],
                (),
                || (),
            );
        }
    }

    #[inline]
    fn push(&mut self, record: Record) {
        if self.error.is_none() {
            self.error = self.records.push(record).err();
        }
    }
}

/// Whether a span is named as database clients name theirs: an SQL verb, then a table.
fn names_a_statement(name: &str) -> bool {
    const VERBS: [&str; 4] = ["SELECT", "INSERT", "UPDATE", "DELETE"];
    let (verb, rest) = name.split_once(' ').unwrap_or((name, "/"));
    VERBS.contains(&verb) && !rest.contains('/')
}

impl Sink for CollectorSink {
    fn wants_attributes(&self) -> bool {
        self.placements.is_some()
    }

    fn span(&mut self, span: &Span<'_>) {
        self.place(span.origin, span.attributes);
        let site = self.site_of(span);
        self.push(Record {
            key: span.trace.low,
            trace_high: span.trace.high,
            span: span.id.0,
            parent: span.parent.map_or(0, |parent| parent.0),
            time: span.start.0,
            value: span.duration,
            site,
            class: Record::SPAN,
            failed: span.failed.into(),
        });
    }

    fn log(&mut self, log: &Log<'_>) {
        let message = mask(log.message);
        log_pattern(&message, &mut self.pattern);
        let message = &message[..message.floor_char_boundary(EXAMPLE_BYTES)];
        let texts = [log.origin.service, &self.pattern];
        let (site, example) = self.log_sites.get(texts, log.level as u8, || {
            let mut words = lock(&self.vocabulary);
            let (service, _) = words.name(&mask(log.origin.service));
            let (_, pattern) = words.name(&self.pattern);
            let line = words.lines.number(LogLine {
                level: log.level,
                pattern,
            });
            (
                words.log_sites.number(LogSite { service, line }),
                message.into(),
            )
        });
        if message < &**example {
            *example = message.into();
        }
        let Nanos(time) = log.time;
        let record = Record {
            key: log.trace.map_or(time as u64, |trace| trace.low),
            trace_high: log.trace.map_or(0, |trace| trace.high),
            span: log.span.map_or(0, |span| span.0),
            time,
            site: *site,
            class: if log.trace.is_some() {
                Record::LOG
            } else {
                Record::UNTRACED_LOG
            },
            ..Record::default()
        };
        self.push(record);
    }

    fn sample(&mut self, sample: &Sample<'_>) {
        self.place(sample.origin, sample.attributes);
        let reading = match sample.kind {
            SampleKind::Gauge => MetricKind::Gauge,
            SampleKind::Counter => MetricKind::Counter,
            SampleKind::Delta => MetricKind::Delta,
            SampleKind::Histogram { .. } => return,
        };
        let texts = [
            sample.origin.service,
            sample.metric,
            sample.origin.instance,
            sample.series,
        ];
        let (site, key) = *self.series.get(texts, reading, || {
            let texts = texts.map(mask);
            let mut words = lock(&self.vocabulary);
            let [service, metric, instance, labels] =
                texts.each_ref().map(|text| words.name(text).1);
            let is_total = reading != MetricKind::Gauge;
            let key = SeriesKey {
                service,
                metric,
                instance,
                labels,
                is_total,
            };
            (
                words.series.number((key, reading)),
                stable_hash(texts.join("\n").as_bytes()),
            )
        });
        self.push(Record {
            key,
            time: sample.time.0,
            value: sample.value.to_bits(),
            site,
            class: Record::SAMPLE,
            ..Record::default()
        });
    }
}

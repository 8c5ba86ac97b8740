//! Work on other machines, which see the same files and run the same release.

use std::ops::Range;
use std::sync::Arc;
use std::{fmt, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tracewhy_input::Source;
use tracewhy_summary::shard::{MOST_SHARDS, Shards};
use tracewhy_summary::{Collector, Store};

use crate::inputs::{Files, Skipped};
use crate::{Error, Options};

/// Each worker gets about this many tasks, so that a slow one holds up little.
const TASKS_EACH: u64 = 4;
/// The most bytes of files for one reader, unless one file has more, and for one shard. As records,
/// compressed Parquet is about twice its size, and JSON a tenth.
const READER_BYTES: u64 = 128 << 20;
const SHARD_BYTES: u64 = 128 << 20;

/// Runs tasks through [`crate::cli::work`], with the arguments of the command that made them.
pub trait Workers: fmt::Debug + Send + Sync {
    /// How many tasks can run at once.
    fn count(&self) -> usize;

    /// The first output of each task. The others are parcels, one for each of `shards`, and stay with
    /// the workers under the number that is returned.
    fn map(&self, tasks: Vec<Vec<u8>>, shards: usize) -> io::Result<(Vec<Vec<u8>>, usize)>;

    /// See [`Shards::ask`].
    fn ask(&self, parcels: usize, shards: Range<usize>, request: Vec<u8>) -> io::Result<Vec<u8>>;
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Task {
    /// Files, and the number of shards.
    Read(Vec<Source>, usize),
    Label(String),
    Write(String),
    Try(String),
}

#[derive(Debug)]
struct Shuffled {
    workers: Arc<dyn Workers>,
    parcels: usize,
    shards: usize,
}

impl Shards for Shuffled {
    fn count(&self) -> usize {
        self.shards
    }

    fn ask(&self, shards: Range<usize>, request: Vec<u8>) -> io::Result<Vec<u8>> {
        self.workers.ask(self.parcels, shards, request)
    }
}

fn failed(cause: impl fmt::Display) -> Error {
    Error::environment(format!("the workers failed: {cause}"))
}

pub(crate) fn encoded(value: &impl Serialize) -> Result<Vec<u8>, Error> {
    serde_json::to_vec(value).map_err(failed)
}

pub(crate) fn decoded<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(bytes).map_err(failed)
}

fn map<R: DeserializeOwned>(
    workers: &dyn Workers,
    tasks: impl Iterator<Item = Task>,
    shards: usize,
) -> Result<(Vec<R>, usize), Error> {
    let tasks = tasks.map(|it| encoded(&it)).collect::<Result<_, _>>()?;
    let (outputs, parcels) = workers.map(tasks, shards).map_err(failed)?;
    Ok((
        outputs
            .iter()
            .map(|it| decoded(it))
            .collect::<Result<_, _>>()?,
        parcels,
    ))
}

/// Has each item worked on as a `task`.
pub(crate) fn each<T: Serialize, R: DeserializeOwned>(
    workers: &dyn Workers,
    items: &[T],
    task: fn(String) -> Task,
) -> Result<Vec<R>, Error> {
    let items: Vec<_> = items
        .iter()
        .map(serde_json::to_string)
        .collect::<Result<_, _>>()
        .map_err(failed)?;
    map(workers, items.into_iter().map(task), 0).map(|it| it.0)
}

/// A worker's side of [`each`].
pub(crate) fn one<T: DeserializeOwned, R: Serialize>(
    item: &str,
    work: impl FnOnce(&T) -> Result<R, Error>,
) -> Result<Vec<Vec<u8>>, Error> {
    Ok(vec![encoded(&work(
        &serde_json::from_str(item).map_err(failed)?,
    )?)?])
}

/// Has the workers read the files and shuffle their records by trace id.
pub(crate) fn collect(
    workers: &Arc<dyn Workers>,
    files: &Files,
    options: &Options,
    skipped: &mut Skipped,
) -> Result<Store, Error> {
    let sources = files.distinct(skipped);
    let sizes: Option<Vec<_>> = sources.iter().map(Source::shared_size).collect();
    let sizes = sizes.ok_or_else(|| {
        Error::bad_input(
            format!("{}: workers cannot read a stream", files.name),
            "save it where they can read it",
        )
    })?;
    let (total, count) = (sizes.iter().sum::<u64>(), workers.count().max(1) as u64);
    let share = (total / (TASKS_EACH * count)).min(READER_BYTES);
    let shards = (total.div_ceil(SHARD_BYTES).max(2 * count) as usize).min(MOST_SHARDS);
    let (mut groups, mut held) = (Vec::<Vec<Source>>::new(), 0);
    for (source, size) in sources.iter().zip(sizes) {
        match groups.last_mut().filter(|_| held + size <= share) {
            Some(group) => group.push(source.clone()),
            None => {
                groups.push(vec![source.clone()]);
                held = 0;
            }
        }
        held += size;
    }
    let (parts, parcels) = map(
        &**workers,
        groups.into_iter().map(|it| Task::Read(it, shards)),
        shards,
    )?;
    skipped.add(
        tracewhy_telemetry::join_parts(&sources, &options.for_ingest(), parts)
            .map_err(Error::reading)?,
    );
    Store::of_shards(Box::new(Shuffled {
        workers: workers.clone(),
        parcels,
        shards,
    }))
    .map_err(failed)
}

/// A worker's side of [`collect`].
pub(crate) fn read(
    sources: &[Source],
    shards: usize,
    options: &Options,
) -> Result<Vec<Vec<u8>>, Error> {
    let collector = Collector::new(options.memory);
    let (sinks, part) =
        tracewhy_telemetry::read_part(sources, &options.for_ingest(), || collector.sink())
            .map_err(Error::reading)?;
    let mut outputs = collector.parcels(sinks, shards).map_err(Error::spill)?;
    outputs.insert(0, encoded(&part)?);
    Ok(outputs)
}

//! Inspect's `.eval` files: a zip archive of the header and the samples, in deflate or zstd.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use rayon::iter::{ParallelBridge, ParallelIterator};
use serde_json::Value;
use tracewhy_input::content::{ARCHIVE, MAX_DOCUMENT};
use tracewhy_input::inflate::Ratio;
use tracewhy_input::json::check_values;
use tracewhy_input::{Cause, Damage, Place, ReadError};
use tracewhy_telemetry::Tally;
use zip::ZipArchive;
use zip::read::{ZipFile, read_zipfile_from_stream};

use super::inspect::Log;
use crate::context::Context;
use crate::error::RunError;
use crate::record;

/// Written first. The full header is only written when the eval ends.
const START: &str = "_journal/start.json";
const HEADER: &str = "header.json";
/// Each sample's score over its epochs.
const REDUCTIONS: &str = "reductions.json";
const SAMPLES: &str = "samples/";

struct Entry {
    name: String,
    place: Place,
    /// Once decompressed, as the archive states it.
    size: u64,
    bytes: Result<Vec<u8>, Damage>,
}

impl Entry {
    /// Only a header, the reductions or a sample is decompressed.
    fn new(mut file: ZipFile<'_, impl Read>) -> Self {
        let name = String::from_utf8_lossy(file.name_raw()).into_owned();
        let place = Place::Byte(file.header_start());
        let mut bytes = Vec::new();
        let is_wanted = [START, HEADER, REDUCTIONS].contains(&&*name) || name.starts_with(SAMPLES);
        let read = match file.size() {
            _ if !is_wanted => Ok(()),
            size if size > MAX_DOCUMENT as u64 => Err(Cause::TooLarge {
                what: "the sample",
                limit: MAX_DOCUMENT,
            }
            .to_string()),
            size => io::copy(&mut file.by_ref().take(size + 1), &mut bytes)
                .map_err(|e| e.to_string())
                .and_then(|_| check_values(&bytes).map_err(|it| it.to_string())),
        };
        Self {
            name,
            place,
            size: file.size(),
            bytes: read.map(|()| bytes),
        }
    }

    fn json(&self) -> Result<Value, Damage> {
        let mut json = Value::Null;
        let bytes = self.bytes.as_ref().map_err(Clone::clone)?;
        record::each(bytes, |record| json = record.whole()).map_err(|error| error.to_string())?;
        Ok(json)
    }
}

fn open(path: &Path) -> Result<BufReader<File>, Cause> {
    File::open(path).map(BufReader::new).map_err(Cause::Open)
}

/// The entries in the order of writing, for an archive that has lost its directory.
fn streamed(mut file: impl Read + Send) -> impl Iterator<Item = Entry> + Send {
    std::iter::from_fn(move || {
        read_zipfile_from_stream(&mut file)
            .ok()
            .flatten()
            .map(Entry::new)
    })
    .take_while(|entry| entry.bytes.is_ok())
}

pub(crate) fn is_log(path: &Path) -> bool {
    let is_header = |name: &str| name == START || name == HEADER;
    match open(path).map(ZipArchive::new) {
        Ok(Ok(archive)) => [START, HEADER]
            .iter()
            .any(|name| archive.index_for_name(name).is_some()),
        _ => open(path).is_ok_and(|file| {
            streamed(file)
                .next()
                .is_some_and(|first| is_header(&first.name))
        }),
    }
}

/// The header, or as much of it as was written when the eval began.
pub(crate) fn header(path: &Path) -> Option<Value> {
    let entry = match ZipArchive::new(open(path).ok()?) {
        Ok(mut archive) => {
            ([HEADER, START].iter()).find_map(|name| archive.by_name(name).ok().map(Entry::new))
        }
        Err(_) => streamed(open(path).ok()?).next(),
    };
    entry?.json().ok()
}

pub(crate) fn read(path: &Path, context: &Context<'_>, source: u32) -> Result<Tally, ReadError> {
    let Ok(mut archive) = ZipArchive::new(open(path)?) else {
        let cut = Cause::CutOff("its zip directory is missing".into());
        let (ratio, mut plain) = (Ratio::of_file(path), 0);
        let mut entries = streamed(open(path)?).take_while(|entry| {
            plain += entry.size;
            ratio.check(plain).is_ok()
        });
        let mut tally = Tally::default();
        if let Some(Ok(header)) = entries
            .next()
            .filter(|first| first.name == START)
            .map(|first| first.json())
        {
            tally = samples(&Log::new(&header), entries, context, source)?;
        }
        ratio.check(plain)?;
        tally.stop = Some(cut.into());
        return Ok(tally);
    };
    // No entry is read past the size that it states.
    let sizes =
        (0..archive.len()).filter_map(|index| Some(archive.by_index_raw(index).ok()?.size()));
    Ratio::of_file(path).check(sizes.fold(0, u64::saturating_add))?;
    let header = [HEADER, START]
        .iter()
        .find_map(|name| archive.by_name(name).ok().map(Entry::new));
    let header = header.ok_or(Cause::UnknownFormat(ARCHIVE))?;
    let corrupt = |entry: &Entry, why| Cause::Corrupt(format!("{}: {why}", entry.name));
    let mut header = header.json().map_err(|why| corrupt(&header, why))?;
    if let (Ok(entry), Some(header)) = (
        archive.by_name(REDUCTIONS).map(Entry::new),
        header.as_object_mut(),
    ) {
        // `json` takes a list for the messages of a run.
        let mut list = entry.json().map_err(|why| corrupt(&entry, why))?;
        header.insert("reductions".into(), list["messages"].take());
    }
    let log = Log::new(&header);
    let entries = (0..archive.len()).map(|index| match archive.by_index(index) {
        Ok(file) => Entry::new(file),
        Err(error) => Entry {
            name: format!("{SAMPLES}(entry {})", index + 1),
            place: Place::Byte(0),
            size: 0,
            bytes: Err(error.to_string()),
        },
    });
    let mut tally = samples(&log, entries, context, source)?;
    tally.stop = log.why_unfinished().map(|why| Cause::CutOff(why).into());
    Ok(tally)
}

fn samples(
    log: &Log,
    entries: impl Iterator<Item = Entry> + Send,
    context: &Context<'_>,
    source: u32,
) -> Result<Tally, RunError> {
    let entries =
        entries.filter(|entry| entry.name.starts_with(SAMPLES) && !entry.name.ends_with('/'));
    let tallies = entries.par_bridge().map(|entry| {
        if entry.name.ends_with("/sample.json") {
            return Err(RunError::ChunkedSamples);
        }
        let mut tally = Tally::default();
        match entry
            .json()
            .and_then(|sample| Ok((log.read(&sample, context)?, sample)))
        {
            Ok((draft, sample)) => {
                context.emit(source, draft, &sample, false);
                tally.runs += 1;
            }
            Err(why) => tally
                .damaged
                .add(entry.place, || format!("{}: {why}", entry.name)),
        }
        Ok(tally)
    });
    tallies.try_reduce(Tally::default, |a, b| Ok(a.merge(b)))
}

//! Tells the runs of an agent from the telemetry of services, by the start of each file.

use std::io::Read;
use std::ops::ControlFlow;

use memchr::memmem;
use rayon::prelude::*;

use super::formats::{harbor, inspect_zip};
use super::long_format;
use super::pieces::{self, Pieces};
use super::record::{self, Kind, Record};
use super::roles::{Roles, plain_name};
use super::spans::langfuse;
use super::value::Json;
use crate::error::{Cause, Error, Fault};
use crate::format::{self, Content, Stream};
use crate::source::Found;
use crate::table::reader::{Layout, Reader};
use crate::{Source, json, table};

/// Of a larger folder, this many files are looked at, evenly spread.
const MAX_FILES: usize = 256;
/// How much of all files together is searched for an agent's spans, and the least of each.
const SEARCHED_BYTES: u64 = 16 << 20;
const SEARCHED_OF_EACH: u64 = 256 << 10;
/// How many records of a file may come before the first of a run.
const FIRST_RECORDS: usize = 32;

/// Attributes that only the spans of a model, a tool or an agent have.
const AGENT_ATTRIBUTES: &[&str] = &[
    "gen_ai.operation.name",
    "gen_ai.request.model",
    "gen_ai.system",
    "gen_ai.tool.name",
    "gen_ai.usage.",
    "openinference",
    "llm.model_name",
    "llm.input_messages",
    "traceloop.span.kind",
    "ai.operationId",
];
/// A table with one of these in a column's name is about services, even if it has a `success`.
const SERVICE_WORDS: &[&str] = &["span", "service", "metric", "pod", "severity", "parent"];
/// A run may quote telemetry, but only after one of these.
const RUN_KEYS: &[&str] = &[
    "\"messages\":",
    "\"role\":",
    "\"task_id\":",
    "\"steps\":",
    "\"eval\":",
    "\"observations\":",
];

/// Whether `sources` hold the runs of an agent, rather than the telemetry of services.
///
/// Only the start of each file is looked at. A damaged file is left for its reader to report.
pub fn holds_runs(sources: &[Source]) -> Result<bool, Error> {
    let mut files: Vec<_> = sources
        .iter()
        .filter(|source| source.found != Found::Unrelated)
        .collect();
    files.sort_by_key(|source| &source.shown);
    let step = files.len().div_ceil(MAX_FILES).max(1);
    let limit = (SEARCHED_BYTES / files.len().max(1) as u64).max(SEARCHED_OF_EACH);
    let found =
        files
            .par_iter()
            .step_by(step)
            .find_map_first(|source| match is_runs(source, limit) {
                Err(
                    fault @ Fault {
                        cause: Cause::Open(_),
                        ..
                    },
                ) => Some(Err(Error::new(source.shown.display(), fault))),
                Ok(true) => Some(Ok(true)),
                Ok(false) | Err(_) => None,
            });
    found.unwrap_or(Ok(false))
}

pub(super) fn is_otlp_or_jaeger(head: &[u8]) -> bool {
    let first = |keys: &[&str], text| {
        keys.iter()
            .filter_map(|key| memmem::find(text, key.as_bytes()))
            .min()
    };
    first(json::SIGNATURES, head).is_some_and(|at| first(RUN_KEYS, &head[..at]).is_none())
}

fn mentions_agent(text: &[u8]) -> bool {
    AGENT_ATTRIBUTES
        .iter()
        .any(|name| memmem::find(text, name.as_bytes()).is_some())
}

fn is_runs(source: &Source, limit: u64) -> Result<bool, Fault> {
    let roles = Roles::default();
    let is_run = |record: &Record<'_>| match Kind::of(record, &roles) {
        _ if harbor::is_result(&record.head) => true,
        Kind::Span => {
            mentions_agent(record.head.to_string().as_bytes())
                || langfuse::is_observation(&record.head)
        }
        Kind::Outcome => {
            let names = Vec::from_iter(record.head.entries().map(|(key, _)| plain_name(key)));
            // Beside a `score`, a `metric` is that of an eval.
            let is_scored = names.iter().any(|name| name == "score");
            let mut names =
                (names.iter()).filter(|name| !(is_scored && long_format::is_name_column(name)));
            source.found == Found::Named
                && !names.any(|name| SERVICE_WORDS.iter().any(|word| name.contains(word)))
        }
        Kind::List | Kind::Foreign => false,
        _ => true,
    };
    let mut found = false;
    match format::open(source, Some(Default::default()))? {
        Content::Zip(file) if !table::is_workbook(file.path()) => {
            found = inspect_zip::is_log(file.path())
        }
        Content::Parquet(file) => {
            let columns = table::objects::parquet_columns(file.path())?;
            let nulls = columns.iter().map(|name| (name, serde_json::Value::Null));
            found = mentions_agent(columns.join(" ").as_bytes())
                || is_run(&serde_json::Value::from_iter(nulls).into())
                || columns.iter().any(|name| name == "messages");
        }
        Content::Protobuf(bytes, _) => found = has_agent_spans(bytes, limit)?,
        Content::Text(text) if is_otlp_or_jaeger(&text.head) => {
            let is_metrics = memmem::find(&text.head, b"\"dataPoints\"").is_some();
            found = !is_metrics && has_agent_spans(text, limit)?;
        }
        Content::Text(text) if pieces::is_json(&text.head) => {
            let mut pieces = Pieces::new(text, limit);
            let mut left = FIRST_RECORDS;
            while !found
                && left > 0
                && let Some(piece) = pieces.next()?
            {
                for text in piece.texts().into_iter().take(left) {
                    // A damaged record says nothing either way.
                    let _ = record::each(text.bytes, |record| {
                        let items = record.bulk.iter().flat_map(|bulk| &bulk.items);
                        found |= is_run(&record);
                        for item in items.take(if found { 0 } else { FIRST_RECORDS }) {
                            let _ = record::each(item.get().as_bytes(), |item| {
                                found = found || is_run(&item)
                            });
                        }
                    });
                    left -= 1;
                }
            }
        }
        sheet => roles.in_table(|wanted| {
            let (layout, mut left) = (&mut Layout::default(), FIRST_RECORDS);
            Reader::new(sheet, wanted, layout)?.records(wanted, layout, &mut |_, row| {
                found = row.is_ok_and(|row| is_run(&row.into()));
                left -= 1;
                match found || left == 0 {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                }
            })
        })?,
    }
    Ok(found)
}

fn has_agent_spans(bytes: Stream, limit: u64) -> Result<bool, Fault> {
    search(bytes, limit, mentions_agent)
}

/// Hands on the first `limit` bytes in blocks that overlap, until `is_found` holds for one.
pub(super) fn search(
    bytes: Stream,
    limit: u64,
    mut is_found: impl FnMut(&[u8]) -> bool,
) -> Result<bool, Fault> {
    /// More than the length of any name that is searched for.
    const OVERLAP: usize = 64;
    let mut reader = bytes.into_reader().take(limit);
    let mut block = Vec::new();
    while (reader.by_ref().take(format::BLOCK as u64)).read_to_end(&mut block)? > 0 {
        if is_found(&block) {
            return Ok(true);
        }
        block.drain(..block.len().saturating_sub(OVERLAP));
    }
    Ok(false)
}

//! Tells the runs of an agent from the telemetry of services, by the start of each file.

use std::io::Read;
use std::ops::ControlFlow;

use memchr::memmem;
use rayon::prelude::*;
use tracewhy_input::content::{self, Content, Stream};
use tracewhy_input::json::{Framer, is_json};
use tracewhy_input::table::reader::{Layout, Reader};
use tracewhy_input::{Cause, Error, Found, ReadError, Source, table};

use crate::formats::{Format, harbor, inspect_zip};
use crate::record::{self, Record};
use crate::roles::Roles;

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
                    error @ ReadError {
                        cause: Cause::Open(_),
                        ..
                    },
                ) => Some(Err(Error::new(source.shown.display(), error))),
                Ok(true) => Some(Ok(true)),
                Ok(false) | Err(_) => None,
            });
    found.unwrap_or(Ok(false))
}

/// Whether it is in a format of telemetry, in which an agent's runs can only be spans.
pub(crate) fn is_telemetry(content: &Content) -> bool {
    let Content::Text(Stream { head, .. }) = content else {
        return matches!(content, Content::Protobuf(..));
    };
    let is_quoted = |at| {
        RUN_KEYS
            .iter()
            .any(|key| memmem::find(&head[..at], key.as_bytes()).is_some())
    };
    is_json(head) && tracewhy_telemetry::json_signature(head).is_some_and(|at| !is_quoted(at))
}

pub(crate) fn mentions_agent(text: &[u8]) -> bool {
    AGENT_ATTRIBUTES
        .iter()
        .any(|name| memmem::find(text, name.as_bytes()).is_some())
}

fn is_runs(source: &Source, limit: u64) -> Result<bool, ReadError> {
    let roles = Roles::default();
    let is_run = |record: &Record<'_>| {
        let shows_agent = |format: &Format| (format.shows_agent)(record, source);
        harbor::is_result(&record.head) || Format::of(record, &roles).is_some_and(shows_agent)
    };
    let mut found = false;
    let content = content::open(source, Some(Default::default()))?;
    let is_telemetry = is_telemetry(&content);
    match content {
        Content::Zip(file) if !table::is_workbook(file.path()) => {
            found = inspect_zip::is_log(file.path())
        }
        Content::Parquet(file) => {
            let columns = table::parquet_columns(file.path())?;
            let nulls = columns.iter().map(|name| (name, serde_json::Value::Null));
            found = mentions_agent(columns.join(" ").as_bytes())
                || is_run(&serde_json::Value::from_iter(nulls).into())
                || columns.iter().any(|name| name == "messages");
        }
        Content::Protobuf(bytes, _) => found = has_agent_spans(bytes, limit)?,
        Content::Text(text) if is_telemetry => {
            let is_metrics = memmem::find(&text.head, b"\"dataPoints\"").is_some();
            found = !is_metrics && has_agent_spans(text, limit)?;
        }
        Content::Text(text) if is_json(&text.head) => {
            let (mut framer, mut left) = (Framer::new(text, limit), FIRST_RECORDS);
            let has_run = |record: Record<'_>| {
                let mut items = record
                    .bulk
                    .iter()
                    .flat_map(|bulk| &bulk.items)
                    .take(FIRST_RECORDS);
                is_run(&record)
                    || items.any(|item| {
                        let mut is_found = false;
                        record::each(item.get().as_bytes(), |item| is_found |= is_run(&item))
                            .is_ok()
                            && is_found
                    })
            };
            while !found
                && left > 0
                && let Some(batch) = framer.next_batch()?
            {
                batch.parse(|frame| {
                    if found || left == 0 {
                        return Ok(());
                    }
                    left -= 1;
                    record::each(frame.bytes, |record| found |= has_run(record))
                });
            }
        }
        table => roles.in_table(|wanted| {
            let (layout, mut left) = (&mut Layout::default(), FIRST_RECORDS);
            Reader::new(table, wanted, layout)?.records(wanted, layout, &mut |_, row| {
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

fn has_agent_spans(bytes: Stream, limit: u64) -> Result<bool, ReadError> {
    search(bytes, limit, mentions_agent)
}

/// Hands on the first `limit` bytes in blocks that overlap, until `is_found` holds for one.
pub(crate) fn search(
    bytes: Stream,
    limit: u64,
    mut is_found: impl FnMut(&[u8]) -> bool,
) -> Result<bool, ReadError> {
    /// More than the length of any name that is searched for.
    const OVERLAP: usize = 64;
    let mut reader = bytes.into_reader().take(limit);
    let mut block = Vec::new();
    while (reader.by_ref().take(content::BLOCK as u64)).read_to_end(&mut block)? > 0 {
        if is_found(&block) {
            return Ok(true);
        }
        block.drain(..block.len().saturating_sub(OVERLAP));
    }
    Ok(false)
}

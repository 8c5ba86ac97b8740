//! Decides whether an export request may be stored, by reading it as every command later will.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use tracewhy_input::Place;
use tracewhy_input::json::{JsonError, standardised};
use tracewhy_input::protobuf::FIELD_1;
use tracewhy_input::recording::{Encoding, Signal};

use crate::bulk;
use crate::context::Nowhere;
use crate::formats::json;
use crate::formats::otlp::{self, protobuf};
use crate::tally::{Out, Tally};

/// A resource with nothing in it, which changes no request's meaning.
const EMPTY_RESOURCE: &[u8] = &[FIELD_1, 0];

/// A request that readers accept.
#[derive(Debug)]
pub struct Admitted {
    /// The request as a data file holds it, before compression.
    pub stored: Vec<u8>,
    /// Its sound records. With none, there is nothing to store.
    pub records: u64,
    /// How many records readers will skip as damaged, and what is wrong with the first.
    pub damaged: Option<(u64, String)>,
}

/// Why a request must not be stored.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    /// It cannot be read, or has no sound record.
    #[error("{0}")]
    Malformed(String),
    /// Decoding it would take too much memory.
    #[error("the request has too many records or attributes; send smaller batches")]
    TooManyParts,
}

/// Checks the decompressed `body` of a request that was sent as `signal`.
pub fn admit(signal: Signal, encoding: Encoding, body: &[u8]) -> Result<Admitted, Rejection> {
    if bulk::is_excessive(encoding, body) {
        return Err(Rejection::TooManyParts);
    }
    let read = match encoding {
        Encoding::Protobuf => read_protobuf(body),
        Encoding::Json => read_json(signal, body).or_else(|cause| {
            // JavaScript writes half a surrogate pair when a limit on length cuts a string there.
            let repaired = str::from_utf8(body).ok().and_then(standardised);
            read_json(signal, repaired.ok_or(cause)?.as_bytes())
        }),
    };
    let (stored, tally) = read.map_err(Rejection::Malformed)?;
    let count = |signal| match signal {
        Signal::Traces => tally.spans,
        Signal::Metrics => tally.samples,
        Signal::Logs => tally.logs,
    };
    let mut others = Signal::ALL.into_iter().filter(|&other| other != signal);
    if let Some(other) = others.find(|&other| count(other) > 0) {
        return Err(Rejection::Malformed(misdirected(other, signal)));
    }
    let damaged = tally.damaged.first.clone();
    match (count(signal), damaged) {
        (0, Some((_, first))) => Err(Rejection::Malformed(format!("no record is sound; {first}"))),
        (records, damaged) => Ok(Admitted {
            stored,
            records,
            damaged: damaged.map(|(_, first)| (tally.damaged.count, first)),
        }),
    }
}

fn misdirected(found: Signal, sent_as: Signal) -> String {
    let (found, sent_as) = (found.name(), sent_as.name());
    format!("the request holds {found}, but was sent as {sent_as}")
}

fn read_protobuf(body: &[u8]) -> Result<(Vec<u8>, Tally), String> {
    // Readers tell protobuf from JSON and zstd by its first byte, which may be an unknown field's.
    let lead = match body.first() {
        Some(&FIELD_1) => &[],
        _ => EMPTY_RESOURCE,
    };
    let length = u32::try_from(lead.len() + body.len()).map_err(|error| error.to_string())?;
    let stored = [&length.to_be_bytes(), lead, body].concat();
    let request = &stored[size_of_val(&length)..];
    let tally = tally(|out| protobuf::read_request(request, Place::Byte(0), out))?;
    Ok((stored, tally))
}

/// Keeps only the signal's own key, since readers give a meaning to others that OTLP ignores.
fn read_json(signal: Signal, body: &[u8]) -> Result<(Vec<u8>, Tally), String> {
    let top: BTreeMap<String, &RawValue> =
        serde_json::from_slice(body).map_err(|error| JsonError::Syntax(error).to_string())?;
    let list = |signal| keys(signal).into_iter().find_map(|key| top.get(key));
    let Some(resources) = list(signal) else {
        return match Signal::ALL.into_iter().find(|&other| list(other).is_some()) {
            Some(other) => Err(misdirected(other, signal)),
            None => Ok(Default::default()),
        };
    };
    let [key, _] = keys(signal);
    let items: Result<Option<Vec<&RawValue>>, _> = serde_json::from_str(resources.get());
    if !items.is_ok_and(|items| items.iter().flatten().all(|it| it.get().starts_with('{'))) {
        return Err(format!("`{key}` is not a list of objects"));
    }
    let mut line = format!("{{\"{key}\":{}}}", resources.get()).into_bytes();
    // No string holds a bare line break, so these are all between values.
    line.retain(|byte| !matches!(byte, b'\n' | b'\r'));
    let tally = tally(|out| {
        json::read_with(&[otlp::json::read], &line, Place::Line(1), out)
            .map_err(|error| error.to_string())
    })?;
    line.push(b'\n');
    Ok((line, tally))
}

fn keys(signal: Signal) -> [&'static str; 2] {
    match signal {
        Signal::Traces => ["resourceSpans", "resource_spans"],
        Signal::Metrics => ["resourceMetrics", "resource_metrics"],
        Signal::Logs => ["resourceLogs", "resource_logs"],
    }
}

fn tally(read: impl FnOnce(&mut Out<'_>) -> Result<(), String>) -> Result<Tally, String> {
    let mut sink = Nowhere;
    let mut out = Out::new(&mut sink, false);
    read(&mut out).map(|()| out.tally)
}

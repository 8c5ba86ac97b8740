//! OTLP as protobuf: a bare export request, or the collector's file of length-prefixed requests.

use std::io::{BufRead, BufReader, Read};

use opentelemetry_proto::tonic::logs::v1::LogsData;
use opentelemetry_proto::tonic::metrics::v1::MetricsData;
use opentelemetry_proto::tonic::trace::v1::TracesData;
use prost::Message;

use super::{borrow, emit};
use crate::error::{Cause, Fault, Place};
use crate::format::{BLOCK, MAX_DOCUMENT, MAX_VALUES, Stream, ZSTD};
use crate::recording::{Encoding, bulk};
use crate::tally::{Damage, Out, Tally};
use crate::work::Context;
use crate::{inflate, json};

/// The tags of fields 1 and 2 when they hold messages. A request is a repeated field 1.
pub(crate) const FIELD_1: u8 = 0x0a;
const FIELD_2: u8 = 0x12;
/// Every attribute has a field 2, so one shows this early. No text has that byte, which tells a
/// request from text that starts with a line feed.
const FIELD_2_WITHIN: usize = 512;
const MAX_VARINT_BYTES: usize = 10;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Framing {
    /// One request or several joined, read one resource at a time.
    Bare,
    /// Each request follows its length as four big-endian bytes, and may be zstd data or JSON.
    Prefixed,
}

pub(crate) fn framing(head: &[u8]) -> Option<Framing> {
    let is_request = |bytes: &[u8]| {
        bytes.first() == Some(&FIELD_1) && bytes.iter().take(FIELD_2_WITHIN).any(|&b| b == FIELD_2)
    };
    match head {
        _ if is_request(head) => Some(Framing::Bare),
        [0..FIELD_1, _, _, _, rest @ ..]
            if is_request(rest) || rest.starts_with(ZSTD) || rest.starts_with(b"{\"resource") =>
        {
            Some(Framing::Prefixed)
        }
        _ => None,
    }
}

pub(crate) fn read(bytes: Stream, framing: Framing, context: &Context<'_>) -> Result<Tally, Fault> {
    let (tally, cut) = read_up_to_cut(bytes, framing, context)?;
    cut.map_or(Ok(tally), Err)
}

/// Reads the whole requests, and says where the file is cut off if it is.
pub(crate) fn read_up_to_cut(
    bytes: Stream,
    framing: Framing,
    context: &Context<'_>,
) -> Result<(Tally, Option<Fault>), Fault> {
    let mut requests = Requests {
        reader: BufReader::new(bytes.into_reader()),
        framing,
        offset: 0,
        cut: None,
    };
    let tally = context.run(
        || requests.next_block(),
        |block, out| {
            for (place, request) in block {
                let request = inflated(request).map_err(|fault| fault.cause.at(place))?;
                check_values(&request).map_err(|cause| cause.at(place))?;
                if let Err(damage) = read_request(&request, place, out) {
                    out.tally.damaged.add(place, || damage);
                }
            }
            Ok(())
        },
    )?;
    Ok((tally, requests.cut))
}

type Block = Vec<(Place, Vec<u8>)>;

struct Requests<R> {
    reader: R,
    framing: Framing,
    offset: u64,
    cut: Option<Fault>,
}

impl<R: BufRead> Requests<R> {
    fn next_block(&mut self) -> Result<Option<Block>, Fault> {
        let mut block = Vec::new();
        let end = self.offset + BLOCK as u64;
        while self.cut.is_none() && self.offset < end && !self.reader.fill_buf()?.is_empty() {
            let place = Place::Byte(self.offset);
            match self.next_request().map_err(|fault| fault.cause) {
                Ok(request) => block.push((place, request)),
                Err(cut @ Cause::CutOff(_)) => self.cut = Some(cut.at(place)),
                Err(cause) => return Err(cause.at(place)),
            }
        }
        Ok((!block.is_empty()).then_some(block))
    }

    fn next_request(&mut self) -> Result<Vec<u8>, Fault> {
        let mut request = Vec::new();
        let length = match self.framing {
            Framing::Prefixed => {
                self.append(size_of::<u32>(), &mut request)?;
                request
                    .drain(..)
                    .fold(0, |length, byte| length << 8 | usize::from(byte))
            }
            Framing::Bare => {
                self.append(2, &mut request)?;
                while request.last().is_some_and(|&b| b >= 0x80)
                    && request.len() <= MAX_VARINT_BYTES
                {
                    self.append(1, &mut request)?;
                }
                let length = prost::decode_length_delimiter(&request[1..]).ok();
                length.filter(|_| request[0] == FIELD_1).ok_or_else(|| {
                    Cause::Corrupt("these bytes are not part of an OTLP request".into())
                })?
            }
        };
        if length > MAX_DOCUMENT {
            return Err(too_large());
        }
        self.append(length, &mut request)?;
        Ok(request)
    }

    fn append(&mut self, length: usize, bytes: &mut Vec<u8>) -> Result<(), Fault> {
        let found = self
            .reader
            .by_ref()
            .take(length as u64)
            .read_to_end(bytes)?;
        self.offset += found as u64;
        if found < length {
            return Err(Cause::CutOff("its last protobuf message ends early".into()).into());
        }
        Ok(())
    }
}

fn too_large() -> Fault {
    Cause::TooLarge {
        what: "a protobuf message",
        limit: MAX_DOCUMENT,
    }
    .into()
}

/// The collector compresses each request on its own.
fn inflated(request: Vec<u8>) -> Result<Vec<u8>, Fault> {
    if !request.starts_with(ZSTD) {
        return Ok(request);
    }
    let mut plain = Vec::new();
    inflate::zstd(&*request)?
        .take(MAX_DOCUMENT as u64 + 1)
        .read_to_end(&mut plain)?;
    if plain.len() > MAX_DOCUMENT {
        Err(too_large())
    } else {
        Ok(plain)
    }
}

/// Refuses a request that would take many times its size in memory.
fn check_values(request: &[u8]) -> Result<(), Cause> {
    if request.starts_with(b"{") {
        json::frame::check_values(request)
    } else if bulk::outweighs(Encoding::Protobuf, request, MAX_VALUES) {
        Err(Cause::TooManyValues("a protobuf message"))
    } else {
        Ok(())
    }
}

/// A request does not name its signal. The signals' records disagree on their fields' wire types,
/// so a wrong guess fails to decode, or else finds no span with a time and no metric with data.
pub(crate) fn read_request(request: &[u8], place: Place, out: &mut Out<'_>) -> Result<(), Damage> {
    if request.starts_with(b"{") {
        return json::read_text(request, place, out).map_err(|flaw| flaw.to_string());
    }
    let traces = TracesData::decode(request);
    if let Ok(data) = &traces {
        let scopes = data
            .resource_spans
            .iter()
            .flat_map(|group| &group.scope_spans);
        if scopes
            .flat_map(|scope| &scope.spans)
            .any(|span| span.start_time_unix_nano != 0)
        {
            emit(&borrow::traces(data), place, out);
            return Ok(());
        }
    }
    if let Ok(data) = MetricsData::decode(request) {
        let scopes = data
            .resource_metrics
            .iter()
            .flat_map(|group| &group.scope_metrics);
        if scopes
            .flat_map(|scope| &scope.metrics)
            .any(|metric| metric.data.is_some())
        {
            emit(&borrow::metrics(&data), place, out);
            return Ok(());
        }
    }
    match (LogsData::decode(request), traces) {
        (Ok(data), _) => emit(&borrow::logs(&data), place, out),
        (_, Ok(data)) => emit(&borrow::traces(&data), place, out),
        _ => return Err("the message is not OTLP traces, metrics or logs".into()),
    }
    Ok(())
}

//! Cuts a stream of protobuf into messages: a bare export request, or the OpenTelemetry
//! Collector's file of length-prefixed requests.

use std::io::{BufRead, BufReader, Read};

use crate::content::{BLOCK, MAX_DOCUMENT, Stream, ZSTD};
use crate::{Cause, Place, ReadError, inflate};

/// The tags of fields 1 and 2 when they hold messages. A request is a repeated field 1.
pub const FIELD_1: u8 = 0x0a;
const FIELD_2: u8 = 0x12;
/// Every attribute has a field 2, so one shows this early. No text has that byte, which tells a
/// request from text that starts with a line feed.
const FIELD_2_WITHIN: usize = 512;
const MAX_VARINT_BYTES: usize = 10;

/// How messages follow each other.
#[derive(Debug, Clone, Copy)]
pub enum Framing {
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

/// Messages with their places, which a thread can decode by itself.
pub type Block = Vec<(Place, Vec<u8>)>;

/// The whole messages of a stream.
pub struct Messages {
    reader: BufReader<Box<dyn Read + Send>>,
    framing: Framing,
    offset: u64,
    /// Where the stream ends within a message, if it does.
    pub cut: Option<ReadError>,
}

impl Messages {
    /// Starts at the first message.
    pub fn new(bytes: Stream, framing: Framing) -> Self {
        let reader = BufReader::new(Box::new(bytes.into_reader()) as _);
        Self {
            reader,
            framing,
            offset: 0,
            cut: None,
        }
    }

    /// None after the last whole message.
    pub fn next_block(&mut self) -> Result<Option<Block>, ReadError> {
        let mut block = Vec::new();
        let end = self.offset + BLOCK as u64;
        while self.cut.is_none() && self.offset < end && !self.reader.fill_buf()?.is_empty() {
            let place = Place::Byte(self.offset);
            match self.next_request().map_err(|error| error.cause) {
                Ok(request) => block.push((place, request)),
                Err(cut @ Cause::CutOff(_)) => self.cut = Some(cut.at(place)),
                Err(cause) => return Err(cause.at(place)),
            }
        }
        Ok((!block.is_empty()).then_some(block))
    }

    fn next_request(&mut self) -> Result<Vec<u8>, ReadError> {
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

    fn append(&mut self, length: usize, bytes: &mut Vec<u8>) -> Result<(), ReadError> {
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

fn too_large() -> ReadError {
    Cause::TooLarge {
        what: "a protobuf message",
        limit: MAX_DOCUMENT,
    }
    .into()
}

/// The collector compresses each request on its own.
pub fn inflated(request: Vec<u8>) -> Result<Vec<u8>, ReadError> {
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

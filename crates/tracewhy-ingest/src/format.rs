//! Recognises a file's compression and format from its first bytes.

use std::fs::File;
use std::io::{Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::error::{Cause, Fault};
use crate::source::{Source, spool};
use crate::tally::Tally;
use crate::work::Context;
use crate::{json, otlp, table};

/// The most that is held in memory as one JSON line, JSON document or protobuf message.
pub(crate) const MAX_DOCUMENT: usize = 512 << 20;
/// Text handed to a thread at a time: enough to hide the hand-over, and small enough to stay in cache.
pub(crate) const BLOCK: usize = 256 << 10;
/// How much is looked at to tell formats apart.
const HEAD: usize = 64 << 10;

const GZIP: &[u8] = b"\x1f\x8b";
pub(crate) const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
/// Parallel zstd starts its files with a skippable frame.
const ZSTD_SKIPPABLE: &[u8] = b"\x50\x2a\x4d\x18";
const PARQUET: &[u8] = b"PAR1";

/// Formats that people try, by the offset and bytes of their signature.
const UNSUPPORTED: &[(usize, &[u8], &str)] = &[
    (
        0,
        b"PK\x03\x04",
        "a zip archive or a workbook; unpack it, or save it as CSV",
    ),
    (257, b"ustar", "a tar archive; unpack it"),
    (0, b"\xfd7zXZ", "xz data; decompress it"),
    (0, b"BZh", "bzip2 data; decompress it"),
    (0, GZIP, "data that is compressed twice"),
    (0, ZSTD, "data that is compressed twice"),
    (
        0,
        b"version https://git-lfs",
        "a Git LFS pointer; fetch the file with `git lfs pull`",
    ),
];

/// Bytes whose start can be looked at before they are read.
pub(crate) struct Stream {
    pub(crate) head: Vec<u8>,
    rest: Box<dyn Read + Send>,
}

impl Stream {
    fn new(mut reader: impl Read + Send + 'static) -> Result<Self, Fault> {
        let mut head = Vec::with_capacity(HEAD);
        reader.by_ref().take(HEAD as u64).read_to_end(&mut head)?;
        Ok(Self {
            head,
            rest: Box::new(reader),
        })
    }

    /// Whether `head` is all there is.
    pub(crate) fn is_short(&self) -> bool {
        self.head.len() < HEAD
    }

    pub(crate) fn into_reader(self) -> impl Read + Send + 'static {
        Cursor::new(self.head).chain(self.rest)
    }
}

/// Reads one file in whichever format it has.
pub(crate) fn read(source: &Source, context: &Context<'_>) -> Result<Tally, Fault> {
    let name = source.lower_name();
    let raw = Stream::new(File::open(source.path()).map_err(Cause::Open)?)?;
    if raw.head.starts_with(PARQUET) {
        return table::parquet::read(source.path(), &name, context);
    }
    let (plain, if_blank) = if raw.head.starts_with(GZIP) {
        (
            Stream::new(MultiGzDecoder::new(raw.into_reader()))?,
            Cause::EmptyInside,
        )
    } else if raw.head.starts_with(ZSTD) || raw.head.starts_with(ZSTD_SKIPPABLE) {
        (
            Stream::new(zstd::Decoder::new(raw.into_reader())?)?,
            Cause::EmptyInside,
        )
    } else {
        (raw, Cause::Empty)
    };
    if plain.head.starts_with(PARQUET) {
        return table::parquet::read(&spool(plain.into_reader())?, &name, context);
    }
    let has = |offset, magic| {
        plain
            .head
            .get(offset..)
            .is_some_and(|at: &[u8]| at.starts_with(magic))
    };
    if let Some(&(_, _, what)) = UNSUPPORTED
        .iter()
        .find(|&&(offset, magic, _)| has(offset, magic))
    {
        return Err(Cause::UnknownFormat(what).into());
    }
    if let Some(framing) = otlp::protobuf::framing(&plain.head) {
        return otlp::protobuf::read(plain, framing, context);
    }
    let mut decoder = DecodeReaderBytesBuilder::new();
    let text = Stream::new(
        decoder
            .utf8_passthru(true)
            .strip_bom(true)
            .build(plain.into_reader()),
    )?;
    if text.is_short() && text.head.trim_ascii().is_empty() {
        Err(if_blank.into())
    } else if json::is_json(&text.head) {
        json::read(text, context)
    } else {
        table::delimited::read(text, &name, context)
    }
}

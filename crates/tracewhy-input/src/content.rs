//! Recognises a source's compression and framing from its first bytes.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;
use tracewhy_io::temp::TempPath;

use crate::error::{Cause, ReadError};
use crate::inflate;
use crate::protobuf::{self, Framing};
use crate::recording::{Encoding, Part};
use crate::source::{Source, spool};

/// The most that is held in memory as one JSON line, JSON document or protobuf message.
pub const MAX_DOCUMENT: usize = 512 << 20;
/// The most values in one of those. Each takes room once parsed, however short its text.
/// It is more than any request that `record` takes.
pub const MAX_VALUES: usize = 30_000_000;
/// Text handed to a thread at a time: enough to hide the hand-over, and small enough to stay in cache.
pub const BLOCK: usize = 256 << 10;
/// How much is looked at to tell formats apart.
const HEAD: usize = 64 << 10;

const GZIP: &[u8] = b"\x1f\x8b";
pub(crate) const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
/// Parallel zstd starts its files with a skippable frame.
const ZSTD_SKIPPABLE: &[u8] = b"\x50\x2a\x4d\x18";
const PARQUET: &[u8] = b"PAR1";
const ZIP: &[u8] = b"PK\x03\x04";
/// What an unknown zip file is called in a message.
pub const ARCHIVE: &str = "a zip archive or a workbook; unpack it, or save it as CSV";

/// Formats that people try, by the offset and bytes of their signature.
const UNSUPPORTED: &[(usize, &[u8], &str)] = &[
    (0, ZIP, ARCHIVE),
    (
        0,
        b"\xd0\xcf\x11\xe0",
        "an old or encrypted Office file; save it as CSV",
    ),
    (257, b"ustar\0", "a tar archive; unpack it"),
    (257, b"ustar  \0", "a tar archive; unpack it"),
    (0, b"\xfd7zXZ", "xz data; decompress it"),
    (4, b"1AY&SY", "bzip2 data; decompress it"),
    (0, GZIP, "data that is compressed twice"),
    (0, ZSTD, "data that is compressed twice"),
    (
        0,
        b"version https://git-lfs",
        "a Git LFS pointer; fetch the file with `git lfs pull`",
    ),
];

/// Bytes whose start can be looked at before they are read.
pub struct Stream {
    /// The first bytes.
    pub head: Vec<u8>,
    rest: Box<dyn Read + Send>,
}

impl Stream {
    fn new(mut reader: impl Read + Send + 'static) -> Result<Self, ReadError> {
        let mut head = Vec::with_capacity(HEAD);
        reader.by_ref().take(HEAD as u64).read_to_end(&mut head)?;
        Ok(Self {
            head,
            rest: Box::new(reader),
        })
    }

    pub(crate) fn of(bytes: Vec<u8>) -> Result<Self, ReadError> {
        Self::new(Cursor::new(bytes))
    }

    /// Whether `head` is all there is.
    pub fn is_short(&self) -> bool {
        self.head.len() < HEAD
    }

    /// All the bytes, from the first.
    pub fn into_reader(self) -> impl Read + Send + 'static {
        Cursor::new(self.head).chain(self.rest)
    }
}

/// What a file holds once it is decompressed.
pub enum Content {
    /// A Parquet file.
    Parquet(Seekable),
    /// A zip archive, which may be a workbook.
    Zip(Seekable),
    /// Protobuf messages.
    Protobuf(Stream, Framing),
    /// UTF-8 that is not blank.
    Text(Stream),
}

/// A file that is read out of order, and so must be on disk.
pub enum Seekable {
    /// The source's own file.
    Original(PathBuf),
    /// A copy, decompressed if need be.
    Copied(TempPath),
}

impl Seekable {
    /// Where it is.
    pub fn path(&self) -> &Path {
        match self {
            Self::Original(path) => path,
            Self::Copied(path) => path,
        }
    }
}

/// Ends where compressed data breaks off, and says so in `cut`.
struct UpToCut<R> {
    reader: R,
    cut: Option<Arc<AtomicBool>>,
}

impl<R: Read> Read for UpToCut<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        tracewhy_model::interrupt::checkpoint();
        match (self.reader.read(buffer), &self.cut) {
            (Err(error), Some(cut)) if error.kind() == io::ErrorKind::UnexpectedEof => {
                cut.store(true, Ordering::Relaxed);
                Ok(0)
            }
            (result, _) => result,
        }
    }
}

/// A header of text may start with the same letters.
fn is_parquet(head: &[u8]) -> bool {
    let is_text = |byte: &u8| *byte >= b' ' || byte.is_ascii_whitespace();
    head.strip_prefix(PARQUET)
        .is_some_and(|rest| rest.is_empty() || !rest.iter().all(is_text))
}

/// Opens a file. With `cut`, compressed data that ends early sets that flag instead of failing.
pub fn open(source: &Source, cut: Option<Arc<AtomicBool>>) -> Result<Content, ReadError> {
    let file = source.open().map_err(Cause::Open)?;
    if let Some(Part { encoding, extent }) = source.part {
        // Its name gives the format, so nothing that a sender wrote can pass for a signature.
        let reader = inflate::gzip(file.take(extent.whole));
        let plain = Stream::new(UpToCut { reader, cut })?;
        return Ok(match encoding {
            Encoding::Protobuf => Content::Protobuf(plain, Framing::Prefixed),
            Encoding::Json => Content::Text(plain),
        });
    }
    let raw = Stream::new(file)?;
    let seekable = |raw: Stream| match source.file() {
        Some(path) => Ok(Seekable::Original(path.into())),
        None => spool(raw.into_reader()).map(Seekable::Copied),
    };
    if is_parquet(&raw.head) {
        return seekable(raw).map(Content::Parquet);
    }
    if raw.head.starts_with(ZIP) {
        return seekable(raw).map(Content::Zip);
    }
    let (plain, if_blank) = if raw.head.starts_with(GZIP) {
        let reader = inflate::gzip(raw.into_reader());
        (Stream::new(UpToCut { reader, cut })?, Cause::EmptyInside)
    } else if raw.head.starts_with(ZSTD) || raw.head.starts_with(ZSTD_SKIPPABLE) {
        let reader = inflate::zstd(raw.into_reader())?;
        (Stream::new(UpToCut { reader, cut })?, Cause::EmptyInside)
    } else {
        (raw, Cause::Empty)
    };
    if is_parquet(&plain.head) {
        let copy = spool(plain.into_reader())?;
        return Ok(Content::Parquet(Seekable::Copied(copy)));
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
    if let Some(framing) = protobuf::framing(&plain.head) {
        return Ok(Content::Protobuf(plain, framing));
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
    } else {
        Ok(Content::Text(text))
    }
}

//! How much of a data file is whole requests.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::bufread::GzDecoder;
use memchr::memmem;

/// How each of the recorder's gzip members starts: deflate, with no flags and no time.
const MEMBER_START: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0";

/// The whole requests at the start of a file, and what follows them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Extent {
    /// Where the last whole request ends.
    pub whole: u64,
    /// What follows it, if anything does.
    pub tail: Option<Tail>,
}

/// Bytes that are not a whole request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Tail {
    /// The start of one request, which was thus never acknowledged.
    Unfinished,
    /// Anything else, as a power cut or a bad disk leaves. It may hide acknowledged requests.
    Damaged,
}

impl Extent {
    pub(super) fn whole(length: u64) -> Self {
        Self {
            whole: length,
            tail: None,
        }
    }

    /// Checks every request of the file against its checksum.
    pub fn scan(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let mut reader = BufReader::new((&file).take(length));
        let mut whole = 0;
        while !reader.fill_buf()?.is_empty() {
            let tail = match io::copy(&mut GzDecoder::new(&mut reader), &mut io::sink()) {
                Ok(_) => {
                    whole = length - reader.get_ref().limit() - reader.buffer().len() as u64;
                    continue;
                }
                Err(error) if error.raw_os_error().is_some() => return Err(error),
                Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Tail::Damaged,
                Err(_) if has_later_member(&file, whole, length)? => Tail::Damaged,
                Err(_) => Tail::Unfinished,
            };
            let tail = Some(tail);
            return Ok(Self { whole, tail });
        }
        Ok(Self::whole(whole))
    }
}

/// A damaged length inside a member can make it seem to run past the end of the file.
fn has_later_member(mut file: &File, start: u64, end: u64) -> io::Result<bool> {
    let mut rest = Vec::new();
    file.seek(SeekFrom::Start(start + 1))?;
    file.take(end - start - 1).read_to_end(&mut rest)?;
    Ok(memmem::find(&rest, MEMBER_START).is_some())
}

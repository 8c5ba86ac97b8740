//! A whole file as text, for every reader that does not stream.

use std::io::Read;
use std::path::Path;

use crate::content::{self, Content};
use crate::error::{Cause, Error, Place, ReadError};
use crate::source::{self, Source};

/// The text of a file, or of standard input for `-`, with `\n` between its lines.
///
/// It is UTF-8, or UTF-16 with a byte order mark, and may be compressed. A file that is blank, or
/// has more than `limit` bytes of text, is an error.
pub fn read_text(path: &Path, limit: usize) -> Result<String, Error> {
    whole(&source::one_file(path)?, limit).map_err(|error| Error::new(path.display(), error))
}

/// As [`read_text`], for any source.
pub fn whole(source: &Source, limit: usize) -> Result<String, ReadError> {
    let content = content::open(source, None).map_err(|error| match error.cause {
        Cause::UnknownFormat(what) => Cause::NotText(what).into(),
        _ => error,
    })?;
    let Content::Text(stream) = content else {
        return Err(Cause::NotText("binary data").into());
    };
    let line = |before: &[u8]| Place::Line(memchr::memchr_iter(b'\n', before).count() as u64 + 1);
    if let Some(at) = memchr::memchr(0, &stream.head) {
        let what = "binary data, or UTF-16 without a byte order mark";
        return Err(Cause::NotText(what).at(line(&stream.head[..at])));
    }
    let mut bytes = Vec::new();
    if stream
        .into_reader()
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)?
        > limit
    {
        return Err(Cause::LargeFile(limit).into());
    }
    // A replacement character would make different texts equal.
    let text = String::from_utf8(bytes).map_err(|error| {
        let place = line(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        match error.utf8_error().error_len() {
            Some(_) => Cause::Encoding.at(place),
            None => Cause::CutOff("it ends within a character".into()).at(place),
        }
    })?;
    Ok(match text.contains('\r') {
        true => text.replace("\r\n", "\n").replace('\r', "\n"),
        false => text,
    })
}

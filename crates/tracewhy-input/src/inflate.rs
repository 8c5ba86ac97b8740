//! Decompression, which stops where the data grows as no real data does.

use std::io::{self, BufReader, Read, Take};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::error::Cause;

/// Any file may grow to this size.
pub(crate) const FREE: u64 = 256 << 20;
/// Past that, to this many times its own. Only runs of one short pattern shrink so far.
pub(crate) const RATIO: u64 = 1000;

/// The limit for so many compressed bytes.
#[derive(Clone, Copy)]
pub struct Ratio(u64);

impl Ratio {
    /// The limit for a compressed file of that size.
    pub fn of_file(path: &Path) -> Self {
        Self(path.metadata().map_or(0, |it| it.len()))
    }

    pub(crate) fn most(self) -> u64 {
        self.0.saturating_mul(RATIO).max(FREE)
    }

    /// Fails if `plain` bytes are past the limit.
    pub fn check(self, plain: u64) -> Result<(), Cause> {
        match plain > self.most() {
            true => Err(Cause::Inflated),
            false => Ok(()),
        }
    }
}

/// A decoder whose output is held against what it has consumed so far.
struct Bounded<D> {
    decoder: D,
    /// What is left of `u64::MAX` once its input is counted off.
    unread: fn(&D) -> u64,
    plain: u64,
}

impl<D: Read> Read for Bounded<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.decoder.read(buffer)?;
        self.plain += length as u64;
        let ratio = Ratio(u64::MAX - (self.unread)(&self.decoder));
        ratio.check(self.plain).map_err(io::Error::other)?;
        Ok(length)
    }
}

pub(crate) fn gzip<R: Read>(packed: R) -> impl Read {
    Bounded {
        decoder: MultiGzDecoder::new(packed.take(u64::MAX)),
        unread: |it: &MultiGzDecoder<Take<R>>| it.get_ref().limit(),
        plain: 0,
    }
}

pub(crate) fn zstd<R: Read>(packed: R) -> io::Result<impl Read> {
    Ok(Bounded {
        decoder: zstd::Decoder::with_buffer(BufReader::new(packed.take(u64::MAX)))?,
        unread: |it: &zstd::Decoder<'static, BufReader<Take<R>>>| it.get_ref().get_ref().limit(),
        plain: 0,
    })
}

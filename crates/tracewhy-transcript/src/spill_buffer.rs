//! Holds the parts of runs until every file is read, on disk once they outgrow memory.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

use crate::locked;

const IN_MEMORY: usize = 32 << 20;

/// Says which parts belong together.
pub(crate) type Key = [u64; 2];

/// A key for `value`, wide enough that two values never share one by chance.
pub(crate) fn key(value: impl Hash) -> Key {
    [0_u8, 1].map(|salt| {
        let mut hasher = DefaultHasher::new();
        (salt, &value).hash(&mut hasher);
        hasher.finish()
    })
}

/// Where a part was found: the index of its file, and its rank there.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Origin {
    pub(crate) source: u32,
    pub(crate) rank: u32,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    key: Key,
    origin: Origin,
    offset: u64,
    length: usize,
}

struct Store {
    bytes: SpooledTempFile,
    end: u64,
    slots: Vec<Slot>,
    failure: Option<io::Error>,
}

pub(crate) struct SpillBuffer(Mutex<Store>);

impl Default for SpillBuffer {
    fn default() -> Self {
        let bytes = SpooledTempFile::new(IN_MEMORY);
        Self(Mutex::new(Store {
            bytes,
            end: 0,
            slots: Vec::new(),
            failure: None,
        }))
    }
}

impl SpillBuffer {
    /// Adds a part. A failure to keep it is reported by [`Self::drain`].
    pub(crate) fn put(&self, key: Key, origin: Origin, part: &impl Serialize) {
        let bytes = postcard::to_stdvec(part).map_err(io::Error::other);
        let mut store = locked(&self.0);
        match bytes.and_then(|bytes| store.bytes.write_all(&bytes).map(|()| bytes.len())) {
            Ok(length) => {
                let offset = store.end;
                store.slots.push(Slot {
                    key,
                    origin,
                    offset,
                    length,
                });
                store.end += length as u64;
            }
            Err(error) => store.failure = Some(error),
        }
    }

    /// Hands on the parts of each key in file order, in parallel. Keys that `merged` maps to one
    /// key are handed on together.
    pub(crate) fn drain<T: DeserializeOwned>(
        &self,
        merged: impl Fn(Key) -> Key,
        each: impl Fn(Vec<(Origin, T)>) + Sync,
    ) -> io::Result<()> {
        let mut slots = {
            let mut store = locked(&self.0);
            store.failure.take().map_or(Ok(()), Err)?;
            std::mem::take(&mut store.slots)
        };
        slots
            .iter_mut()
            .for_each(|slot| slot.key = merged(slot.key));
        slots.par_sort_unstable();
        slots
            .par_chunk_by(|a, b| a.key == b.key)
            .try_for_each(|group| {
                each(
                    group
                        .iter()
                        .map(|slot| self.get(slot))
                        .collect::<io::Result<_>>()?,
                );
                Ok(())
            })
    }

    fn get<T: DeserializeOwned>(&self, slot: &Slot) -> io::Result<(Origin, T)> {
        let mut bytes = vec![0; slot.length];
        {
            let mut store = locked(&self.0);
            store.bytes.seek(SeekFrom::Start(slot.offset))?;
            store.bytes.read_exact(&mut bytes)?;
        }
        Ok((
            slot.origin,
            postcard::from_bytes(&bytes).map_err(io::Error::other)?,
        ))
    }
}

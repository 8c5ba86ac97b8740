//! Byte strings kept in memory up to a budget, and in a nameless temporary file past it.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// Where one byte string is.
#[derive(Debug, Clone)]
pub(super) enum Slot {
    Held(Arc<[u8]>),
    Spilled { offset: u64, length: usize },
}

#[derive(Debug)]
pub(super) struct SpillBuffer {
    memory: u64,
    offered: AtomicU64,
    spilled: AtomicU64,
    file: OnceLock<io::Result<Mutex<File>>>,
}

impl SpillBuffer {
    pub(super) fn new(memory: usize) -> Self {
        Self {
            memory: memory as u64,
            offered: AtomicU64::new(0),
            spilled: AtomicU64::new(0),
            file: OnceLock::new(),
        }
    }

    pub(super) fn put(&self, bytes: Vec<u8>) -> io::Result<Slot> {
        let length = bytes.len();
        let size = length as u64;
        if self.offered.fetch_add(size, Ordering::Relaxed) + size <= self.memory {
            return Ok(Slot::Held(bytes.into()));
        }
        let offset = self.spilled.fetch_add(size, Ordering::Relaxed);
        self.file_at(offset)?.write_all(&bytes)?;
        Ok(Slot::Spilled { offset, length })
    }

    pub(super) fn get<'a>(&self, slot: &'a Slot) -> io::Result<Cow<'a, [u8]>> {
        match *slot {
            Slot::Held(ref bytes) => Ok(Cow::Borrowed(bytes)),
            Slot::Spilled { offset, length } => {
                let mut bytes = vec![0; length];
                self.file_at(offset)?.read_exact(&mut bytes)?;
                Ok(Cow::Owned(bytes))
            }
        }
    }

    fn file_at(&self, offset: u64) -> io::Result<MutexGuard<'_, File>> {
        let file = self
            .file
            .get_or_init(|| tempfile::tempfile().map(Mutex::new))
            .as_ref();
        let file = file.map_err(|error| io::Error::new(error.kind(), error.to_string()))?;
        let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset)).map(|_| file)
    }
}

//! Records in memory and on disk, one file each, named by the hash of all that decided them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use ring::digest::{Context, SHA256};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// It is part of every key too, so versions that share a folder leave each other's entries alone.
const SCHEMA: &str = "tracewhy.text-cache/1";
/// Room for the vectors and token vectors of about 20,000 steps.
const MEMORY_BYTES: usize = 256 << 20;
/// What the map spends on a record beside its bytes.
const OVERHEAD_BYTES: usize = 96;
/// A larger file is not an entry of ours.
const MAX_BYTES: u64 = 16 << 20;

pub(crate) type Record = Arc<[u8]>;

/// Half of a SHA-256, so that no text can be crafted to take the reading of another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key([u8; 16]);

impl Key {
    pub(crate) fn new<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut bytes = Vec::from(SCHEMA);
        for part in parts {
            bytes.extend((part.len() as u64).to_le_bytes());
            bytes.extend(part);
        }
        let mut hash = Context::new(&SHA256);
        hash.update(&bytes);
        let hash = hash.finish();
        Self(std::array::from_fn(|at| hash.as_ref()[at]))
    }

    /// A folder and a file name in it.
    fn place(self, root: &Path) -> (PathBuf, String) {
        let name = format!("{:032x}", u128::from_be_bytes(self.0));
        (root.join(&name[..2]), name)
    }

    /// Covers the key, so that an entry under another's name is a miss.
    fn checksum(self, record: &[u8]) -> [u8; 8] {
        xxh3_64_with_seed(record, xxh3_64(&self.0)).to_le_bytes()
    }
}

#[derive(Default)]
struct Memory {
    records: HashMap<Key, Record>,
    bytes: usize,
}

pub(crate) struct Cache {
    root: Option<PathBuf>,
    memory: RwLock<Memory>,
    warning: OnceLock<String>,
}

impl Cache {
    pub(crate) fn new(folder: Option<&Path>) -> Self {
        Self {
            root: folder.map(|folder| folder.join("text")),
            memory: RwLock::default(),
            warning: OnceLock::new(),
        }
    }

    pub(crate) fn is_on_disk(&self) -> bool {
        self.root.is_some()
    }

    pub(crate) fn warning(&self) -> Option<&String> {
        self.warning.get()
    }

    /// None for a record that is missing, damaged or of another version.
    pub(crate) fn get(&self, key: Key) -> Option<Record> {
        let memory = self.memory.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(record) = memory.records.get(&key) {
            return Some(record.clone());
        }
        drop(memory);
        let record = read(self.root.as_ref()?, key)?;
        self.remember(key, record.clone());
        Some(record)
    }

    pub(crate) fn put(&self, key: Key, record: Record) {
        if let (Some(root), None) = (&self.root, self.warning())
            && let Err(cause) = write(root, key, &record)
        {
            self.warning.get_or_init(|| {
                format!(
                    "the cache in {} cannot be written, so the next run repeats the models' \
                     work: {}; set TRACEWHY_CACHE to another folder",
                    root.display(),
                    tracewhy_io::describe(&cause)
                )
            });
        }
        self.remember(key, record);
    }

    fn remember(&self, key: Key, record: Record) {
        let mut memory = self.memory.write().unwrap_or_else(PoisonError::into_inner);
        if memory.bytes > MEMORY_BYTES {
            *memory = Memory::default();
        }
        memory.bytes += record.len() + OVERHEAD_BYTES;
        memory.records.insert(key, record);
    }
}

fn read(root: &Path, key: Key) -> Option<Record> {
    let (folder, name) = key.place(root);
    let file = File::open(folder.join(name)).ok()?;
    let mut bytes = Vec::with_capacity(4096);
    file.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    let (checksum, record) = bytes.strip_prefix(SCHEMA.as_bytes())?.split_first_chunk()?;
    (*checksum == key.checksum(record)).then(|| record.into())
}

/// Writes the entry whole or not at all, readable only by its owner.
fn write(root: &Path, key: Key, record: &[u8]) -> io::Result<()> {
    let (folder, name) = key.place(root);
    let entry = [SCHEMA.as_bytes(), &key.checksum(record), record].concat();
    tracewhy_io::private::write_cached(&folder.join(name), &entry)
}

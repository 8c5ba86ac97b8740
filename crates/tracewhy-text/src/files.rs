//! The folder of one model, and the identity of what it holds.

use std::fs::{self, File, Metadata};
use std::io::{self, BufReader};
use std::panic;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokenizers::Tokenizer;
use xxhash_rust::xxh3::Xxh3Default;

use crate::Error;
use crate::cache::{Cache, Key, Record};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";
pub(crate) const FILES: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];

/// A younger file could change again within one tick of the file system's clock.
const SETTLED: Duration = Duration::from_secs(2);

/// A hash of the contents of the model's files, so that a copy of the model shares its cache.
pub(crate) fn identity(folder: &Path, cache: &Cache) -> Result<Record, Error> {
    if !cache.is_on_disk() {
        // No other model will meet these records.
        return Ok(Record::default());
    }
    let mut identity = Vec::new();
    for path in FILES.map(|name| folder.join(name)) {
        let hash = hash(&path, cache).map_err(|cause| Error::file(&path, cause))?;
        identity.extend_from_slice(&hash);
    }
    Ok(identity.into())
}

/// Reads the file only if it was touched since it was last hashed.
fn hash(path: &Path, cache: &Cache) -> io::Result<Record> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    let stamp = stamp(path.canonicalize()?, &metadata);
    let key = Key::new([b"file", stamp.as_bytes()]);
    if let Some(hash) = cache.get(key) {
        return Ok(hash);
    }
    let age = metadata.modified().ok().and_then(|at| at.elapsed().ok());
    let mut hasher = Hasher(Xxh3Default::new());
    io::copy(&mut BufReader::with_capacity(1 << 18, file), &mut hasher)?;
    let hash = Record::from(hasher.0.digest128().to_le_bytes());
    if age.is_some_and(|age| age > SETTLED) {
        cache.put(key, hash.clone());
    }
    Ok(hash)
}

fn stamp(path: PathBuf, metadata: &Metadata) -> String {
    // A copy can keep the time of modification, but not the time of change.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = metadata.created().ok();
    let modified = metadata.modified().ok();
    format!("{:?}", (path, metadata.len(), modified, changed))
}

struct Hasher(Xxh3Default);

impl io::Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The model's tokenizer, which neither pads nor cuts, whatever its file says.
pub(crate) fn tokenizer(folder: &Path) -> Result<Tokenizer, Error> {
    let path = folder.join(TOKENIZER);
    let read = || -> tokenizers::Result<Tokenizer> {
        let json = fs::read_to_string(&path)?;
        // The library panics on a damaged table of characters.
        let parsed = panic::catch_unwind(|| json.parse::<Tokenizer>());
        let mut tokenizer = parsed.map_err(|_| "it is damaged")??;
        tokenizer.with_padding(None).with_truncation(None)?;
        Ok(tokenizer)
    };
    read().map_err(|cause| Error::file(&path, cause))
}

//! Temporary files and folders. They are private, and are listed so that a signal can remove them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, process};

const PREFIX: &str = "tracewhy-";
/// Other threads and child processes may still be adding files to a folder that is being removed.
const REMOVAL_TRIES: usize = 20;

/// Each path with the process that made it, since a fork must leave its parent's files alone.
type Registry = BTreeMap<PathBuf, u32>;

static LIVE: Mutex<Registry> = Mutex::new(BTreeMap::new());

fn live() -> MutexGuard<'static, Registry> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every temporary file and folder, for a process that is about to end.
pub fn remove_all() {
    remove_all_and(|| ());
}

/// The same. No thread can make or drop another one until `last` returns.
pub(crate) fn remove_all_and(last: impl FnOnce()) {
    let mut live = live();
    for (path, owner) in std::mem::take(&mut *live) {
        if owner == process::id() {
            (0..REMOVAL_TRIES).any(|_| remove(&path).is_ok());
        }
    }
    last();
}

fn remove(path: &Path) -> io::Result<()> {
    let removed = match path.is_dir() {
        true => fs::remove_dir_all(path),
        false => fs::remove_file(path),
    };
    match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

/// A path that is removed when this is dropped, or when a signal ends the process.
#[derive(Debug)]
pub struct TempPath(PathBuf);

impl TempPath {
    /// Lists what `make` makes, with no moment at which a signal would miss it.
    pub(crate) fn register<T>(
        make: impl FnOnce() -> io::Result<(T, PathBuf)>,
    ) -> io::Result<(T, Self)> {
        let mut live = live();
        let (made, path) = make()?;
        live.insert(path.clone(), process::id());
        Ok((made, Self(path)))
    }

    /// A new entry of `folder` with a random name.
    fn unique<T>(
        folder: &Path,
        prefix: &str,
        make: impl Fn(&Path) -> io::Result<T>,
    ) -> io::Result<(T, Self)> {
        Self::register(|| {
            let mut builder = tempfile::Builder::new();
            let made = builder.prefix(prefix).disable_cleanup(true);
            let (made, path) = made.make_in(folder, make)?.into_parts();
            Ok((made, path.to_path_buf()))
        })
    }

    fn remove(&self) -> io::Result<()> {
        let mut live = live();
        match live.remove(&self.0) == Some(process::id()) {
            true => remove(&self.0),
            false => Ok(()),
        }
    }
}

impl Deref for TempPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Drop for TempPath {
    fn drop(&mut self) {
        self.remove().ok();
    }
}

/// A temporary file that is open for writing. Its errors are the system's own.
#[derive(Debug)]
pub struct TempFile {
    file: File,
    path: TempPath,
}

impl TempFile {
    /// A private one in `TMPDIR`.
    pub fn new() -> io::Result<Self> {
        Self::new_in(&env::temp_dir(), PREFIX)
    }

    /// A private one in `folder`.
    pub fn new_in(folder: &Path, prefix: &str) -> io::Result<Self> {
        let create = |path: &Path| {
            let mut options = crate::private::options();
            options.write(true).create_new(true).open(path)
        };
        TempPath::unique(folder, prefix, create).map(|(file, path)| Self { file, path })
    }

    /// One with the usual mode, which is to become a file that others may read.
    pub fn shared_in(folder: &Path, prefix: &str) -> io::Result<Self> {
        TempPath::unique(folder, prefix, |path| File::create_new(path))
            .map(|(file, path)| Self { file, path })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The open file.
    pub fn as_file(&self) -> &File {
        &self.file
    }

    /// Closes the file, and keeps it until the result is dropped.
    pub fn into_temp_path(self) -> TempPath {
        self.path
    }

    /// Moves it to `target`, where it stays.
    pub fn persist(self, target: &Path) -> io::Result<()> {
        let path = self.into_temp_path();
        fs::rename(&*path, target)?;
        live().remove(&*path);
        Ok(())
    }
}

impl Write for TempFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// A private temporary folder.
#[derive(Debug)]
pub struct TempDir(TempPath);

impl TempDir {
    /// One in `TMPDIR`.
    pub fn with_prefix(prefix: &str) -> io::Result<Self> {
        Self::with_prefix_in(prefix, &env::temp_dir())
    }

    /// One in `folder`.
    pub fn with_prefix_in(prefix: &str, folder: &Path) -> io::Result<Self> {
        #[cfg_attr(not(unix), allow(unused_mut))]
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        TempPath::unique(folder, prefix, |path| builder.create(path)).map(|((), path)| Self(path))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Removes it now, and says whether that worked.
    pub fn close(self) -> io::Result<()> {
        self.0.remove()
    }
}

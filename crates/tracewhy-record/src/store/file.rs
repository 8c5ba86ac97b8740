//! A data file that is being written.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tracewhy_input::recording::marker;
use tracewhy_io::private;

/// Dropping it cuts off what was not synced, and closes it.
pub(super) struct OpenFile {
    path: PathBuf,
    file: File,
    synced: u64,
    begun: Instant,
}

impl OpenFile {
    /// The marker comes first, so that no reader finds the file without it.
    pub(super) fn create(path: PathBuf) -> io::Result<Self> {
        private::create(marker(&path))?;
        let file = private::options().write(true).create_new(true).open(&path);
        let file = file.inspect_err(|_| _ = fs::remove_file(marker(&path)))?;
        Ok(Self {
            path,
            file,
            synced: 0,
            begun: Instant::now(),
        })
    }

    pub(super) fn append<'a>(&mut self, members: impl Iterator<Item = &'a [u8]>) -> io::Result<()> {
        let mut length = self.synced;
        for member in members {
            self.file.write_all(member)?;
            length += member.len() as u64;
        }
        self.file.sync_data()?;
        self.synced = length;
        Ok(())
    }

    /// Writing to a file that somebody has deleted would succeed, and keep nothing.
    pub(super) fn exists(&self) -> bool {
        self.file
            .metadata()
            .is_ok_and(|metadata| metadata.nlink() > 0)
    }

    pub(super) fn length(&self) -> u64 {
        self.synced
    }

    pub(super) fn age(&self) -> Duration {
        self.begun.elapsed()
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        // If this fails the marker stays, and with it readers pass over the tail.
        let _ = close(&self.file, &self.path, self.synced);
    }
}

/// Keeps the first `whole` bytes of a file, and declares it whole.
pub(super) fn close(file: &File, path: &Path, whole: u64) -> io::Result<()> {
    if file.metadata()?.nlink() == 0 {
        // Only the marker is left.
    } else if whole == 0 {
        fs::remove_file(path)?;
    } else {
        file.set_len(whole)?;
        file.sync_all()?;
    }
    fs::remove_file(marker(path))
}

//! Files and folders that only their owner can read. One that exists already keeps its mode.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use crate::temp::TempFile;

/// Options that give a new file the mode 0600.
pub fn options() -> OpenOptions {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// As [`File::create`].
pub fn create(path: impl AsRef<Path>) -> io::Result<File> {
    options().write(true).create(true).truncate(true).open(path)
}

/// Makes a folder with the mode 0700. Missing folders above it get the usual mode.
pub fn create_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(crate::parent(path))?;
    folders().create(path)
}

/// Writes an entry of a cache whole or not at all, and makes the folders that it needs.
pub fn write_cached(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = crate::parent(path);
    folders().create(folder)?;
    let mut file = TempFile::new_in(folder, crate::UNFINISHED)?;
    file.write_all(content)?;
    file.persist(path)
}

fn folders() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.recursive(true);
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

//! Taking turns to read, change and write one file.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::temp::TempPath;

/// The sole right to update a file, until this is dropped or the process ends.
///
/// An update replaces the file, so the lock is on a hidden file beside it.
#[derive(Debug)]
pub struct Lock {
    /// Dropped first: the lock file goes while it is still held.
    _path: Option<TempPath>,
    _file: File,
}

impl Lock {
    /// Waits for the lock of `path`, which need not exist.
    pub fn acquire(path: &Path) -> io::Result<Self> {
        let path = crate::write::destination(path);
        let mut name = OsString::from(".");
        name.extend([
            path.file_name().unwrap_or_default(),
            ".tracewhy-lock".as_ref(),
        ]);
        let path = std::path::absolute(path.with_file_name(name))?;
        loop {
            let file = File::options()
                .append(true)
                .create(true)
                .read(true)
                .open(&path)?;
            // Any other error says that the file system has no locks.
            if file
                .lock()
                .is_err_and(|error| error.kind() == ErrorKind::Interrupted)
            {
                continue;
            }
            // Whoever held it before has removed it, and a newcomer may hold its successor.
            if is_at(&file, &path)? {
                let listed = cfg!(unix).then(|| TempPath::register(|| Ok(((), path))));
                return Ok(Self {
                    _path: listed.transpose()?.map(|((), path)| path),
                    _file: file,
                });
            }
        }
    }
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;

    let open = file.metadata()?;
    let named = path.metadata();
    Ok(named.is_ok_and(|it| (it.dev(), it.ino()) == (open.dev(), open.ino())))
}

/// Elsewhere the lock file is never removed.
#[cfg(not(unix))]
fn is_at(_: &File, _: &Path) -> io::Result<bool> {
    Ok(true)
}

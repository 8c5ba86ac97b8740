//! Writing a file whole or not at all, and a stream as a stream.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::iter::successors;
use std::path::{Path, PathBuf};

use crate::temp::TempFile;

/// How the names of unfinished files and folders start.
pub const UNFINISHED: &str = ".unfinished-";
/// As many links in a row as Linux follows.
const MOST_LINKS: usize = 40;

/// The folder that holds `path`.
pub fn parent(path: &Path) -> &Path {
    let parent = path.parent().filter(|it| !it.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

/// Writes `content` to `path`.
///
/// A file is replaced whole or not at all, and keeps its mode. A link is followed. A
/// [stream](is_stream) is added to, and a reader that has left it is no error.
pub fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut stream = match descriptor(path) {
        Some(open) => open?,
        None if is_stream(path) => File::options().append(true).open(path)?,
        None => return replace(&destination(path), content),
    };
    match stream.write_all(content) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Whether `path` is a pipe, a device, or a file that is open already, as `/dev/stdout` is.
pub fn is_stream(path: &Path) -> bool {
    let is_special = |it: Metadata| !it.is_file() && !it.is_dir();
    path.metadata().is_ok_and(is_special)
        || descriptor(path).is_some()
        || links(path).any(|link| descriptor_folder(&link).is_some())
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let old = match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        old => Some(old?),
    };
    let mut file = match old {
        Some(_) => TempFile::new_in(parent(path), UNFINISHED)?,
        None => TempFile::shared_in(parent(path), UNFINISHED)?,
    };
    file.write_all(content)?;
    if let Some(old) = old {
        inherit(file.as_file(), &old);
    }
    file.as_file().sync_all()?;
    file.persist(path)
}

/// Only root may give a file away, and some file systems have no modes. What cannot be passed on
/// leaves the file private.
fn inherit(file: &File, old: &Metadata) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        fchown(file, None, Some(old.gid())).ok();
        fchown(file, Some(old.uid()), None).ok();
    }
    file.set_permissions(old.permissions()).ok();
}

/// `path`, and each path that it leads to by a link.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    let next = |link: &PathBuf| Some(parent(link).join(fs::read_link(link).ok()?));
    successors(Some(path.to_owned()), next).take(MOST_LINKS)
}

/// Where the links end. There may be no file yet.
pub(crate) fn destination(path: &Path) -> PathBuf {
    links(path).last().unwrap_or_else(|| path.to_owned())
}

/// The folder of `path`, if it lists the open files of some process.
fn descriptor_folder(path: &Path) -> Option<PathBuf> {
    let folder = parent(path).canonicalize().ok()?;
    let is_listing = folder.starts_with("/proc") && folder.ends_with("fd");
    (is_listing || folder == Path::new("/dev/fd")).then_some(folder)
}

/// The open file of this process that `path` names. Opening it anew would give it a position of its
/// own, and what the shell wrote next would overwrite the content.
#[cfg(unix)]
fn descriptor(path: &Path) -> Option<io::Result<File>> {
    use std::os::unix::fs::MetadataExt;

    let own = Path::new("/proc/self").canonicalize();
    let numbered = links(path).find_map(|link| {
        let folder = descriptor_folder(&link)?;
        let is_own = folder.starts_with("/dev") || folder.starts_with(own.as_ref().ok()?);
        link.file_name()?.to_str()?.parse().ok().filter(|_| is_own)
    });
    if let Some(number) = numbered {
        return Some(crate::sys::duplicate(number));
    }
    // The log that standard output goes to may also be given by its name.
    let target = path.metadata().ok().filter(Metadata::is_file)?;
    let is_target = |it: Metadata| (it.dev(), it.ino()) == (target.dev(), target.ino());
    [libc::STDOUT_FILENO, libc::STDERR_FILENO]
        .into_iter()
        .filter_map(|number| crate::sys::duplicate(number).ok())
        .find(|file| file.metadata().is_ok_and(is_target))
        .map(Ok)
}

#[cfg(not(unix))]
fn descriptor(_: &Path) -> Option<io::Result<File>> {
    None
}

//! Output folders, which one run at a time may write to.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::Error;

/// Makes `folder`, or opens it again if it has the subfolder `mark`, and locks it while the result
/// is held. `what` is what it holds, and `input` a named folder that it must stay clear of.
pub fn claim(
    folder: &Path,
    mark: &str,
    what: &str,
    input: Option<(&str, &Path)>,
) -> Result<File, Error> {
    let refuse = |cause: String, hint| {
        Err(Error::bad_input(
            format!("{}: {cause}", folder.display()),
            hint,
        ))
    };
    let overlaps = |(_, input): &(&str, &Path)| {
        let both = resolved(folder).zip(resolved(input));
        both.is_some_and(|(a, b)| a.starts_with(&b) || b.starts_with(&a))
    };
    if let Some((name, _)) = input.filter(overlaps) {
        let cause = format!("it overlaps the {name}, which is never written to");
        return refuse(cause, "choose another folder for -o");
    }
    let is_empty = fs::read_dir(folder).is_ok_and(|mut held| held.next().is_none());
    if folder.exists() && !is_empty && !folder.join(mark).is_dir() {
        let cause = format!("it exists, and is not {what} that tracewhy wrote");
        return refuse(cause, "choose a new or empty folder for -o");
    }
    let failed = |error| Error::writing(folder, error);
    tracewhy_io::private::create_folder(&folder.join(mark)).map_err(failed)?;
    let lock = File::create(folder.join(mark).join("lock")).map_err(failed)?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => refuse(
            "another run is writing to it".into(),
            "wait for that run, or stop it",
        ),
        // Some file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(lock),
    }
}

/// A path without links, though its last parts may not exist yet.
pub fn resolved(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let mut known = path.ancestors();
    known.find_map(|it| Some(it.canonicalize().ok()?.join(path.strip_prefix(it).ok()?)))
}

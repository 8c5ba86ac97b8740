//! Writing a file whole or not at all.

use std::fs;
use std::path::Path;

use crate::Error;

/// As [`tracewhy_io::write`].
pub fn write(path: &Path, content: &str) -> Result<(), Error> {
    tracewhy_io::write(path, content.as_bytes()).map_err(|error| Error::writing(path, error))
}

/// The same, unless the file holds that already. So a run that resumes touches nothing.
pub fn update(path: &Path, content: &str) -> Result<(), Error> {
    match fs::read(path).is_ok_and(|held| held == content.as_bytes()) {
        true => Ok(()),
        false => write(path, content),
    }
}

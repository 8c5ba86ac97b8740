//! The folder that `tracewhy record` writes: what its files are called, and what may go in them.
//!
//! A data file is a series of gzip members, each of which holds one export request. While it is
//! written, an empty marker lies beside it. Only a marked file can end in a request that was never
//! acknowledged, so any other must be whole.

mod extent;
mod name;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub use self::extent::{Extent, Tail};
pub use self::name::{Encoding, Name, Signal};
use crate::error::{Cause, Error};

/// The version of the layout.
pub const SCHEMA: &str = "tracewhy.recording/1";
/// The file whose `schema` makes a folder a recording.
pub const MANIFEST: &str = "recording.json";
/// The file that says where a running recorder listens.
pub const ENDPOINTS: &str = "endpoints.json";

const SCHEMA_FAMILY: &str = "tracewhy.recording/";
const MARKER_SUFFIX: &str = ".open";
/// A longer file of that name is somebody else's.
const MAX_MANIFEST: u64 = 64 << 10;

/// The marker that shows `file` to be still open.
pub fn marker(file: &Path) -> PathBuf {
    let mut path = file.as_os_str().to_owned();
    path.push(MARKER_SUFFIX);
    path.into()
}

/// Whether `folder` has a manifest. One of another version is an error.
pub fn is_recording(folder: &Path) -> Result<bool, Error> {
    let path = folder.join(MANIFEST);
    let mut text = Vec::new();
    // A file that cannot be read is left for its reader to report.
    let _ = File::open(&path).and_then(|file| file.take(MAX_MANIFEST).read_to_end(&mut text));
    let manifest: serde_json::Value = serde_json::from_slice(&text).unwrap_or_default();
    match manifest["schema"].as_str() {
        Some(SCHEMA) => Ok(true),
        Some(other) if other.starts_with(SCHEMA_FAMILY) => Err(Error::new(
            path.display(),
            Cause::OtherVersion(format!(
                "the recording's format is {}, and this tracewhy knows {SCHEMA}",
                crate::cell::excerpt(other)
            )),
        )),
        _ => Ok(false),
    }
}

/// A data file of a recording.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(crate) struct Part {
    pub(crate) encoding: Encoding,
    /// Fixed when the file is found, so that every pass over a growing file reads the same.
    pub(crate) extent: Extent,
}

/// What a file in a recording is to a reader.
pub(crate) enum Role {
    Data(Part),
    /// The recorder's own, or a data file with nothing in it yet.
    Housekeeping,
    Foreign,
}

pub(crate) fn role(path: &Path) -> Result<Role, Error> {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    if file == MANIFEST || file.starts_with(ENDPOINTS) || Name::of_marker(&file).is_some() {
        return Ok(Role::Housekeeping);
    }
    let Some(Name { encoding, .. }) = Name::parse(&file) else {
        return Ok(Role::Foreign);
    };
    let extent = match marker(path).exists() {
        true => Extent::scan(path),
        false => path.metadata().map(|it| Extent::whole(it.len())),
    };
    match extent {
        Ok(extent) if extent == Extent::whole(0) => Ok(Role::Housekeeping),
        Ok(extent) => Ok(Role::Data(Part { encoding, extent })),
        // The recorder removes a file to which nothing could be written.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Role::Housekeeping),
        Err(error) => Err(Error::new(path.display(), Cause::Open(error))),
    }
}

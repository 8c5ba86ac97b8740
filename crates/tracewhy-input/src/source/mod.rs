//! Sources: named bytes that can be read any number of times, wherever they lie.

mod case;
mod folder;
mod overlap;

use std::fmt::Debug;
use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tracewhy_io::temp::{TempFile, TempPath};

pub use self::folder::{EXPERIMENT_LABELS, EXPERIMENT_STATE, every_file};
pub use self::overlap::{originals, separate};
use crate::error::{Cause, Error, ReadError};
use crate::recording::{self, Part, Role};

/// What a path holds.
#[derive(Debug, Clone)]
pub enum Input {
    /// A folder that has both sides of a comparison.
    Case {
        /// Its `normal_*` files.
        baseline: Vec<Source>,
        /// Its `abnormal_*` files.
        candidate: Vec<Source>,
    },
    /// Any other telemetry.
    Recording(Vec<Source>),
}

/// How a source came to be read, which decides how much is forgiven.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Found {
    /// The user named it.
    Named,
    /// It lies in a folder that the user named.
    InFolder,
    /// The layout of a case folder gives it a signal.
    InCase {
        /// Whether a case needs records of that signal.
        is_required: bool,
    },
    /// In a folder, under a name that rules it out.
    Unrelated,
}

/// Where bytes lie that are not a file of the user's: in memory, in a copy of a pipe, on a server.
pub trait Location: Debug + Send + Sync {
    /// Reads them from their start. Every call must give the same bytes.
    fn open(&self) -> io::Result<Box<dyn Read + Send>>;

    /// A file that holds them, which spares a copy for formats that are read out of order.
    fn file(&self) -> Option<&Path> {
        None
    }
}

impl Location for Arc<[u8]> {
    fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(Cursor::new(Arc::clone(self))))
    }
}

impl Location for TempPath {
    fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(File::open(&**self)?))
    }

    fn file(&self) -> Option<&Path> {
        Some(self)
    }
}

/// Bytes with a name, which can be read any number of times.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Source {
    /// The path or address, as the user knows it.
    pub shown: PathBuf,
    /// The folder that the user named, or the source itself.
    pub input: Arc<Path>,
    /// How it came to be read.
    pub found: Found,
    /// Set for a file that `record` wrote.
    pub(crate) part: Option<Part>,
    /// None for the file at `shown`.
    #[serde(skip)]
    location: Option<Arc<dyn Location>>,
}

impl Source {
    /// The bytes at `location`, which messages call `name`.
    pub fn new(name: impl AsRef<Path>, location: impl Location + 'static) -> Self {
        let name = name.as_ref();
        Self {
            location: Some(Arc::new(location)),
            ..Self::of_file(name.into(), &name.into(), Found::Named)
        }
    }

    fn of_file(shown: PathBuf, input: &Arc<Path>, found: Found) -> Self {
        Self {
            shown,
            input: Arc::clone(input),
            found,
            part: None,
            location: None,
        }
    }

    /// Its size in bytes, if it is a file that other processes can read too.
    pub fn shared_size(&self) -> Option<u64> {
        let size = || fs::metadata(&self.shown).map_or(0, |metadata| metadata.len());
        self.location.is_none().then(size)
    }

    /// The file that holds its bytes, if one does.
    pub fn file(&self) -> Option<&Path> {
        (self.location.as_deref()).map_or(Some(&self.shown), Location::file)
    }

    /// The last part of its path, in lower case.
    pub fn lower_name(&self) -> String {
        lower_name(&self.shown)
    }

    pub(crate) fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        match &self.location {
            Some(location) => location.open(),
            None => Ok(Box::new(File::open(&self.shown)?)),
        }
    }
}

/// Finds the sources behind `input`: a file, a folder, or `-` for standard input.
///
/// Standard input and pipes are copied to a temporary file that lives as long as its [`Source`].
pub fn open(input: &Path) -> Result<Input, Error> {
    match one_file(input) {
        Err(error) if matches!(error.cause(), Cause::Folder) => folder::open(input),
        source => Ok(Input::Recording(vec![source?])),
    }
}

/// As [`open`], where a folder is an error.
pub fn one_file(input: &Path) -> Result<Source, Error> {
    if input == Path::new("-") {
        return spooled(Path::new("standard input"), io::stdin().lock());
    }
    let cannot_open = |error| Error::new(input.display(), Cause::Open(error));
    let metadata = fs::metadata(input).map_err(cannot_open)?;
    if metadata.is_dir() {
        return Err(Error::new(input.display(), Cause::Folder));
    } else if !metadata.is_file() {
        return spooled(input, File::open(input).map_err(cannot_open)?);
    }
    let mut source = Source::of_file(input.into(), &input.into(), Found::Named);
    if input.parent().map(recording::is_recording).transpose()? == Some(true)
        && let Role::Data(part) = recording::role(input)?
    {
        source.part = Some(part);
    }
    Ok(source)
}

/// Copies `reader` to a temporary file.
pub(crate) fn spool(mut reader: impl Read) -> Result<TempPath, ReadError> {
    let mut file = TempFile::new().map_err(Cause::Spool)?;
    match io::copy(&mut reader, &mut file) {
        Ok(_) => Ok(file.into_temp_path()),
        Err(error) if error.raw_os_error().is_some() => Err(Cause::Spool(error).into()),
        Err(error) => Err(error.into()),
    }
}

fn spooled(name: &Path, reader: impl Read) -> Result<Source, Error> {
    let copy = spool(reader).map_err(|error| Error::new(name.display(), error))?;
    Ok(Source::new(name, copy))
}

fn lower_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

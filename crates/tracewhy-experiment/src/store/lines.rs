//! A file of JSON lines that only grows, and that a kill can leave with half a line at its end.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

#[derive(Debug)]
pub(crate) struct Lines {
    path: PathBuf,
    file: File,
    length: u64,
}

/// Where a line is.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Extent {
    start: u64,
    length: usize,
}

/// What a scan could not use.
#[derive(Debug, Default)]
pub(crate) struct LogProblems {
    /// The numbers of the damaged lines.
    pub damaged: Vec<usize>,
    /// Where the whole lines end.
    end: u64,
}

/// Reads each whole line of a file, if there is one. `each` says whether it could use the line.
pub(crate) fn scan<T: DeserializeOwned>(
    path: &Path,
    mut each: impl FnMut(T, Extent) -> Result<bool, Error>,
) -> Result<LogProblems, Error> {
    let failed = |cause| Error::System(path.into(), cause);
    let (mut problems, mut line) = (LogProblems::default(), Vec::new());
    let mut reader = match File::open(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(problems),
        file => BufReader::new(file.map_err(failed)?),
    };
    for number in 1.. {
        line.clear();
        let length = reader.read_until(b'\n', &mut line).map_err(failed)?;
        if !line.ends_with(b"\n") {
            break;
        }
        let extent = Extent {
            start: problems.end,
            length,
        };
        problems.end += length as u64;
        let is_used = match serde_json::from_slice(&line) {
            Ok(record) => each(record, extent)?,
            Err(_) => {
                if let Some(cause) = super::trial::other_version(&line) {
                    let place = format!("{}, line {number}", path.display());
                    return Err(Error::mistake(place, cause, "upgrade tracewhy"));
                }
                line.trim_ascii().is_empty()
            }
        };
        problems.damaged.extend((!is_used).then_some(number));
    }
    Ok(problems)
}

impl Lines {
    /// Scans a file, and opens it for more, without any half line at its end.
    pub(crate) fn open<T: DeserializeOwned>(
        path: &Path,
        each: impl FnMut(T, Extent) -> Result<bool, Error>,
    ) -> Result<(Self, LogProblems), Error> {
        let problems = scan(path, each)?;
        let open = || {
            let file = tracewhy_io::private::options()
                .create(true)
                .read(true)
                .write(true)
                .truncate(false)
                .open(path)?;
            file.set_len(problems.end).map(|()| file)
        };
        let file = open().map_err(|cause| Error::System(path.into(), cause))?;
        Ok((
            Self {
                path: path.into(),
                file,
                length: problems.end,
            },
            problems,
        ))
    }

    fn at(&self, offset: u64) -> io::Result<&File> {
        (&self.file)
            .seek(SeekFrom::Start(offset))
            .map(|_| &self.file)
    }

    fn failed(&self, cause: impl Into<io::Error>) -> Error {
        Error::System(self.path.clone(), cause.into())
    }

    pub(crate) fn append(&mut self, value: &impl Serialize) -> Result<Extent, Error> {
        let mut line = serde_json::to_vec(value).map_err(|it| self.failed(it))?;
        line.push(b'\n');
        if let Err(cause) = self.at(self.length).and_then(|mut it| it.write_all(&line)) {
            // Another line must not be joined to part of this one.
            self.file.set_len(self.length).ok();
            return Err(self.failed(cause));
        }
        let extent = Extent {
            start: self.length,
            length: line.len(),
        };
        self.length += line.len() as u64;
        Ok(extent)
    }

    pub(crate) fn read<T: DeserializeOwned>(&self, extent: Extent) -> Result<T, Error> {
        let mut line = vec![0; extent.length];
        self.at(extent.start)
            .and_then(|mut it| it.read_exact(&mut line))
            .map_err(|it| self.failed(it))?;
        serde_json::from_slice(&line).map_err(|it| self.failed(it))
    }

    pub(crate) fn sync(&self) -> Result<(), Error> {
        self.file.sync_data().map_err(|it| self.failed(it))
    }
}

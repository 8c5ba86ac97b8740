//! The folders that the server may read.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::Error;

/// The most files and folders in one input.
const MOST_ENTRIES: usize = 200_000;

/// Each file of some inputs, with its size and the time of its last change.
pub(super) type Stamp = Vec<(PathBuf, u64, Option<SystemTime>)>;

pub(super) struct Roots(Vec<PathBuf>);

impl Roots {
    pub(super) fn new(folders: &[PathBuf]) -> Result<Self, Error> {
        let real = |folder: &PathBuf| {
            folder
                .canonicalize()
                .ok()
                .filter(|it| it.is_dir())
                .ok_or_else(|| {
                    let message = format!("{}: there is no such folder", folder.display());
                    Error::bad_input(message, "name the folders that your agent may read")
                })
        };
        folders.iter().map(real).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn all(&self) -> &[PathBuf] {
        &self.0
    }

    /// The real path of `path`, if that exists and is inside. One that is not absolute is looked for
    /// from each folder, and then from the working one. The error does not tell what exists outside.
    pub(super) fn find(&self, path: &Path) -> Result<PathBuf, String> {
        let tries = self
            .0
            .iter()
            .map(|root| root.join(path))
            .chain([path.to_owned()]);
        let mut real = tries.filter_map(|it| it.canonicalize().ok());
        real.find(|it| self.0.iter().any(|root| it.starts_with(root)))
            .ok_or_else(|| {
                format!(
                    "{}: there is no such file or folder in those that may be read",
                    path.display()
                )
            })
    }

    /// The same, for an input, in which nothing may lead outside or be other than a file or a folder.
    pub(super) fn input(&self, path: &Path, stamp: &mut Stamp) -> Result<PathBuf, String> {
        let input = self.find(path)?;
        let (mut open, mut seen) = (vec![input.clone()], std::collections::BTreeSet::new());
        while let Some(next) = open.pop() {
            let failed = |cause| format!("{}: cannot be read: {cause}", next.display());
            let real = self.find(&next).map_err(|_| {
                format!(
                    "{}: it is a link that leaves the folders that may be read",
                    next.display()
                )
            })?;
            let about = real.metadata().map_err(failed)?;
            if about.is_file() {
                stamp.push((next.clone(), about.len(), about.modified().ok()));
            } else if !about.is_dir() {
                return Err(format!(
                    "{}: it is neither a file nor a folder",
                    next.display()
                ));
            } else if seen.insert(real) {
                let entries = fs::read_dir(&next).map_err(failed)?;
                open.extend(entries.filter_map(|it| Some(it.ok()?.path())));
            }
            if open.len() + seen.len() + stamp.len() > MOST_ENTRIES {
                return Err(format!(
                    "{}: it holds more than {MOST_ENTRIES} files",
                    path.display()
                ));
            }
        }
        Ok(input)
    }
}

//! The files of a folder, and which of them are never data.

use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Found, Input, Source, case, lower_name, overlap};
use crate::error::{Cause, Error};
use crate::recording::{self, Role};

/// The subfolder that marks a folder as an experiment's, and holds all but the log and the labels.
pub const EXPERIMENT_STATE: &str = ".experiment";
/// The file of labels that correct an experiment's judge.
pub const EXPERIMENT_LABELS: &str = "labels.csv";

/// Files that give a benchmark's answer away or are derived from its telemetry.
const NEVER_READ: &[&str] = &[
    "injection.json",
    "truth.json",
    "causal_graph.json",
    "conclusion.parquet",
];
const DERIVED_METRICS: &str = "metrics_sli";
/// Stems of the files that describe a folder.
const PAPERWORK: &[&str] = &["readme", "license", "licence", "notice", "changelog"];
/// How the names of editors' backups, swap files and lock files start, and how they end.
const LEFTOVER_STARTS: &[&str] = &["~$", "#"];
const LEFTOVER_ENDS: &[&str] = &[
    "~", ".bak", ".backup", ".orig", ".old", ".save", ".swp", ".lock",
];

/// Every file under `root`, whatever its name, and the hidden folders, which are not entered.
pub fn every_file(root: &Path) -> Result<Vec<Source>, Error> {
    let input = root.into();
    let source = |path| Source::of_file(path, &input, Found::InFolder);
    Ok(walk(root)?.into_iter().map(source).collect())
}

pub(super) fn open(root: &Path) -> Result<Input, Error> {
    let mut files = walk(root)?;
    files.retain(|path| !is_experiments_own(path));
    if let Some(case) = case::open(root, &files)? {
        return Ok(case);
    }
    overlap::drop_links(&mut files);
    let input = root.into();
    let source = |path: PathBuf| {
        let found = if is_unrelated(&path) {
            Found::Unrelated
        } else {
            Found::InFolder
        };
        Source::of_file(path, &input, found)
    };
    let sources = with_parts(files.into_iter().map(source).collect())?;
    if sources
        .iter()
        .all(|source| source.found == Found::Unrelated)
    {
        return Err(Error::new(root.display(), Cause::NoData));
    }
    Ok(Input::Recording(sources))
}

/// Tells the data files that `record` wrote, and leaves out its other files.
fn with_parts(sources: Vec<Source>) -> Result<Vec<Source>, Error> {
    let mut recordings = Vec::new();
    for source in &sources {
        if source.shown.ends_with(recording::MANIFEST)
            && let Some(folder) = source.shown.parent()
            && recording::is_recording(folder)?
        {
            recordings.push(folder.to_owned());
        }
    }
    let mut kept = Vec::new();
    for mut source in sources {
        if recordings
            .iter()
            .any(|it| source.shown.parent() == Some(it))
        {
            match recording::role(&source.shown)? {
                Role::Housekeeping => continue,
                Role::Foreign => {}
                Role::Data(part) => source.part = Some(part),
            }
        }
        if source.part.is_some_and(|part| part.extent.whole == 0) {
            source.found = Found::Unrelated;
        }
        kept.push(source);
    }
    Ok(kept)
}

/// Every file under `root` in name order. A hidden folder is listed but not entered.
fn walk(root: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    let mut entries = WalkDir::new(root)
        .min_depth(1)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                if is_unrelated(&path) && path != root {
                    files.push(path);
                    continue;
                }
                let error = error
                    .into_io_error()
                    .unwrap_or_else(|| io::ErrorKind::Other.into());
                return Err(Error::new(path.display(), Cause::Open(error)));
            }
        };
        let hidden_folder = entry.file_type().is_dir() && lower_name(entry.path()).starts_with('.');
        if hidden_folder {
            entries.skip_current_dir();
        }
        if hidden_folder || entry.file_type().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// Whether it is what `experiment` keeps beside its log of runs.
fn is_experiments_own(path: &Path) -> bool {
    [EXPERIMENT_STATE, EXPERIMENT_LABELS]
        .iter()
        .any(|it| path.ends_with(it))
        && path.with_file_name(EXPERIMENT_STATE).is_dir()
}

pub(super) fn is_unrelated(path: &Path) -> bool {
    let name = lower_name(path);
    let stem = name.split('.').next().unwrap_or_default();
    stem.is_empty()
        || PAPERWORK.contains(&stem)
        || stem.ends_with(DERIVED_METRICS)
        || NEVER_READ.contains(&name.as_str())
        || LEFTOVER_STARTS.iter().any(|start| name.starts_with(start))
        || LEFTOVER_ENDS.iter().any(|end| name.ends_with(end))
}

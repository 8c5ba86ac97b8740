//! From a path to the files behind it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tracewhy_io::temp::{TempFile, TempPath};
use walkdir::WalkDir;

use crate::error::{Cause, Error, Fault};
use crate::overlap;
use crate::recording::{self, Part, Role};

const BASELINE_PREFIX: &str = "normal_";
const CANDIDATE_PREFIX: &str = "abnormal_";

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
const DATA_EXTENSIONS: &[&str] = &[
    "json", "jsonl", "ndjson", "csv", "tsv", "parquet", "pb", "binpb", "otlp", "gz", "zst",
];
/// Words in the name of a log that is empty when all goes well.
const TROUBLE_WORDS: &[&str] = &[
    "err",
    "error",
    "errors",
    "stderr",
    "warnings",
    "failed",
    "failures",
    "exceptions",
    "debug",
];
const TELEMETRY_WORDS: &[&str] = &[
    "trace", "traces", "span", "spans", "log", "logs", "metric", "metrics", "otlp", "jaeger",
    "tempo",
];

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

/// How a file came to be read, which decides how much is forgiven.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Found {
    Named,
    InFolder,
    InCase,
    /// In a folder, under a name that rules it out.
    Unrelated,
}

/// One file, which can be read any number of times.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Source {
    /// The path as the user knows it.
    pub(crate) shown: PathBuf,
    /// The folder that the user named, or the file itself.
    pub(crate) input: Arc<Path>,
    pub(crate) found: Found,
    /// Set for a file that `record` wrote.
    pub(crate) part: Option<Part>,
    #[serde(skip)]
    spool: Option<Arc<TempPath>>,
}

impl Source {
    /// Its size in bytes, unless it is a stream, which only this process can read.
    pub fn shared_size(&self) -> Option<u64> {
        self.spool
            .is_none()
            .then(|| fs::metadata(&self.shown).map_or(0, |it| it.len()))
    }

    /// Where the bytes are.
    pub(crate) fn path(&self) -> &Path {
        self.spool.as_deref().map_or(&self.shown, |spool| spool)
    }

    pub(crate) fn lower_name(&self) -> String {
        lower_name(&self.shown)
    }

    pub(crate) fn has_data_extension(&self) -> bool {
        let name = self.lower_name();
        name.rsplit_once('.')
            .is_some_and(|(_, extension)| DATA_EXTENSIONS.contains(&extension))
    }

    /// Whether the name promises telemetry, so that skipping the file would hide a loss.
    pub(crate) fn is_named_as_telemetry(&self) -> bool {
        self.has_data_extension() && self.has_word(TELEMETRY_WORDS)
    }

    /// Whether being empty says that nothing went wrong, and not that an export failed.
    pub(crate) fn is_named_as_trouble(&self) -> bool {
        self.has_word(TROUBLE_WORDS)
    }

    fn has_word(&self, wanted: &[&str]) -> bool {
        let name = self.lower_name();
        let stem = name.split('.').next().unwrap_or_default();
        let mut words = stem.split(|c: char| !c.is_ascii_alphabetic());
        words.any(|word| wanted.contains(&word))
    }
}

/// Finds the files behind `input`: a file, a folder, or `-` for standard input.
///
/// Standard input and pipes are copied to a temporary file that lives as long as its [`Source`].
pub fn open(input: &Path) -> Result<Input, Error> {
    if input == Path::new("-") {
        return spooled(Path::new("standard input"), io::stdin().lock());
    }
    let cannot_open = |error| Error::new(input.display(), Cause::Open(error));
    let metadata = fs::metadata(input).map_err(cannot_open)?;
    if metadata.is_dir() {
        folder(input)
    } else if metadata.is_file() {
        let part = match input.parent().map(recording::is_recording).transpose()? {
            Some(true) => match recording::role(input)? {
                Role::Data(part) => Some(part),
                Role::Housekeeping | Role::Foreign => None,
            },
            _ => None,
        };
        Ok(named(input, part, None))
    } else {
        spooled(input, File::open(input).map_err(cannot_open)?)
    }
}

/// The one file behind `input`.
pub(crate) fn one_file(input: &Path) -> Result<Source, Error> {
    let is_folder = input != Path::new("-") && input.is_dir();
    let source = match (!is_folder).then(|| open(input)).transpose()? {
        Some(Input::Recording(mut sources)) => sources.pop(),
        _ => None,
    };
    source.ok_or_else(|| Error::new(input.display(), Cause::Folder))
}

/// Every file under `root`, whatever its name, and the hidden folders, which are not entered.
pub(crate) fn every_file(root: &Path) -> Result<Vec<Source>, Error> {
    let input: Arc<Path> = root.into();
    let source = |shown| Source {
        shown,
        input: Arc::clone(&input),
        found: Found::InFolder,
        part: None,
        spool: None,
    };
    Ok(walk(root)?.into_iter().map(source).collect())
}

/// Copies `reader` to a temporary file.
pub(crate) fn spool(mut reader: impl Read) -> Result<TempPath, Fault> {
    let mut file = TempFile::new().map_err(Cause::Spool)?;
    match io::copy(&mut reader, &mut file) {
        Ok(_) => Ok(file.into_temp_path()),
        Err(error) if error.raw_os_error().is_some() => Err(Cause::Spool(error).into()),
        Err(error) => Err(error.into()),
    }
}

fn spooled(shown: &Path, reader: impl Read) -> Result<Input, Error> {
    let copy = spool(reader).map_err(|fault| Error::new(shown.display(), fault))?;
    Ok(named(shown, None, Some(Arc::new(copy))))
}

fn named(path: &Path, part: Option<Part>, spool: Option<Arc<TempPath>>) -> Input {
    let source = Source {
        shown: path.into(),
        input: path.into(),
        found: Found::Named,
        part,
        spool,
    };
    Input::Recording(vec![source])
}

fn folder(root: &Path) -> Result<Input, Error> {
    let mut files = walk(root)?;
    files.retain(|path| !is_experiments_own(path));
    let input: Arc<Path> = root.into();
    let source = |path: &PathBuf, found| Source {
        shown: path.clone(),
        input: Arc::clone(&input),
        found: if is_unrelated(path) {
            Found::Unrelated
        } else {
            found
        },
        part: None,
        spool: None,
    };
    for home in [root, &root.join("converted")] {
        if is_case(&files, home) {
            let side = |prefix| side(&files, home, prefix).map(|path| source(path, Found::InCase));
            return Ok(Input::Case {
                baseline: side(BASELINE_PREFIX).collect(),
                candidate: side(CANDIDATE_PREFIX).collect(),
            });
        }
    }
    let baselines = files
        .iter()
        .filter(|path| lower_name(path).starts_with(BASELINE_PREFIX));
    if let Some(case) = baselines
        .filter_map(|path| path.parent())
        .find(|d| is_case(&files, d))
    {
        return Err(Error::new(
            root.display(),
            Cause::NestedCase(case.display().to_string()),
        ));
    }
    overlap::drop_links(&mut files);
    let sources = with_parts(
        files
            .iter()
            .map(|path| source(path, Found::InFolder))
            .collect(),
    )?;
    if sources.iter().all(|it| it.found == Found::Unrelated) {
        return Err(Error::new(root.display(), Cause::NoTelemetry));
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

fn side<'a>(
    files: &'a [PathBuf],
    home: &'a Path,
    prefix: &'a str,
) -> impl Iterator<Item = &'a PathBuf> {
    files.iter().filter(move |path| {
        path.parent() == Some(home) && lower_name(path).starts_with(prefix) && !is_unrelated(path)
    })
}

fn is_case(files: &[PathBuf], home: &Path) -> bool {
    [BASELINE_PREFIX, CANDIDATE_PREFIX]
        .iter()
        .all(|prefix| side(files, home, prefix).next().is_some())
}

/// Whether it is what `experiment` keeps beside its log of runs.
fn is_experiments_own(path: &Path) -> bool {
    [EXPERIMENT_STATE, EXPERIMENT_LABELS]
        .iter()
        .any(|it| path.ends_with(it))
        && path.with_file_name(EXPERIMENT_STATE).is_dir()
}

pub(crate) fn is_unrelated(path: &Path) -> bool {
    let name = lower_name(path);
    let stem = name.split('.').next().unwrap_or_default();
    stem.is_empty()
        || PAPERWORK.contains(&stem)
        || stem.ends_with(DERIVED_METRICS)
        || NEVER_READ.contains(&name.as_str())
        || LEFTOVER_STARTS.iter().any(|start| name.starts_with(start))
        || LEFTOVER_ENDS.iter().any(|end| name.ends_with(end))
}

fn lower_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

//! The case folders of OpenRCA 2.0, which hold both sides: `normal_traces.*`, `abnormal_logs.*` and so on.

use std::path::{Path, PathBuf};

use super::folder::is_unrelated;
use super::{Found, Input, Source, lower_name};
use crate::error::{Cause, Error};

const BASELINE_PREFIX: &str = "normal_";
const CANDIDATE_PREFIX: &str = "abnormal_";
/// How the layout names each signal, and whether a case needs records of it.
const SIGNALS: [(&str, bool); 4] = [
    ("trace", true),
    ("span", true),
    ("log", false),
    ("metric", false),
];

/// The two sides, if `root` is a case. A folder that has cases further down is an error.
pub(super) fn open(root: &Path, files: &[PathBuf]) -> Result<Option<Input>, Error> {
    let input = root.into();
    let source = |path: &PathBuf| {
        let name = lower_name(path);
        let signal = SIGNALS.iter().find(|(signal, _)| name.contains(signal));
        let found = signal.map_or(Found::InFolder, |&(_, is_required)| Found::InCase {
            is_required,
        });
        Source::of_file(path.clone(), &input, found)
    };
    for home in [root, &root.join("converted")] {
        if is_case(files, home) {
            return Ok(Some(Input::Case {
                baseline: side(files, home, BASELINE_PREFIX).map(source).collect(),
                candidate: side(files, home, CANDIDATE_PREFIX).map(source).collect(),
            }));
        }
    }
    let baselines = (files.iter()).filter(|path| lower_name(path).starts_with(BASELINE_PREFIX));
    let mut homes = baselines.filter_map(|path| path.parent());
    match homes.find(|home| is_case(files, home)) {
        Some(case) => Err(Error::new(
            root.display(),
            Cause::NestedCase(case.display().to_string()),
        )),
        None => Ok(None),
    }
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

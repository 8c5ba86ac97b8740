//! Finds the answers or runs under a path, and the case of each.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tracewhy_command::Error;
use tracewhy_model::counted;

use super::files::parent;
use super::known::{Known, Truths, find};
use super::pool::file_name;
use crate::read::read_attempts;
use crate::results::Attempt;

const ENDINGS: [&str; 4] = [".json", ".jsonl", ".md", ".txt"];
const COMPRESSED: [&str; 2] = [".gz", ".zst"];
/// Beyond this many, what was skipped is counted and not named.
const NAMED_SKIPS: usize = 8;

/// An attempt with its case.
pub(super) struct Paired<'a> {
    pub file: &'a Path,
    pub setup: String,
    /// Its position among the cases.
    pub case: usize,
    pub attempt: Attempt,
}

/// A file's name without its endings, if it can hold an attempt.
fn stem(path: &Path) -> Option<String> {
    let name = file_name(path);
    let without = |name: &str, endings: &[&str]| {
        let ending = endings
            .iter()
            .find(|it| name.to_ascii_lowercase().ends_with(*it))?;
        Some(name[..name.len() - ending.len()].to_owned())
    };
    without(&without(&name, &COMPRESSED).unwrap_or(name), &ENDINGS)
}

/// The file that was named, or those in a folder.
pub(super) fn files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    match path.is_dir() {
        true => find(path, |it| it.is_file() && stem(it).is_some()),
        false => Ok(vec![path.to_owned()]),
    }
}

/// Reads `files`, which lie under `root`, and applies `work` to each attempt that has a case. What
/// has none, or what `work` refuses, is skipped with a warning, unless nothing else is left.
pub(super) fn each<'a, T: Send>(
    (root, files): (&Path, &'a [PathBuf]),
    truths: &Truths,
    work: impl Fn(Paired<'a>) -> Result<T, String> + Sync,
) -> Result<(Vec<T>, Vec<String>), Error> {
    let of_file = |file: &'a PathBuf| -> Result<Vec<Result<T, String>>, Error> {
        let attempts = match read_attempts(file) {
            Err(error) if file != root && error.is_bad_input() && !error.is_other_version() => {
                vec![Attempt::failed(error.to_string())]
            }
            read => read.map_err(Error::reading)?,
        };
        let is_alone = file == root && attempts.len() == 1;
        // Among many, such a file is one failed attempt. Alone, it is more likely the wrong file.
        if let [only] = &attempts[..]
            && is_alone
            && only.answer.is_none()
            && only.steps.is_empty()
            && only.case.is_none()
            && let Some(problem) = &only.problem
        {
            let name = file.display().to_string();
            return Err(Error::bad_input(
                if problem.starts_with(&name) {
                    problem.clone()
                } else {
                    format!("{name}: {problem}")
                },
                "give an answer with `root_causes`, or a run's messages; docs/reference/grading.md shows their shapes",
            ));
        }
        let one = |attempt| pair(root, file, attempt, truths, is_alone).and_then(&work);
        let placed = |why: String| format!("{}: {why}", file.display());
        Ok(attempts
            .into_iter()
            .map(|it| one(it).map_err(placed))
            .collect())
    };
    let results: Vec<_> = files.par_iter().map(of_file).collect();
    let (mut done, mut skipped) = (Vec::new(), Vec::new());
    for of_file in results {
        for result in of_file? {
            result.map_or_else(|why| skipped.push(why), |it| done.push(it));
        }
    }
    if done.is_empty() {
        let none = || format!("{}: the folder holds no answers or runs", root.display());
        return Err(Error::bad_input(
            skipped.into_iter().next().unwrap_or_else(none),
            "give JSON files that are named after their cases, or that have a key `case`; \
             docs/reference/grading.md shows their shapes",
        ));
    }
    let more = skipped.len().saturating_sub(NAMED_SKIPS) as u64;
    let named = skipped
        .iter()
        .take(NAMED_SKIPS)
        .map(|why| format!("{why}; skipped"));
    let more = (more > 0).then(|| format!("skipped {}", counted(more, "more file")));
    Ok((done, named.chain(more).collect()))
}

fn pair<'a>(
    root: &Path,
    file: &'a Path,
    attempt: Attempt,
    Truths { cases, is_set }: &Truths,
    is_alone: bool,
) -> Result<Paired<'a>, String> {
    let whole = std::path::absolute(file).unwrap_or_default();
    let within = file.strip_prefix(root).unwrap_or(file);
    let position = |fits: &dyn Fn(&Known) -> bool| cases.iter().position(fits);
    let lists_file = |it: &Known| {
        it.listed
            .run
            .as_ref()
            .is_some_and(|run| whole.ends_with(run))
    };
    let by_file = whole.with_file_name(stem(file).unwrap_or_default());
    let by_folder = || position(&|it| parent(&whole).ends_with(&it.name));
    let by_name = match &attempt.case {
        Some(case) => position(&|it| it.name == *case && it.listed.setup == attempt.setup)
            .or_else(|| position(&|it| it.name == *case)),
        None => position(&|it| by_file.ends_with(&it.name)).or_else(by_folder),
    };
    // Runs that do not say otherwise are all of the one case that was given.
    let only = (!is_set && (is_alone || attempt.case.is_none())).then_some(0);
    let Some(case) = position(&lists_file).or(by_name).or(only) else {
        return Err(match (&attempt.case, &attempt.problem) {
            (Some(case), _) => format!("the truth has no case `{case}`"),
            (None, Some(problem)) => format!("it is named after no case, and {problem}"),
            (None, None) => "it is named after no case".to_owned(),
        });
    };
    // The folders above the case's name tell set-ups apart.
    let name = Path::new(&cases[case].name);
    let own_parts = match name.components().count() {
        parts if by_file.ends_with(name) => parts,
        parts if parent(&whole).ends_with(name) => parts + 1,
        _ => 1,
    };
    let folder = within
        .ancestors()
        .nth(own_parts)
        .map(|it| it.display().to_string());
    let listed = cases[case]
        .listed
        .setup
        .clone()
        .filter(|_| lists_file(&cases[case]));
    let setup = listed
        .or(folder.filter(|it| !it.is_empty()))
        .or(attempt.setup.clone());
    Ok(Paired {
        setup: setup.unwrap_or_else(|| file_name(root)),
        file,
        case,
        attempt,
    })
}

impl Paired<'_> {
    /// Takes the answer that an index gives for this very run, over what the run ends with.
    pub(super) fn with_prediction(mut self, known: &Known) -> Self {
        let listed = &known.listed;
        let is_own = listed.run.as_ref().is_some_and(|run| {
            std::path::absolute(self.file).is_ok_and(|whole| whole.ends_with(run))
        });
        let is_open = self.attempt.answer.is_none() && self.attempt.case.is_none();
        if let Some(predicted) = &listed.predicted
            && !self.attempt.steps.is_empty()
            && (is_own || is_open)
        {
            self.attempt.answer.clone_from(&predicted.answer);
            self.attempt.problem.clone_from(&predicted.problem);
        }
        self
    }

    /// Says so if the attempt names another case than the one that it was given.
    pub(super) fn mismatch(&self, known: &Known) -> Option<String> {
        let is_named = known.folder.is_some() || known.listed.case.is_some();
        let case = self
            .attempt
            .case
            .as_ref()
            .filter(|&it| is_named && *it != known.name)?;
        Some(format!(
            "the log is of the case `{case}`, and the truth of `{}`",
            known.name
        ))
    }
}

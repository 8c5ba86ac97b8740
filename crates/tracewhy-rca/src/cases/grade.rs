//! `rca grade`: investigations against the truth of their cases.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tracewhy_command::Error;

use super::attempts::{self, Paired};
use super::files::parent;
use super::known::Truths;
use super::score::reading;
use crate::results::{Grade, Graded};

/// How to grade.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct GradeOptions {
    /// Take older graphs with their defects, as the benchmark's own code does.
    pub faithful: bool,
}

/// Grades one run, or a folder of them. Without `truth`, `runs` is an index that lists each run's
/// file beside its true graph.
pub fn grade(
    runs: impl AsRef<Path>,
    truth: Option<&Path>,
    options: &GradeOptions,
) -> Result<Graded, Error> {
    let runs = runs.as_ref();
    let is_index = truth.is_none_or(|truth| truth == runs && !runs.is_dir());
    let truths = match Truths::read(truth.unwrap_or(runs)) {
        Err(error) if truth.is_none() && error.is_bad_input() && runs.exists() => {
            return Err(no_truth(error.to_string()));
        }
        read => read?,
    };
    let files = match is_index {
        true => listed(runs, &truths)?,
        false => attempts::files(runs)?,
    };
    let pool = rayon::ThreadPoolBuilder::new().stack_size(crate::STACK_BYTES);
    let interrupt = tracewhy_model::interrupt::Interrupt::current();
    let pool = pool.start_handler(move |_| interrupt.watch());
    let pool = pool.build().map_err(Error::threads)?;
    let each = || attempts::each((runs, &files), &truths, |it| one(it, &truths, options));
    let (mut grades, skipped) = pool.install(each)?;
    if grades.len() == 1 && skipped.is_empty() && !runs.is_dir() {
        return Ok(Graded::One(Box::new(grades.remove(0))));
    }
    let mut grades = crate::grades(grades);
    grades.warnings.splice(..0, skipped);
    Ok(Graded::Many(grades))
}

fn no_truth(message: String) -> Error {
    let hint = "name the truth with --truth, or give an index whose lines have `trajectory`";
    Error::bad_input(message, hint)
}

/// The files that an index names.
fn listed(index: &Path, truths: &Truths) -> Result<Vec<PathBuf>, Error> {
    let runs = truths.cases.iter().filter_map(|it| it.listed.run.as_ref());
    match BTreeSet::from_iter(runs.map(|run| parent(index).join(run))) {
        none if none.is_empty() => Err(no_truth(format!("{}: it lists no runs", index.display()))),
        files => Ok(files.into_iter().collect()),
    }
}

fn one(paired: Paired<'_>, truths: &Truths, options: &GradeOptions) -> Result<Grade, String> {
    let known = &truths.cases[paired.case];
    let paired = paired.with_prediction(known);
    let attempt = &paired.attempt;
    // A log without messages is that of a method that makes no queries, which is still compared.
    if attempt.steps.is_empty() && (attempt.case.is_none() || attempt.setup.is_none()) {
        return Err(
            match attempt
                .problem
                .as_ref()
                .filter(|_| attempt.answer.is_none())
            {
                Some(problem) => format!("it holds no conversation: {problem}"),
                None => {
                    "it holds an answer and no conversation, so only `rca score` applies".into()
                }
            },
        );
    }
    let mut grade = crate::grade(attempt, &known.listed.truth, reading(options.faithful));
    grade.run = paired.file.display().to_string();
    grade.case.clone_from(&known.name);
    grade.score.case.clone_from(&known.name);
    grade.warnings.extend(paired.mismatch(known));
    grade.setup = paired.setup;
    Ok(grade)
}

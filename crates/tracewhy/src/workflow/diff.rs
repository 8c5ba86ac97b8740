//! `workflow diff`: read both sides, compare them, and keep a person's approvals.

use std::path::{Path, PathBuf};

use tracewhy_model::workflow::{Calibration, Collection, Diff};
use tracewhy_workflow::{Approvals, Gate};

use super::{Models, stored};
use crate::{Error, Llm};

/// What is asked of [`diff`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// The models that align steps and check rewordings.
    pub models: Models,
    /// A file of rewordings that pass, as [`approve`] makes it.
    pub approvals: Option<PathBuf>,
    /// A file of thresholds, as [`calibrate`](super::calibrate) makes it.
    pub calibration: Option<PathBuf>,
    /// An LLM that is sent both workflows, and marks the candidate.
    pub judge: Option<Llm>,
}

/// Names each change from `golden` to `candidate`, and says whether the candidate may ship.
///
/// Each is a file, a folder, or `-` for standard input. Two sets are compared by id. A workflow in
/// a set that cannot be read is no error: its pair has an `error`, and the verdict is not `same`.
pub fn diff(
    golden: impl AsRef<Path>,
    candidate: impl AsRef<Path>,
    options: &DiffOptions,
) -> Result<Diff, Error> {
    let approvals = options
        .approvals
        .as_deref()
        .map(approvals)
        .transpose()?
        .unwrap_or_default();
    let read = |path| {
        stored::read::<Calibration>(
            path,
            Calibration::SCHEMA,
            "make one with `tracewhy workflow calibrate WORKFLOWS -o FILE`",
        )
    };
    let calibration = options.calibration.as_deref().map(read).transpose()?;
    let judge = options.judge.as_ref().map(Llm::connect).transpose()?;
    let mut inputs = sides([golden.as_ref(), candidate.as_ref()])?;
    let approvals = approvals.masked(&tracewhy_workflow::mask_credentials(&mut inputs));
    let models = options.models.open();
    let gate = Gate {
        language: models.as_ref(),
        approvals: &approvals,
        calibration: calibration.as_ref(),
    };
    let mut diff = gate.diff(inputs)?;
    if let Some(judge) = &judge {
        tracewhy_workflow::judge(&mut diff, judge)?;
    }
    if let Some(calibration) = calibration.filter(|it| it.model != options.models.name()) {
        let made = calibration.model.unwrap_or("no model".to_owned());
        diff.warnings.push(format!(
            "the calibration was made with {made}, so its rates do not hold for this run"
        ));
    }
    diff.warnings
        .extend(models.iter().flat_map(|it| it.0.warnings()));
    Ok(diff)
}

/// The text of an approvals file that has all that `file` has, if it exists, and the reviews of
/// `diff` with these codes. The code `all` stands for every review.
pub fn approve(
    diff: &Diff,
    codes: &[impl AsRef<str>],
    file: impl AsRef<Path>,
) -> Result<String, Error> {
    let file = Some(file.as_ref()).filter(|it| it.exists());
    let mut approvals = file.map(approvals).transpose()?.unwrap_or_default();
    for code in codes.iter().map(AsRef::as_ref) {
        let is_all = code == "all";
        let mut reviews = diff
            .whole
            .changes
            .iter()
            .filter(|it| it.approval.as_ref().is_some_and(|it| is_all || it == code))
            .peekable();
        if !is_all && reviews.peek().is_none() {
            let hint = "run the diff without --approve to see the codes; only a review has one, and it changes with the text";
            return Err(Error::bad_input(
                format!("no review here has the code {code}"),
                hint,
            ));
        }
        reviews.for_each(|change| approvals.approve(change));
    }
    Ok(format!("{:#}\n", serde_json::json!(approvals)))
}

fn approvals(path: &Path) -> Result<Approvals, Error> {
    stored::read(
        path,
        Approvals::SCHEMA,
        "`workflow diff --approvals FILE --approve CODE` makes one",
    )
}

/// Two sets, or one readable workflow on each side.
fn sides(paths: [&Path; 2]) -> Result<[Collection; 2], Error> {
    if paths.iter().all(|&it| it == Path::new("-")) {
        return Err(Error::bad_input(
            "standard input cannot be both sides".to_owned(),
            "give a file for one of them",
        ));
    }
    let read = |path| tracewhy_ingest::read_workflows(path).map_err(Error::reading);
    let (golden, candidate) = rayon::join(|| read(paths[0]), || read(paths[1]));
    let mut sides = [golden?, candidate?];
    if sides.iter().all(|it| it.is_set) && sides.iter().any(|it| it.entries.len() > 1) {
        return Ok(sides);
    }
    for (side, path) in sides.iter_mut().zip(paths) {
        side.is_set = false;
        match &side.entries[..] {
            [only] => {
                let refuse = |cause: &String| {
                    Error::bad_input(cause.clone(), "fix it, and run the diff again")
                };
                only.workflow.as_ref().map_err(refuse)?;
            }
            all => {
                let message = format!(
                    "{}: it holds {} workflows, and the other side holds one",
                    path.display(),
                    all.len()
                );
                return Err(Error::bad_input(
                    message,
                    "give two files of one workflow, or two sets",
                ));
            }
        }
    }
    Ok(sides)
}

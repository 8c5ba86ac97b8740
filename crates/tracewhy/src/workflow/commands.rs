//! The options of the `workflow` commands, and the models and LLMs that they name.

use std::path::{Path, PathBuf};

use tracewhy_workflow::Recipe;
use tracewhy_workflow::files::{self, Perturbed, Reviewers};
use tracewhy_workflow::model::{Calibration, Diff, Perturbation};

use super::Models;
use crate::llm::Asker;
use crate::{Error, Llm};

/// What is asked of [`diff`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// The models that align steps and check rewordings.
    pub models: Models,
    /// A file of rewordings that pass, as [`approve`](super::approve) makes it.
    pub approvals: Option<PathBuf>,
    /// A file of thresholds, as [`calibrate`] makes it.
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
    let judge = connect(&options.judge)?;
    let models = options.models.open();
    let reviewers = Reviewers {
        language: models.as_ref(),
        model: options.models.name(),
        judge: judge.as_ref(),
    };
    let (approvals, calibration) = (options.approvals.as_deref(), options.calibration.as_deref());
    let mut diff = files::diff(
        [golden.as_ref(), candidate.as_ref()],
        approvals,
        calibration,
        &reviewers,
    )?;
    diff.warnings
        .extend(models.iter().flat_map(|models| models.0.warnings()));
    Ok(diff)
}

/// What is asked of [`perturb`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PerturbOptions {
    /// All five by default.
    pub kinds: Vec<Perturbation>,
    /// The percentages of steps to touch: 10, 30 and 50 by default.
    pub levels: Vec<u8>,
    /// The same seed gives the same variants.
    pub seed: u64,
    /// Workflows with fewer steps are left out.
    pub min_steps: usize,
    /// An LLM that is sent each workflow's steps, and rewords them in the place of the rules.
    pub reworder: Option<Llm>,
}

impl Default for PerturbOptions {
    fn default() -> Self {
        Self {
            kinds: Perturbation::ALL.into(),
            levels: vec![10, 30, 50],
            seed: 0,
            min_steps: 1,
            reworder: None,
        }
    }
}

impl PerturbOptions {
    fn make(&self, input: &Path) -> Result<files::Made, Error> {
        let recipe = Recipe {
            kinds: self.kinds.clone(),
            levels: self.levels.clone(),
            seed: self.seed,
        };
        files::make(
            input,
            recipe,
            self.min_steps,
            connect(&self.reworder)?.as_ref(),
        )
    }
}

/// Makes seeded, validated variants of each workflow in `input`.
pub fn perturb(input: impl AsRef<Path>, options: &PerturbOptions) -> Result<Perturbed, Error> {
    options.make(input.as_ref()).map(Perturbed::of)
}

/// What is asked of [`calibrate`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CalibrateOptions {
    /// The variants to score.
    pub variants: PerturbOptions,
    /// The models that [`diff`] will use.
    pub models: Models,
    /// The share of harmless variants on which the bundle may alert: 0.05 by default.
    pub false_alarms: f64,
    /// An LLM that is sent each variant with its golden workflow, and marks it.
    pub judge: Option<Llm>,
}

impl Default for CalibrateOptions {
    fn default() -> Self {
        Self {
            variants: PerturbOptions::default(),
            models: Models::default(),
            false_alarms: 0.05,
            judge: None,
        }
    }
}

/// Measures how each metric answers to known damage on the workflows in `input`, and sets
/// thresholds. The result, as JSON, is the file that [`diff`] reads.
pub fn calibrate(
    input: impl AsRef<Path>,
    options: &CalibrateOptions,
) -> Result<Calibration, Error> {
    if !(0.0..1.0).contains(&options.false_alarms) {
        return Err(Error::bad_input(
            "the share of false alarms is out of range".to_owned(),
            "give one under 100%",
        ));
    }
    let judge = connect(&options.judge)?;
    let made = options.variants.make(input.as_ref())?;
    let models = options.models.open();
    let reviewers = Reviewers {
        language: models.as_ref(),
        model: options.models.name(),
        judge: judge.as_ref(),
    };
    let mut calibration =
        files::calibrate(input.as_ref(), &made, options.false_alarms, &reviewers)?;
    let reworder = options.variants.reworder.as_ref();
    calibration.reworded_by = reworder.map_or("rule", Llm::model).to_owned();
    calibration
        .warnings
        .extend(models.iter().flat_map(|models| models.0.warnings()));
    Ok(calibration)
}

fn connect(llm: &Option<Llm>) -> Result<Option<Asker>, Error> {
    llm.as_ref().map(Llm::connect).transpose()
}

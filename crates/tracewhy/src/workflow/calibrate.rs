//! `workflow calibrate`: perturb, compare, and set thresholds.

use std::path::Path;

use tracewhy_model::workflow::Calibration;
use tracewhy_workflow::{Approvals, Gate, Trials};

use super::perturb::make;
use super::{Models, PerturbOptions};
use crate::{Error, Llm};

/// What is asked of [`calibrate`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CalibrateOptions {
    /// The variants to score.
    pub variants: PerturbOptions,
    /// The models that [`diff`](super::diff) will use.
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
/// thresholds. The result, as JSON, is the file that [`diff`](super::diff) reads.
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
    let judge = options.judge.as_ref().map(Llm::connect).transpose()?;
    let made = make(input.as_ref(), &options.variants)?;
    let used = made.workflows.iter().filter(|it| !it.2.made.is_empty());
    let variants: Vec<_> = used
        .clone()
        .flat_map(|(_, golden, it)| it.made.iter().map(move |it| (golden, it)))
        .collect();
    if variants.iter().all(|it| it.0.steps == variants[0].0.steps) {
        let message = format!(
            "{}: it has one workflow, so none can be left out to test the thresholds",
            input.as_ref().display()
        );
        return Err(Error::bad_input(
            message,
            "give a folder or a JSON-lines file of workflows, 20 or more if you can",
        ));
    }
    let models = options.models.open();
    let gate = Gate {
        language: models.as_ref(),
        approvals: &Approvals::default(),
        calibration: None,
    };
    let mut trials = Trials::run(&gate, &variants, options.variants.seed)?;
    if let Some(judge) = &judge {
        trials.judge(&variants, judge)?;
    }
    let mut calibration = Calibration {
        schema: Calibration::SCHEMA.to_owned(),
        workflows: used.count(),
        seed: options.variants.seed,
        model: options.models.name(),
        reworded_by: options
            .variants
            .reworder
            .as_ref()
            .map_or("rule", Llm::model)
            .to_owned(),
        warnings: made.warnings.clone(),
        ..Calibration::default()
    };
    trials.conclude(options.false_alarms, &mut calibration);
    calibration
        .warnings
        .extend(models.iter().flat_map(|it| it.0.warnings()));
    Ok(calibration)
}

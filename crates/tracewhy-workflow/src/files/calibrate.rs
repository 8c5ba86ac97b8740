//! `workflow calibrate`: perturb, compare, and set thresholds.

use std::path::Path;

use tracewhy_command::Error;

use super::{Made, Reviewers};
use crate::model::Calibration;
use crate::{Adviser, Approvals, Gate, Language, Trials};

/// Scores the variants that were made of `input`, and sets thresholds that alert on no more than the
/// share `false_alarms` of the harmless ones.
pub fn calibrate(
    input: &Path,
    made: &Made,
    false_alarms: f64,
    reviewers: &Reviewers<'_, impl Language<Error = Error>, impl Adviser<Error = Error>>,
) -> Result<Calibration, Error> {
    let used = made.workflows.iter().filter(|it| !it.2.made.is_empty());
    let variants: Vec<_> = used
        .clone()
        .flat_map(|(_, golden, it)| it.made.iter().map(move |it| (golden, it)))
        .collect();
    if variants.iter().all(|it| it.0.steps == variants[0].0.steps) {
        let message = format!(
            "{}: it has one workflow, so none can be left out to test the thresholds",
            input.display()
        );
        return Err(Error::bad_input(
            message,
            "give a folder or a JSON-lines file of workflows, 20 or more if you can",
        ));
    }
    let gate = Gate {
        language: reviewers.language,
        approvals: &Approvals::default(),
        calibration: None,
    };
    let mut trials = Trials::run(&gate, &variants, made.seed)?;
    if let Some(judge) = reviewers.judge {
        trials.judge(&variants, judge)?;
    }
    let mut calibration = Calibration {
        schema: Calibration::SCHEMA.to_owned(),
        workflows: used.count(),
        seed: made.seed,
        model: reviewers.model.clone(),
        warnings: made.warnings.clone(),
        ..Calibration::default()
    };
    trials.conclude(false_alarms, &mut calibration);
    Ok(calibration)
}

//! Scores variants with known damage, and sets thresholds by them.

mod bundle;
mod curves;

use std::collections::BTreeSet;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::compare::Gate;
use crate::judge::mark;
use crate::language::{Adviser, Language};
use crate::model::{
    Alert, Calibration, ChangeKind, Comparison, Metrics, Perturbation, Threshold, Workflow,
};
use crate::perturb::Variant;

/// With fewer workflows than this, the rates are too rough to plan by.
const FEW: usize = 20;

/// Variants that were compared with their golden workflows.
#[derive(Debug, Default)]
pub struct Trials {
    trials: Vec<Trial>,
    warnings: BTreeSet<String>,
}

#[derive(Debug)]
struct Trial {
    /// A hash of the golden workflow's steps. Copies of a workflow share it, and so share a fold.
    family: u64,
    kind: Perturbation,
    level: u8,
    result: Comparison,
}

impl Trials {
    /// Compares each variant with its golden workflow.
    pub fn run<L: Language>(
        gate: &Gate<'_, L>,
        variants: &[(&Workflow, &Variant)],
        seed: u64,
    ) -> Result<Self, L::Error> {
        let pairs: Vec<_> = variants
            .iter()
            .map(|&(golden, it)| [golden, &it.workflow])
            .collect();
        let trials =
            variants
                .iter()
                .zip(gate.compare(&pairs)?)
                .map(|(&(golden, variant), result)| Trial {
                    family: golden.steps.iter().fold(seed, |hash, step| {
                        xxh3_64_with_seed(step.text.as_bytes(), hash)
                    }),
                    kind: variant.kind,
                    level: variant.level,
                    result,
                });
        Ok(Self {
            trials: trials.collect(),
            warnings: BTreeSet::new(),
        })
    }

    /// Adds an LLM's marks. `variants` are those that were run.
    pub fn judge<A: Adviser>(
        &mut self,
        variants: &[(&Workflow, &Variant)],
        adviser: &A,
    ) -> Result<(), A::Error> {
        for (trial, &(golden, variant)) in self.trials.iter_mut().zip(variants) {
            self.warnings.extend(mark(
                &mut trial.result,
                [golden, &variant.workflow],
                adviser,
            )?);
        }
        Ok(())
    }

    /// How many different workflows they come from.
    fn families(&self) -> usize {
        self.trials
            .iter()
            .map(|it| it.family)
            .collect::<BTreeSet<_>>()
            .len()
    }

    /// Fills in what follows from the trials. `false_alarms` is the share of harmless variants on
    /// which the whole bundle may alert. It needs two families, so that one can be left out.
    pub fn conclude(self, false_alarms: f64, calibration: &mut Calibration) {
        calibration.variants = self.trials.len();
        calibration.curves = curves::curves(&self.trials);
        bundle::fit_and_test(&self.trials, false_alarms, calibration);
        if self.families() < FEW {
            calibration.warnings.push(format!(
                "with {} different workflows the rates are rough; see their intervals",
                self.families()
            ));
        }
        calibration.warnings.extend(self.warnings);
    }
}

impl Trial {
    fn is_named(&self) -> bool {
        let kind = match self.kind {
            Perturbation::Missing => ChangeKind::Missing,
            Perturbation::Compressed => ChangeKind::Merged,
            Perturbation::Reworded => ChangeKind::Reworded,
            Perturbation::Reordered => ChangeKind::Reordered,
            Perturbation::Altered => ChangeKind::Altered,
        };
        self.result.changes.iter().any(|it| it.kind == kind)
    }
}

fn trips(threshold: &Threshold, metrics: &Metrics) -> Option<f64> {
    metrics
        .get(threshold.metric)
        .filter(|&value| value < threshold.below)
}

/// The thresholds that some metrics fall below.
pub(crate) fn alerts(calibration: &Calibration, metrics: &Metrics) -> Vec<Alert> {
    let alert = |threshold: &Threshold| {
        let (
            &Threshold {
                kind,
                metric,
                below,
                ..
            },
            value,
        ) = (threshold, trips(threshold, metrics)?);
        let curves = calibration
            .curves
            .iter()
            .filter(|it| (it.kind, it.metric) == (kind, metric));
        let nearest = curves
            .flat_map(|it| &it.points)
            .min_by(|a, b| (a.mean - value).abs().total_cmp(&(b.mean - value).abs()));
        Some(Alert {
            metric,
            value,
            below,
            kind,
            like_level: nearest.map(|it| it.level),
        })
    };
    calibration.bundle.iter().filter_map(alert).collect()
}

//! How the metrics answer to known damage, and the thresholds that follow. This is a stored format.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Metric;

/// A way to make a variant of a workflow.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Perturbation {
    /// Steps are dropped, and their neighbours joined.
    Missing,
    /// Neighbouring steps become one.
    Compressed,
    /// Steps say the same in other words. It is the one harmless kind.
    Reworded,
    /// Steps change places with ones that depend on them.
    Reordered,
    /// Steps get a small edit that changes what they do.
    Altered,
}

/// The result of `workflow calibrate`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Calibration {
    /// [`Self::SCHEMA`].
    pub schema: String,
    /// How many workflows it rests on.
    pub workflows: usize,
    /// How many variants of them.
    pub variants: usize,
    /// The seed of the variants and the folds.
    pub seed: u64,
    /// The embedding model, under which alone the thresholds hold.
    pub model: Option<String>,
    /// `rule`, or the name of the LLM that reworded.
    pub reworded_by: String,
    /// One for each kind and metric.
    pub curves: Vec<Curve>,
    /// At most one for each kind. A kind that no metric shows has none.
    pub bundle: Vec<Threshold>,
    /// Harmless variants on which any threshold alerts, on workflows that were left out.
    pub false_alarms: Option<Rate>,
    /// How the bundle and the verdict fare on each kind.
    pub kinds: Vec<KindResult>,
    /// What was left out.
    pub warnings: Vec<String>,
}

/// A metric's mean at each level of one kind.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Curve {
    /// What was done.
    pub kind: Perturbation,
    /// What was measured.
    pub metric: Metric,
    /// By rising level.
    pub points: Vec<Point>,
    /// The fall from the first level to the last, over the rise in level.
    pub sensitivity: Option<f64>,
}

/// A metric at one level.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    /// The share of steps that was asked for, from 0 to 1.
    pub level: f64,
    /// How many variants.
    pub variants: usize,
    /// Their mean score.
    pub mean: f64,
    /// Its standard error.
    pub se: Option<f64>,
    /// The mean less the expected score: 1 for rewording, and else 1 less the level.
    pub residual: f64,
}

/// Alert when a metric is below a value.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Threshold {
    /// What it watches for. For `reworded`, more rewording than the harmless variants had.
    pub kind: Perturbation,
    /// The metric that tells that kind best from harmless rewording.
    pub metric: Metric,
    /// The value.
    pub below: f64,
    /// Variants of its kind that it lets by, on workflows that were left out.
    pub misses: Option<Rate>,
    /// Harmless variants on which it alerts, on workflows that were left out.
    pub false_alarms: Option<Rate>,
}

/// The shares of one kind's variants that raise no alarm.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KindResult {
    /// What was done.
    pub kind: Perturbation,
    /// Those that pass the whole bundle, on workflows that were left out.
    pub pass_bundle: Rate,
    /// Those that pass the thresholds which the WorkflowPerturb paper recommends.
    pub pass_published: Rate,
    /// Those whose verdict is `same`.
    pub pass_verdict: Rate,
    /// Those in which the diff names that kind of change.
    pub named: Rate,
}

/// A share of variants.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rate {
    /// How many.
    pub count: usize,
    /// Of how many.
    pub of: usize,
    /// Their ratio.
    pub rate: f64,
    /// Its 95% interval, which allows for variants that share a workflow.
    pub interval: [f64; 2],
}

/// A threshold that a pair falls below.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Alert {
    /// The metric.
    pub metric: Metric,
    /// The pair's score.
    pub value: f64,
    /// The threshold.
    pub below: f64,
    /// What the threshold watches for.
    pub kind: Perturbation,
    /// The level of that kind whose mean score is nearest.
    pub like_level: Option<f64>,
}

impl Calibration {
    /// The format and its version.
    pub const SCHEMA: &str = "tracewhy.calibration/1";
}

impl Perturbation {
    /// Every kind.
    pub const ALL: [Self; 5] = [
        Self::Missing,
        Self::Compressed,
        Self::Reworded,
        Self::Reordered,
        Self::Altered,
    ];

    /// As in JSON.
    pub fn name(self) -> &'static str {
        ["missing", "compressed", "reworded", "reordered", "altered"][self as usize]
    }
}

//! Credit for the steps of paths.

use schemars::JsonSchema;
use serde::Serialize;

/// The answer of `causal paths`.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Paths {
    /// `tracewhy.paths/1`.
    pub schema: &'static str,
    /// The answer in a sentence, and what it does not mean.
    pub summary: String,
    /// How many journeys there are.
    pub journeys: f64,
    /// How many of them succeeded.
    pub conversions: f64,
    /// How many steps the Markov chain remembers.
    pub order: usize,
    /// The largest removal effect first.
    pub channels: Vec<Channel>,
    /// What to know before relying on it.
    pub warnings: Vec<String>,
}

/// One channel or tool. Each model shares out the conversions, or their value if that is given.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Channel {
    /// Its name.
    pub name: String,
    /// The journeys that pass it.
    pub journeys: f64,
    /// The share of those that succeed.
    pub rate_with: f64,
    /// The share of the others that succeed.
    pub rate_without: Option<f64>,
    /// The share of the chain's conversions that is lost if it leads nowhere.
    pub removal_effect: f64,
    /// Credit in proportion to the removal effect.
    pub markov: f64,
    /// Its Shapley value, where a coalition is worth the paths that stay within it.
    pub shapley: f64,
    /// All credit to the first step.
    pub first_touch: f64,
    /// All credit to the last.
    pub last_touch: f64,
    /// Equal credit to each step.
    pub linear_touch: f64,
    /// 40% to each end, and 20% to the steps between.
    pub position: f64,
    /// Each step has half the credit of the next.
    pub time_decay: f64,
}

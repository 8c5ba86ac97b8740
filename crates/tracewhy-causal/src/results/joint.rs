//! The effects of several settings at once.

use schemars::JsonSchema;
use serde::Serialize;

use super::Estimate;

/// Several settings in one model.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Joint {
    /// Each level against its setting's first, averaged over the other settings as they occur.
    pub effects: Vec<LevelEffect>,
    /// Each pair of settings, the clearest first.
    pub interactions: Vec<Interaction>,
    /// For each setting with three or more ordered levels.
    pub returns: Vec<Returns>,
    /// The column of the cost.
    pub cost: Option<String>,
    /// The set-ups that occur, the best first.
    pub setups: Vec<Setup>,
}

/// One level of one setting.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct LevelEffect {
    /// The setting.
    pub treatment: String,
    /// The level.
    pub level: String,
    /// The level that it is compared with.
    pub against: String,
    /// The effect, with a p-value corrected for the number of effects.
    #[serde(flatten)]
    pub effect: Estimate,
}

/// What two settings do together, beyond the sum of what each does alone.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Interaction {
    /// The settings.
    pub treatments: [String; 2],
    /// The levels at which it is clearest.
    pub levels: [String; 2],
    /// Its size there. The p-value is for all levels together, corrected for the number of pairs.
    #[serde(flatten)]
    pub effect: Estimate,
}

/// What each further step of an ordered setting brings.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Returns {
    /// The setting.
    pub treatment: String,
    /// Each level against the one before.
    pub steps: Vec<LevelEffect>,
    /// Whether the first step helps, and the last helps clearly less for each unit.
    pub diminishing: bool,
    /// The test that both bring the same, corrected for the number of ordered settings.
    pub p_value: f64,
}

/// One level of each setting.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Setup {
    /// Each as `setting=level`.
    pub levels: Vec<String>,
    /// The rows that have it.
    pub n: usize,
    /// The mean outcome if every row had it.
    pub quality: f64,
    /// Its 95% interval, which does not allow for picking the best.
    pub interval: [f64; 2],
    /// The mean cost if every row had it.
    pub cost: Option<f64>,
    /// Whether no other is both better and cheaper.
    pub on_front: bool,
}

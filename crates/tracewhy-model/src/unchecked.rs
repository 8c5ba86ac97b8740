//! What was met in the input and could not be judged, and what that leaves of an all-clear.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A gap of up to this share of the runs, tasks or records is too small to withhold an all-clear.
pub const TOLERATED_GAP: f64 = 0.05;

/// Something that the verdict does not cover.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Unchecked {
    /// What was not checked, as a noun phrase.
    pub what: String,
    /// Why not.
    pub why: String,
    /// What would check it. It is given only if harm could hide there, which rules out an all-clear.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needed: Option<String>,
}

impl Unchecked {
    /// One that leaves the verdict as it is.
    pub fn new(what: impl Into<String>, why: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            why: why.into(),
            needed: None,
        }
    }

    /// Marks it as a place where harm could hide, if `could`. `needed` is a sentence.
    pub fn hiding_harm_if(mut self, could: bool, needed: impl Into<String>) -> Self {
        self.needed = could.then(|| needed.into());
        self
    }

    /// Marks it as a place where harm could hide. `needed` is a sentence.
    pub fn hiding_harm(self, needed: impl Into<String>) -> Self {
        self.hiding_harm_if(true, needed)
    }

    /// Whether it rules out an all-clear.
    pub fn could_hide_harm(&self) -> bool {
        self.needed.is_some()
    }

    /// What and why, as a clause.
    pub fn clause(&self) -> String {
        format!("{} could not be checked, as {}", self.what, self.why)
    }
}

//! What was met in the input and could not be judged, and what that leaves of an all-clear.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Explanation, Verdict};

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

impl Verdict {
    /// Whether it says that no harm was found.
    pub fn is_all_clear(self) -> bool {
        matches!(self, Self::NoChange | Self::Changed | Self::Better)
    }
}

impl Explanation {
    /// Adds to what was not checked, and withdraws an all-clear if harm could hide there.
    pub fn leave_unchecked(&mut self, more: impl IntoIterator<Item = Unchecked>) {
        for item in more {
            if !self.unchecked.contains(&item) {
                self.unchecked.push(item);
            }
        }
        self.unchecked.sort_by_key(|item| !item.could_hide_harm());
        let gap = self.unchecked.first().filter(|item| item.could_hide_harm());
        if let (Some(gap), true) = (gap, self.verdict.is_all_clear()) {
            let rest = self.summary.split_once(": ").map_or("", |(_, rest)| rest);
            self.summary = format!(
                "Inconclusive: {}. In what was checked, {rest}",
                gap.clause()
            );
            self.verdict = Verdict::Inconclusive;
            self.needed.clone_from(&gap.needed);
        }
    }
}

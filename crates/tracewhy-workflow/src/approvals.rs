//! The rewordings that a person has read and accepted. This is a stored format.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tracewhy_model::workflow::Change;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Each holds for one exact pair of texts, in one direction, in any workflow.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approvals {
    /// [`Self::SCHEMA`].
    pub schema: String,
    approved: BTreeSet<Approval>,
}

/// A side is absent for a note that came or went.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Approval {
    golden: Option<String>,
    candidate: Option<String>,
}

impl Approvals {
    /// The format and its version.
    pub const SCHEMA: &str = "tracewhy.approvals/1";

    /// Accepts a change, if it is open to approval.
    pub fn approve(&mut self, change: &Change) {
        self.approved
            .extend(change.approval.as_ref().map(|_| Approval::of(change)));
    }

    pub(crate) fn cover(&self, change: &Change) -> bool {
        !self.approved.is_empty() && self.approved.contains(&Approval::of(change))
    }
}

impl Default for Approvals {
    fn default() -> Self {
        Self {
            schema: Self::SCHEMA.to_owned(),
            approved: BTreeSet::new(),
        }
    }
}

impl Approval {
    pub(crate) fn of(change: &Change) -> Self {
        Self {
            golden: change.golden.clone(),
            candidate: change.candidate.clone(),
        }
    }

    /// A short name for it, which changes with any letter of either text.
    pub(crate) fn code(&self) -> String {
        let [golden, candidate] =
            [&self.golden, &self.candidate].map(|it| it.as_deref().unwrap_or_default());
        let hash = xxh3_64_with_seed(candidate.as_bytes(), xxh3_64(golden.as_bytes()));
        format!("{:010x}", hash >> 24)
    }
}

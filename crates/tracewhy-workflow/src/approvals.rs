//! The rewordings that a person has read and accepted. This is a stored format.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tracewhy_io::mask::Secrets;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::model::Change;

/// Each holds for one exact pair of texts, in one direction, in any workflow. One for a note that
/// came, went or moved holds only between the same two steps.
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    between: Option<[String; 2]>,
}

impl Approvals {
    /// The format and its version.
    pub const SCHEMA: &str = "tracewhy.approvals/1";

    /// Accepts a change, if it is open to approval.
    pub fn approve(&mut self, change: &Change) {
        self.approved
            .extend(change.approval.as_ref().map(|_| Approval::of(change)));
    }

    /// These approvals as they apply to workflows whose credentials are masked. A file may hold the
    /// texts unmasked.
    #[must_use]
    pub fn masked(mut self, known: &Secrets) -> Self {
        let masked = |mut approval: Approval| {
            let texts = approval.golden.iter_mut().chain(&mut approval.candidate);
            let texts = texts.chain(approval.between.iter_mut().flatten());
            texts.for_each(|text| *text = known.mask("", text).into_owned());
            approval
        };
        self.approved = self.approved.into_iter().map(masked).collect();
        self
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
            between: change.between.clone(),
        }
    }

    /// A short name for it, which changes with any letter of its texts.
    pub(crate) fn code(&self) -> String {
        let [golden, candidate] =
            [&self.golden, &self.candidate].map(|it| it.as_deref().unwrap_or_default());
        let steps = self.between.iter().flatten().map(String::as_str);
        let mix = |hash, text: &str| xxh3_64_with_seed(text.as_bytes(), hash);
        let hash = steps
            .chain([candidate])
            .fold(xxh3_64(golden.as_bytes()), mix);
        format!("{:010x}", hash >> 24)
    }
}

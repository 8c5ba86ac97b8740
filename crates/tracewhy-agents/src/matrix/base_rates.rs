//! Which deviations from a path the runs of all tasks show to be harmless, and which not.

use std::collections::BTreeMap;

use tracewhy_stats::Share;

/// A deviation is usual if half of the passes that could make it do, and at least this many.
const LEAST_USUAL: u64 = 3;
/// A deviation is avoided if this many passes could have made it and did not,
const LEAST_AVOIDED: u64 = 5;
/// and at most this share did.
const RARE: f64 = 0.1;

/// A way to deviate from a path, by the tools that it concerns.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Deviation {
    /// Leaving out a call.
    Omits(String),
    /// Giving another value for the named argument.
    Varies(String, String),
    /// Making a call beyond those expected.
    Adds(String),
    /// Calling the second tool before the first.
    Swaps(String, String),
    /// Calling a tool that is not on the path, and making every call that is.
    CallsBeside(String),
}

/// How often each deviation was made, of the times that it could have been.
#[derive(Default)]
pub(super) struct BaseRates(BTreeMap<Deviation, Share>);

impl BaseRates {
    pub(super) fn note(&mut self, deviation: Deviation, is_made: bool) {
        self.add(deviation, Share::new(is_made.into(), 1));
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (deviation, share) in other.0 {
            self.add(deviation, share);
        }
    }

    fn add(&mut self, deviation: Deviation, share: Share) {
        let known = self.0.entry(deviation).or_default();
        *known = *known + share;
    }

    /// What a path asks for counts unless passes usually do without it. What a path does not
    /// forbid counts only if passes avoid it. A tool can stand in for a missing call only if it is
    /// seldom called beside a whole path, as a look-up is.
    pub(super) fn counts_against(&self, deviation: &Deviation) -> bool {
        let share = self.0.get(deviation).copied().unwrap_or_default();
        match deviation {
            Deviation::Omits(_) | Deviation::Varies(..) => {
                share.hits < LEAST_USUAL || share.rate() < 0.5
            }
            Deviation::Adds(_) | Deviation::Swaps(..) => {
                share.complement().hits >= LEAST_AVOIDED && share.rate() <= RARE
            }
            Deviation::CallsBeside(_) => share.rate() <= RARE,
        }
    }
}

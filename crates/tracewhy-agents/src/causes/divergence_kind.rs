//! The ways in which a run can differ from another run of its task.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use tracewhy_model::FaultKind;

/// What a divergence means by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Nature {
    /// Something is wrong, whatever the score.
    Fault,
    /// The agent does something that sound runs seldom do. It matters only if it harms.
    Anomaly,
    /// The agent does otherwise, as agents often do. It matters only if it harms.
    Choice,
    /// The two runs differ, and neither is the odd one out.
    Difference,
    /// As a difference, but it is never a cause.
    Symptom,
}

/// Over what a divergence is also tested as one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Pool {
    /// The same detail at any tool.
    Tools,
    /// Any detail at the same tool.
    Details,
    /// Any detail at any tool.
    Both,
}

/// Between which runs a divergence means something.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// Between runs of different tasks too.
    AnyTask,
    SameTask,
    /// It is a tool's other result for the same call, which the agent's choices seldom explain.
    SameCall,
}

/// The parts from which a divergence is put in words.
pub(super) struct Words<'a> {
    pub tool: &'a str,
    pub detail: &'a str,
    /// `, among others` if there are several details.
    pub among: &'a str,
    /// ` after TOOL`, unless the divergence is placed at the agent.
    pub after: &'a str,
    /// ` gets other arguments and`, if that is why the tool answers otherwise.
    pub provoked: &'a str,
    /// A typical result, in quotes.
    pub result: &'a str,
    pub has_result: bool,
}

#[derive(Debug)]
pub(super) struct Definition {
    /// Of two divergences at the same step of the same runs, the one with the lower rank is the
    /// cause of the other, or the more exact account of it.
    pub rank: u16,
    /// Its name in the `divergences` view.
    pub name: &'static str,
    pub fault_kind: FaultKind,
    pub nature: Nature,
    pub scope: Scope,
    pub pools: &'static [Pool],
    /// What happens, as a clause.
    pub wording: fn(&Words<'_>) -> String,
}

/// Each is declared with [`kinds`], in the file of the detector that finds it.
#[derive(Debug, Clone, Copy)]
pub(super) struct DivergenceKind(pub &'static Definition);

/// Declares constants of [`DivergenceKind`]. A row has the fields of [`Definition`] in their order.
macro_rules! kinds {
    ($($(#[$doc:meta])* $id:ident = $rank:literal, $name:literal, $fault:ident, $nature:ident,
        $scope:ident, [$($pool:ident),*], $wording:expr;)*) => {
        impl $crate::causes::divergence_kind::DivergenceKind {$(
            $(#[$doc])*
            pub(in crate::causes) const $id: Self = {
                use $crate::causes::divergence_kind as kind;
                static DEFINITION: kind::Definition = kind::Definition {
                    rank: $rank,
                    name: $name,
                    fault_kind: tracewhy_model::FaultKind::$fault,
                    nature: kind::Nature::$nature,
                    scope: kind::Scope::$scope,
                    pools: &[$(kind::Pool::$pool),*],
                    wording: $wording,
                };
                Self(&DEFINITION)
            };
        )*}
    };
}
pub(super) use kinds;

impl DivergenceKind {
    /// Whether it holds both ways between two runs.
    pub(super) fn is_mutual(self) -> bool {
        matches!(self.nature, Nature::Difference | Nature::Symptom)
    }
}

impl Deref for DivergenceKind {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        self.0
    }
}

impl Ord for DivergenceKind {
    fn cmp(&self, other: &Self) -> Ordering {
        match self == other {
            true => Ordering::Equal,
            false => (self.rank, self.name).cmp(&(other.rank, other.name)),
        }
    }
}

impl PartialOrd for DivergenceKind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for DivergenceKind {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for DivergenceKind {}

impl Hash for DivergenceKind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.rank.hash(state);
    }
}

/// A divergence at a tool with a detail, both as hashes. Zero stands for any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key {
    pub kind: DivergenceKind,
    pub tool: u64,
    pub detail: u64,
}

impl Key {
    pub(super) fn pooled(self, pool: Pool) -> Self {
        let (tool, detail) = match pool {
            Pool::Tools => (0, self.detail),
            Pool::Details => (self.tool, 0),
            Pool::Both => (0, 0),
        };
        Self {
            tool,
            detail,
            ..self
        }
    }

    pub(super) fn is_pool(self) -> bool {
        self.tool == 0 || self.detail == 0
    }

    pub(super) fn includes(self, other: Self) -> bool {
        let fits = |ours, theirs| ours == 0 || ours == theirs;
        self.kind == other.kind && fits(self.tool, other.tool) && fits(self.detail, other.detail)
    }
}

//! Where the failures of one set of agent runs lie. All of it is association, not cause.

use schemars::JsonSchema;
use serde::Serialize;
use tracewhy_model::{Component, Evidence};

use crate::TaskList;

/// How failures divide among the components.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Matrix {
    /// The middle of the scale of scores.
    pub pass_mark: f64,
    /// The runs that failed: they crashed, hit a limit, or scored no more than `pass_mark`.
    pub failed: u64,
    /// The other runs that have a score.
    pub passed: u64,
    /// The failed runs in which no component was seen to go wrong.
    pub unexplained: u64,
    /// Those of them that crashed.
    pub unexplained_crashes: u64,
    /// The passed runs in which a component went wrong.
    pub hidden: u64,
    /// The tasks of those runs.
    pub hidden_tasks: TaskList,
    /// Every component, that of the most failures first.
    pub components: Vec<ComponentShare>,
    /// Something to check.
    pub next_step: Option<String>,
    /// These figures, and what the runs were judged against, with their queries.
    pub evidence: Vec<Evidence>,
}

impl Matrix {
    /// Every claim.
    pub fn evidence(&self) -> impl Iterator<Item = &Evidence> {
        let components = self.components.iter().flat_map(|share| &share.evidence);
        self.evidence.iter().chain(components)
    }
}

/// How one component goes with failure.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct ComponentShare {
    /// The component.
    pub component: Component,
    /// The failed runs in which it went wrong first.
    pub first_in_failures: u64,
    /// The tool at which most of them did.
    pub tool: Option<ToolCount>,
    /// The runs in which it is wrong.
    pub wrong: RunCount,
    /// The runs in which it is fine.
    pub fine: RunCount,
    /// These figures, with their query.
    pub evidence: Vec<Evidence>,
}

/// A tool at which failed runs first went wrong.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ToolCount {
    /// Its name.
    pub tool: String,
    /// How many did.
    pub failures: u64,
}

/// Some runs, and how they ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct RunCount {
    /// All of them.
    pub runs: u64,
    /// Those that failed.
    pub failed: u64,
    /// Those that passed. The rest have no score.
    pub passed: u64,
}

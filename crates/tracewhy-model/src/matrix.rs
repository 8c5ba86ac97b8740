//! Where the failures of one set of agent runs lie. All of it is association, not cause.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::{Evidence, TaskList};

/// A part of an agent's work that can be judged by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Component {
    /// Whether it called the right tools.
    ToolChoice,
    /// Whether it filled in its calls rightly.
    Arguments,
    /// Whether it took every step, in order.
    Plan,
    /// Whether it said what it should.
    Answer,
    /// Whether it kept from repeating itself, and within its limits.
    Efficiency,
}

impl Component {
    /// All of them, in the order of [`ComponentRow::fine`].
    pub const ALL: [Self; 5] = [
        Self::ToolChoice,
        Self::Arguments,
        Self::Plan,
        Self::Answer,
        Self::Efficiency,
    ];

    /// Its name in JSON and in tables.
    pub fn name(self) -> &'static str {
        ["tool_choice", "arguments", "plan", "answer", "efficiency"][self as usize]
    }

    /// Its name in a sentence.
    pub fn phrase(self) -> &'static str {
        ["tool choice", "arguments", "plan", "answer", "efficiency"][self as usize]
    }
}

impl Serialize for Component {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

crate::text_schema!(Component, "enum": Self::ALL);

/// What a run is judged against.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reference {
    /// The calls that its task's author expects.
    ExpectedCalls,
    /// Other runs of its task that passed.
    PassingRuns,
    /// Nothing but what the run itself shows.
    #[default]
    RunAlone,
}

impl Reference {
    /// Its name in tables.
    pub fn name(self) -> &'static str {
        ["expected_calls", "passing_runs", "run_alone"][self as usize]
    }
}

/// One run's row of the component matrix.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ComponentRow {
    /// Whether each of [`Component::ALL`] is fine. `None` if it cannot be judged.
    pub fine: [Option<bool>; 5],
    /// The component that went wrong first.
    pub first_wrong: Option<Component>,
    /// The tool at which it did, or the tool that was left out.
    pub tool: Option<String>,
    /// What the run is judged against.
    pub judged_against: Reference,
}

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

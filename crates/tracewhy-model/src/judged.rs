//! What is judged of each run, which `explain`, `sql` and `causal` all give as columns.

use serde::{Serialize, Serializer};

use crate::FaultKind;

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

/// One way in which one run differs from the runs that it is compared with.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Divergence {
    /// The run's index.
    pub run: usize,
    /// Its kind.
    pub kind: FaultKind,
    /// How it shows, more exactly.
    pub sign: &'static str,
    /// The tool or agent.
    pub tool: String,
    /// The argument, wording or other tool that it concerns.
    pub detail: String,
    /// The first step at which it shows.
    pub step: u32,
}

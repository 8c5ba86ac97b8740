//! Where an agent's runs part ways, as `explain` reports it.

use schemars::JsonSchema;
use serde::Serialize;
use tracewhy_model::{Evidence, FaultKind};

/// How far a cause of an agent's regression reaches.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Exposure {
    /// The change in a clause, such as `lookup returns "n/a"`.
    pub finding: String,
    /// Every tool or agent at which it shows, those of the most harmed runs first.
    pub components: Vec<String>,
    /// The candidate runs that show it.
    pub exposed: u64,
    /// Those of them that scored below the baseline's mean on their task, or crashed.
    pub harmed: u64,
    /// Whether there are scores or crashes by which to tell harm.
    #[serde(skip)]
    pub is_judged: bool,
    /// One of them, beside a baseline run of its task.
    pub example: Option<Example>,
}

impl Exposure {
    /// An exposure without an example.
    pub fn new(finding: String, components: Vec<String>, exposed: u64, harmed: u64) -> Self {
        Self {
            finding,
            components,
            exposed,
            harmed,
            is_judged: true,
            example: None,
        }
    }
}

/// A sure change in an agent's behaviour that is not shown to harm.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Difference {
    /// The tool or agent.
    pub component: String,
    /// What kind of divergence it is.
    pub kind: FaultKind,
    /// The change in a clause.
    pub finding: String,
    /// How often it shows, and how those runs fared.
    pub evidence: Vec<Evidence>,
}

/// Two runs of one task, aligned.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Example {
    /// The task.
    pub task: String,
    /// The baseline's run.
    pub baseline: ExampleRun,
    /// The candidate's run.
    pub candidate: ExampleRun,
    /// The first user message, the calls and the answers, in order.
    pub steps: Vec<AlignedStep>,
}

/// One side of an [`Example`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct ExampleRun {
    /// Its `run` in the `runs` and `steps` views.
    pub run: u64,
    /// Its score.
    pub score: Option<f64>,
    /// `finished`, `limit`, `crashed` or `cut_off`.
    pub ending: &'static str,
}

/// A step of either run, or of both.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct AlignedStep {
    /// The baseline's step.
    pub baseline: Option<ShownStep>,
    /// The candidate's step.
    pub candidate: Option<ShownStep>,
    /// Its part in the explanation.
    pub part: Part,
    /// The value that ties it to the cause, in a phrase.
    pub note: Option<String>,
}

/// What an aligned step has to do with a cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Both runs do the same.
    Same,
    /// They differ, with no tie to the cause.
    Differs,
    /// The cause shows here.
    Cause,
    /// A verified effect of the cause shows here.
    Effect,
}

/// A step, with long texts cut.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ShownStep {
    /// Its `step` in the `steps` view.
    pub step: u64,
    /// Who acted: `user`, another agent, or empty for the main one.
    pub actor: String,
    /// The tool, or none for a message.
    pub tool: Option<String>,
    /// The arguments, or the message.
    pub text: String,
    /// The result of a call.
    pub result: Option<String>,
    /// Whether the call failed.
    pub failed: bool,
}

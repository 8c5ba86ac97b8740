//! Which step broke a run, as `blame` reports it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::graph::Repair;

/// The result of `blame`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "schema", rename = "tracewhy.blame/1")]
#[non_exhaustive]
pub struct Blame {
    /// The answer in a sentence.
    pub summary: String,
    /// Every run, in order of task.
    pub runs: Vec<BlamedRun>,
    /// The failed runs by their likeliest cause, the largest group first.
    pub groups: Vec<CauseGroup>,
    /// What the reader should know about the input.
    pub warnings: Vec<String>,
}

/// One run, or one graph file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct BlamedRun {
    /// The task's id or, without one, the run's or the file's name.
    pub id: String,
    /// Which repeat of the task it is, if the log says.
    pub trial: Option<String>,
    /// The file that it came from.
    pub source: String,
    /// The answer for this run, in a sentence.
    pub summary: String,
    /// The likeliest step, as its place from 0 in the file's own list. `None` if none is blamed.
    pub step: Option<u32>,
    /// Who took that step.
    pub agent: Option<String>,
    /// Whether it is likelier than all the others together, and shows an error of its own.
    pub stands_out: bool,
    /// The likeliest steps, in order.
    pub candidates: Vec<Candidate>,
    /// The connected steps to redo, ascending.
    pub region: Vec<u32>,
    /// The size of the region, beside that of the run.
    pub tokens: Tokens,
    /// The spectral figures, if WM-SAR chose the region. Its nodes are those of `graph`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wm_sar: Option<Repair>,
    /// The dependency graph, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub graph: Option<StepGraph>,
    /// What an LLM would be sent for a repair, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<Prompt>,
    /// What the LLM decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair: Option<Decision>,
    /// Why the LLM's part is missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub llm_error: Option<String>,
}

/// A step that may have broken the run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Candidate {
    /// Its place in the file's own list.
    pub step: u32,
    /// Its share of the blame. The scores of all steps add up to 1.
    pub score: f64,
    /// Why, in a phrase.
    pub reason: String,
    /// Who took it.
    pub agent: String,
    /// The tool that it calls, or whose result it is.
    pub tool: Option<String>,
    /// The name of its strongest signal.
    pub cause: &'static str,
    /// How it starts.
    pub text: String,
}

/// Estimated at four characters a token. For a graph file, the sums of its costs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct Tokens {
    /// Of the region.
    pub region: f64,
    /// Of the whole run.
    pub whole: f64,
}

/// Failed runs with the same likeliest cause.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct CauseGroup {
    /// The name of the signal, or `unclear` where no step stands out.
    pub cause: &'static str,
    /// The tool or agent. Empty for `unclear`.
    pub component: String,
    /// The runs, as places in the list of runs.
    pub runs: Vec<usize>,
}

/// A run's steps and what depends on what. It is also a valid graph file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct StepGraph {
    /// Messages, calls and results, in order.
    pub nodes: Vec<StepNode>,
    /// From what is depended on to what depends on it.
    pub edges: Vec<StepEdge>,
}

/// A message with its calls, or one result.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct StepNode {
    /// Its place in the list of nodes.
    pub id: usize,
    /// Its place in the file's own list.
    pub step: u32,
    /// Who took it.
    pub agent: String,
    /// The tool that it calls, or whose result it is.
    pub tool: Option<String>,
    /// How it starts.
    pub text: String,
    /// How wrong it looks by itself.
    pub error: f64,
    /// The price of redoing it.
    pub cost: f64,
    /// Its share of the blame.
    pub score: f64,
    /// The strength of each signal that it shows.
    pub signals: BTreeMap<&'static str, f64>,
}

/// A dependency.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct StepEdge {
    /// The node that is depended on.
    pub from: usize,
    /// The node that depends on it.
    pub to: usize,
    /// `value`, `result`, `delegation`, `retry` or `next`, or a graph file's own word.
    #[serde(rename = "type")]
    pub kind: String,
}

/// What an LLM is sent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Prompt {
    /// The instructions.
    pub system: String,
    /// The task and the steps.
    pub user: String,
    /// Its estimated size.
    pub tokens: u64,
    /// The size that it would have with every step.
    pub whole_trace_tokens: u64,
}

/// An LLM's repair of a region. Its steps are checked to lie in the region; its words are not.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    /// Where the failure starts.
    pub root_step: u32,
    /// Why that step is wrong.
    pub why: String,
    /// What to do instead.
    pub change: String,
    /// The steps to redo, ascending, from the root on.
    pub redo: Vec<u32>,
    /// The tokens that the server counted for reading, over all tries.
    #[serde(default)]
    pub input_tokens: u64,
    /// The same for writing.
    #[serde(default)]
    pub output_tokens: u64,
}

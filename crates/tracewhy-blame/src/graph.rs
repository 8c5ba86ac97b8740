//! A graph of steps with their errors, and the region of it that must be redone.

use schemars::JsonSchema;
use serde::Serialize;

/// Steps, what each got wrong, and what depends on what. It may have cycles.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct ErrorGraph {
    /// The steps, in the order in which they ran where that is known.
    pub nodes: Vec<Node>,
    /// The dependencies.
    pub edges: Vec<Edge>,
    /// The position of the node where the failure shows. It is never repaired.
    pub sink: Option<usize>,
}

/// One step.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Node {
    /// Unique in its graph.
    pub id: String,
    /// Who took the step, or empty.
    pub agent: String,
    /// What the step said or did, or empty.
    pub text: String,
    /// How wrong it is: finite, and 0 for a sound step.
    pub error: f64,
    /// The price of redoing it: finite and not negative.
    pub cost: f64,
}

/// A way for error to travel.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Edge {
    /// The position of the node that is depended on.
    pub from: usize,
    /// The position of the node that depends on it.
    pub to: usize,
    /// Such as `calls`, or empty.
    pub kind: String,
}

/// The region to redo, and what redoing it gains.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Repair {
    /// Positions of nodes, ascending. Connected, and empty if nothing can be repaired.
    pub region: Vec<usize>,
    /// The sum of the region's costs.
    pub cost: f64,
    /// Where the error may have started, likeliest first.
    pub candidates: Vec<RootCandidate>,
    /// The graph as it is.
    pub before: Stability,
    /// The graph with the region repaired.
    pub after: Stability,
    /// What limits the answer.
    pub warnings: Vec<String>,
}

/// A node where the error may have started.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct RootCandidate {
    /// Its position.
    pub node: usize,
    /// From 0 to 1. The scores of one graph add up to at most 1.
    pub score: f64,
    /// Why, in a clause.
    pub reason: String,
}

/// How error develops in a graph that is left to run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct Stability {
    /// Of the coupled operator. Above 1, error grows.
    pub spectral_radius: f64,
    /// The mean squared error at the end of a simulated rollout.
    pub rollout_error: f64,
    /// The growth of its logarithm in one step.
    pub rollout_slope: f64,
    /// By how much one step's error is multiplied into planning regret.
    pub regret_factor: f64,
    /// The bound on that regret.
    pub regret_bound: f64,
}

/// Ways to choose a region, tried on the same graphs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Comparison {
    /// How many graphs.
    pub graphs: usize,
    /// How many of them have a known root.
    pub known_roots: usize,
    /// The most that WM-SAR could spend on one graph.
    pub budget: Option<f64>,
    /// WM-SAR comes first.
    pub methods: Vec<MethodScore>,
    /// What limits the figures.
    pub warnings: Vec<String>,
}

/// One method's means over the graphs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct MethodScore {
    /// Its name.
    pub method: String,
    /// Whether it is a baseline that takes, in each graph, as many nodes as WM-SAR did.
    pub equal_size: bool,
    /// Nodes in the region.
    pub size: f64,
    /// The cost of the region.
    pub cost: f64,
    /// In how many graphs the region holds the known root.
    pub root_held: usize,
    /// In how many graphs the region is in one piece.
    pub connected: usize,
    /// The spectral radius that is left.
    pub radius: MeanAndError,
    /// That radius less WM-SAR's, graph by graph.
    pub excess_radius: MeanAndError,
    /// See [`Stability::rollout_error`].
    pub rollout_error: f64,
    /// See [`Stability::rollout_slope`].
    pub rollout_slope: f64,
    /// See [`Stability::regret_bound`].
    pub regret_bound: f64,
}

/// A mean over graphs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct MeanAndError {
    /// The mean.
    pub mean: f64,
    /// Its standard error. None for fewer than two graphs.
    pub standard_error: Option<f64>,
}

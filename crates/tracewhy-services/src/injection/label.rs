//! The answer of `rca label`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tracewhy_explain::Hop;
use tracewhy_model::{Evidence, Nanos, Period};

use super::{CausalGraph, Fault, GraphEdge, GraphNode, Layer, State};

/// What came of an injection, from the least to the most.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum LabelVerdict {
    /// It left no trace at its target.
    #[default]
    Ineffective,
    /// It shows at its target, and users felt nothing.
    Absorbed,
    /// It shows at its target and users were hurt, but no verified path joins the two.
    UnexplainedImpact,
    /// A verified path leads from its target to users.
    Attributed,
}

impl LabelVerdict {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ineffective => "ineffective",
            Self::Absorbed => "absorbed",
            Self::UnexplainedImpact => "unexplained_impact",
            Self::Attributed => "attributed",
        }
    }
}

/// The paths by which known faults spread.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "schema", rename = "tracewhy.label/1")]
#[non_exhaustive]
pub struct Label {
    /// The most that came of any fault.
    pub verdict: LabelVerdict,
    /// The answer in a sentence.
    pub summary: String,
    /// Each injected fault, and what came of it.
    pub faults: Vec<LabelledFault>,
    /// The targets at which a fault shows.
    pub root_causes: Vec<Node>,
    /// The operations at which a verified path reaches users.
    pub alarm_nodes: Vec<Node>,
    /// Every component on a verified path.
    pub nodes: Vec<Node>,
    /// The verified hops between components.
    pub edges: Vec<Edge>,
    /// The service of each of `nodes`.
    pub component_to_service: BTreeMap<String, String>,
    /// The same hops between services, with their evidence.
    pub propagation: Vec<Hop>,
    /// Harm to users that no verified path leads to.
    pub unexplained: Vec<Evidence>,
    /// The candidates that did not hold.
    pub dropped: Vec<Dropped>,
    /// The services and calls that are left after each phase.
    pub stages: Stages,
    /// The extent of the baseline.
    pub baseline: Period,
    /// The extent of the period with the faults.
    pub candidate: Period,
    /// What further data would make the verdict reliable.
    pub needed: Option<String>,
    /// How many damaged records were skipped.
    pub skipped_records: u64,
    /// What the reader should know about the input.
    pub warnings: Vec<String>,
}

impl Label {
    /// The paths in the benchmark's format.
    pub fn causal_graph(&self) -> CausalGraph {
        let node = |node: &Node| GraphNode {
            component: node.component.clone(),
            state: node.state.iter().map(|it| it.name().to_owned()).collect(),
            timestamp: node.timestamp.map(|time| time.0.div_euclid(Nanos::SECOND)),
        };
        let edge = |edge: &Edge| GraphEdge {
            source: edge.source.clone(),
            target: edge.target.clone(),
        };
        CausalGraph {
            nodes: self.nodes.iter().map(node).collect(),
            edges: self.edges.iter().map(edge).collect(),
            root_causes: self.root_causes.iter().map(node).collect(),
            alarm_nodes: self.alarm_nodes.iter().map(node).collect(),
            component_to_service: self.component_to_service.clone(),
        }
    }
}

/// One fault, and what came of it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct LabelledFault {
    /// The fault, with its names as the telemetry spells them.
    #[serde(flatten)]
    pub fault: Fault,
    /// The label that an answer must give for it.
    pub fault_kind: &'static str,
    /// What came of it.
    pub verdict: LabelVerdict,
    /// What its type must leave at its target.
    pub expected: &'static str,
    /// How it shows there.
    pub evidence: Vec<Evidence>,
    /// The services on its longest verified path to users, starting with its own.
    pub path: Vec<String>,
}

/// A component on a verified path.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Node {
    /// Its name in the benchmark's format, such as `span|cart::GET /items`.
    pub component: String,
    /// Its layer.
    pub layer: Layer,
    /// Its service.
    pub service: String,
    /// Its verified states. `healthy` if an effect only passes through it.
    pub state: Vec<State>,
    /// When it began to deviate, to the precision of a window.
    pub timestamp: Option<Nanos>,
    /// Its states over time, by the paper's tests alone.
    pub timeline: Vec<Stretch>,
}

/// A stretch of time in one state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Stretch {
    /// Its start.
    pub start: Nanos,
    /// Its end.
    pub end: Nanos,
    /// The state.
    pub state: State,
}

/// A verified hop between components.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Edge {
    /// The cause.
    pub source: String,
    /// The effect.
    pub target: String,
    /// The rules that it fits. None if it only leads to where the fault was planted.
    pub rules: Vec<String>,
    /// Whether it lies on a path to users, and not on a side branch.
    pub reaches_users: bool,
}

/// A candidate that did not hold.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Dropped {
    /// The test that it failed.
    pub reason: DropReason,
    /// The component from which the effect would have come, if the candidate is a hop.
    pub source: Option<String>,
    /// The component that was not reached.
    pub target: String,
    /// The service of `source`.
    pub from: Option<String>,
    /// The service of `target`.
    pub to: String,
    /// The reason in words.
    pub detail: String,
}

/// Why a candidate did not hold, from the nearest miss to the furthest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DropReason {
    /// The target deviates, but another service accounts for that.
    Inherited,
    /// The target deviates, but not as this type of fault would make it.
    WrongKind,
    /// The effect began before its cause.
    TooEarly,
    /// The deviation began after the fault had ended.
    TooLate,
    /// No rule leads from the state of the cause to that of the effect.
    NoRule,
    /// The cause adds too little time for the effect.
    TooSmall,
    /// Both ends deviate, but what joins them does not show it.
    NotCarried,
    /// It stays within its baseline.
    NoDeviation,
    /// Phase 1: it deviates, but no rule's route leads to it from a target.
    NoRoute,
    /// The path was dropped before it came this far.
    NotReached,
}

/// The system at the level of services, from coarse to fine.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Stages {
    /// Every service and call.
    pub observed: Stage,
    /// After phase 1: where the rules could lead from the targets.
    pub candidates: Stage,
    /// After phase 2: where the effects went.
    pub verified: Stage,
}

/// Some services, and the hops between them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Stage {
    /// Each service with its states. Before phase 2, these are what the paper's tests flag.
    pub services: BTreeMap<String, Vec<State>>,
    /// From callee to caller.
    pub edges: Vec<(String, String)>,
}

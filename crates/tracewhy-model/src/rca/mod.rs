//! Fault injections, the paths verified from them, and the benchmarks made of those.

mod answer;
mod attempt;
mod benchmark;
mod fault_type;
mod graph;
mod injection;
mod label;
mod rule;
mod score;
mod truth;

pub use answer::{Answer, Citation, ClaimedCause, ClaimedEdge, Link};
pub use attempt::Attempt;
pub use benchmark::{Curation, Decision, ManifestEntry, Rejection};
pub use fault_type::{ChaosFamily, FaultType, Mechanism};
pub use graph::{CausalGraph, GraphEdge, GraphNode};
pub use injection::{Direction, Fault, Injection};
pub use label::{
    DropReason, Dropped, Edge, Label, LabelVerdict, LabelledFault, Node, Stage, Stages, Stretch,
};
pub use rule::{Layer, Rule, State};
pub use score::{
    ClaimVerdict, EdgeVerdict, JudgedClaim, JudgedEdge, JudgedQuery, Metrics, QueryStatus, Score,
    Scored, Scores, SetupScores,
};
pub use truth::{TrueCause, Truth, service_in};

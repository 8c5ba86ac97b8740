//! Fault injections, the paths verified from them, and the benchmarks made of those.

mod answer;
mod attempt;
mod benchmark;
mod check;
mod fault_type;
mod grade;
mod graph;
mod injection;
mod investigation;
mod label;
mod leaderboard;
mod rule;
mod score;
mod trajectory;
mod truth;

pub use answer::{Answer, Citation, ClaimedCause, ClaimedEdge, Link};
pub use attempt::Attempt;
pub use benchmark::{Curation, Decision, ManifestEntry, Rejection};
pub use check::{CheckedCause, CheckedEdge, Checks, Judgement, Support};
pub use fault_type::{ChaosFamily, FaultType, Mechanism};
pub use grade::{
    Comparison, Conduct, Cost, Failure, FailureRate, Grade, Graded, Grades, Halves, NotJudged,
    Query, Round, SetupGrades, Transition, TrueService,
};
pub use graph::{CausalGraph, GraphEdge, GraphNode};
pub use injection::{Direction, Fault, Injection};
pub use investigation::{Call, Function, Investigation, Mode, Spent, Turn};
pub use label::{
    DropReason, Dropped, Edge, Label, LabelVerdict, LabelledFault, Node, Stage, Stages, Stretch,
};
pub use leaderboard::{Contrast, Entrant, Estimate, Leaderboard, Outcome, Part};
pub use rule::{Layer, Rule, State};
pub use score::{
    ClaimVerdict, EdgeVerdict, JudgedClaim, JudgedEdge, JudgedQuery, Metrics, QueryStatus, Score,
    Scored, Scores, SetupScores,
};
pub use trajectory::{EvidenceUse, FailureFamily, FailureMode, Intent, Navigation};
pub use truth::{TrueCause, Truth, service_in};

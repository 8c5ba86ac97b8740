//! Benchmarks, investigations, and their scores and grades.

mod attempt;
mod benchmark;
mod grade;
mod investigation;
mod leaderboard;
mod score;
mod trajectory;
mod truth;

pub use attempt::Attempt;
pub use benchmark::{Curation, Decision, ManifestEntry, Rejection};
pub use grade::{
    Comparison, Conduct, Cost, Failure, FailureRate, Grade, Graded, Grades, Halves, NotJudged,
    Query, Round, SetupGrades, Transition, TrueService,
};
pub use investigation::{Call, Function, Investigation, Mode, Spent, Turn};
pub use leaderboard::{Contrast, Entrant, Estimate, Leaderboard, Outcome, Part};
pub use score::{
    ClaimVerdict, EdgeVerdict, JudgedClaim, JudgedEdge, JudgedQuery, Metrics, QueryStatus, Score,
    Scored, Scores, SetupScores,
};
pub use tracewhy_services::injection::*;
pub use trajectory::{EvidenceUse, FailureFamily, FailureMode, Intent, Navigation};
pub use truth::{TrueCause, Truth, service_in};

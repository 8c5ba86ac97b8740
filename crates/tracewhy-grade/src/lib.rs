//! Curates root-cause benchmarks, and grades answers and investigations. Nothing here does I/O.

mod curation;
mod leaderboard;
mod score;
mod trajectory;
mod truth;

pub use curation::{
    Candidate, Criteria, Profile, Rejected, case_name, check_filters, decide, family_of, summarise,
    system_of,
};
pub use leaderboard::leaderboard;
pub use score::{cited, score, scores};
pub use trajectory::{STACK_BYTES, grade, grades};
pub use truth::Strictness;

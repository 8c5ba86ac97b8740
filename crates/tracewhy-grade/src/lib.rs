//! Curates root-cause benchmarks, and grades answers and investigations. Nothing here does I/O.

mod curation;
mod score;
mod truth;

pub use curation::{
    Candidate, Criteria, Profile, Rejected, case_name, check_filters, decide, summarise,
};
pub use score::{cited, score, scores};
pub use truth::Reading;

//! Curation of root-cause benchmarks. Nothing here does I/O.

mod curation;

pub use curation::{
    Candidate, Criteria, Profile, Rejected, case_name, check_filters, decide, summarise,
};

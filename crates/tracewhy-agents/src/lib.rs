//! Explaining the runs of an agent.
//!
//! `scores` tests whether a score moved, and `causes` finds where the runs part ways. `matrix`
//! describes one set of runs.
//! Whatever looks at the steps of a run reads them through `index`, here and in `tracewhy-blame`.
//! Nothing here reads a file or knows a format.

mod causes;
mod counting;
#[doc(hidden)]
pub mod index;
mod matrix;
mod query;
mod scores;

pub use causes::{divergences, explain_runs};
pub use matrix::{RunSetError, component_rows, explain_run_set};
pub use scores::{Grouping, GroupingError, Scale, Scores, compare_scores};

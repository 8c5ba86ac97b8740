//! Explaining the runs of an agent.
//!
//! `scores` tests whether a score moved, and `causes` finds where the runs part ways. `matrix`
//! describes one set of runs, `blame` one run, and `region` the least of it that must be redone.
//! Whatever looks at the steps of a run reads them through `index`.
//! Nothing here reads a file or knows a format.

mod blame;
mod causes;
mod counting;
mod index;
mod matrix;
mod query;
mod region;
mod scores;

pub use blame::{Case, Cases, Method, Question, Settings, summarise};
pub use causes::{divergences, explain_runs};
pub use matrix::{RunSetError, component_rows, explain_run_set};
pub use region::{compare_regions, has_cycles, testbed, wm_sar, wm_sar_published};
pub use scores::{Grouping, GroupingError, Scores, compare_scores};

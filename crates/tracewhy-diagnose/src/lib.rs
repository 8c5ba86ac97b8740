//! Deviation tests, propagation rules and forward verification.
//!
//! This crate works on summaries alone: it reads no file and knows no format.

mod agents;
mod blame;
mod cover;
mod matrix;
mod region;
mod scores;
mod services;
mod verify;

pub use agents::{divergences, explain_runs};
pub use blame::{Case, Cases, Method, Question, Settings, summarise};
pub use matrix::{RunSetError, component_rows, explain_run_set};
pub use region::{compare_regions, has_cycles, testbed, wm_sar, wm_sar_published};
pub use scores::{Grouping, GroupingError, Scores, compare_scores};
pub use services::{
    Thresholds, UnknownTarget, baseline_flaw, check_answer, check_peers, default_rules,
    explain_recording, explain_services, label, resolve_targets, simple_ranking, symptoms,
};

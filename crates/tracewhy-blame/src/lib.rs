//! Names the step that broke a run, and the least that must be redone.
//!
//! `blame` ranks the steps of one run, which it reads through the index of `tracewhy-agents`.
//! `region` chooses what to redo, and knows only a graph.

mod attribution;
pub mod graph;
mod read;
mod region;
pub mod report;
pub mod results;

pub use attribution::{Case, Cases, Method, Question, Settings, summarise};
pub use read::{holds_graph, read_graph};
pub use region::{compare_regions, has_cycles, testbed, wm_sar, wm_sar_published};

//! Names the step that broke a run, and the least that must be redone.

mod read;
pub mod report;

pub use self::read::{holds_graph, read_graph};

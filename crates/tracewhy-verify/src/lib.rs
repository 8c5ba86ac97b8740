//! Which deviations could have caused which others, and the fewest that account for all.
//!
//! This crate knows only a graph and a table of rules, and nothing of services or agents.

mod cover;
mod distance;
mod forward;

pub use cover::{Cause, Cover, cover};
pub use distance::distances;
pub use forward::{Began, Deviation, Graph, Link, Reach, Refusal, Rule, Standing, Way};

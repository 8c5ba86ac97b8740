//! The crate as its callers see it.

mod agent_cases;
mod agents;
mod cases;
mod exports;
mod page;
mod terminal;
mod untrusted;

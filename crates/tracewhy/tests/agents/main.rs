//! `explain` and `sql` on a simulated agent, through files as users have them.
#![allow(clippy::unwrap_used)]

mod causes;
mod check;
mod command;
mod copies;
mod decoys;
mod gate;
mod grading;
mod harnesses;
mod measures;
#[path = "../common/process.rs"]
mod process;
mod quiet;
mod sim;
mod single;
mod stories;
mod unchecked;

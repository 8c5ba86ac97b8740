//! `rca label`, `rca cut` and `rca curate` on simulated services, through files as users have them.
#![allow(clippy::unwrap_used)]

mod check;
mod command;
mod curate;
mod cut;
mod faults;
mod injection;
#[path = "../common/process.rs"]
mod process;
mod properties;
mod rules;
#[path = "../services/sim/mod.rs"]
#[allow(dead_code, unused_imports)]
mod sim;

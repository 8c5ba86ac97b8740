//! The `rca` commands on simulated services, through files as users have them.
#![allow(clippy::unwrap_used)]

mod answers;
mod bench;
mod check;
mod command;
mod curate;
mod cut;
mod faults;
mod grade;
mod guard;
mod injection;
mod investigate;
#[path = "../common/process.rs"]
mod process;
mod properties;
mod rules;
mod score;
#[path = "../common/server.rs"]
mod server;
#[path = "../services/sim/mod.rs"]
#[allow(dead_code, unused_imports)]
mod sim;

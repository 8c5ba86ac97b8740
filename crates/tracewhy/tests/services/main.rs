//! `explain` and `sql` on simulated services, through files as users have them.
#![allow(clippy::unwrap_used)]

mod check;
mod command;
mod faults;
mod messy;
mod onset;
#[path = "../common/process.rs"]
mod process;
mod quiet;
mod sim;
mod unmatched;

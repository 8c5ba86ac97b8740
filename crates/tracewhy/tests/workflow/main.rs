//! The `workflow` commands, as users run them.
#![allow(clippy::unwrap_used)]

mod diff;
mod folder;
mod models;
#[path = "../common/process.rs"]
mod process;
#[path = "../common/server.rs"]
mod server;
mod variants;

//! `blame` on scripted runs, through files as users have them.
#![allow(clippy::unwrap_used)]

mod chats;
mod command;
mod graphs;
mod habits;
mod llm;
mod log;
#[path = "../common/process.rs"]
mod process;
mod properties;
#[path = "../common/server.rs"]
mod server;
mod tools;

//! `blame` on scripted runs, through files as users have them.

mod chats;
mod command;
mod graphs;
mod habits;
mod llm;
mod log;
mod properties;
mod tools;

use crate::common::process;
use crate::common::server;

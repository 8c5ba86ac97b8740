//! `blame` on scripted runs, through files as users have them.

mod chats;
mod command;
mod graphs;
mod llm;
mod log;
mod profiles;
mod properties;
mod tools;

use crate::common::process;
use crate::common::server;

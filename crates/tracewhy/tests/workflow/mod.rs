//! The `workflow` commands, as users run them.

mod diff;
mod folder;
mod models;
mod variants;

use crate::common::process;
use crate::common::server;

//! `explain` and `sql` on a simulated agent, through files as users have them.

mod causes;
mod check;
mod command;
mod copies;
mod decoys;
mod gate;
mod grading;
mod harnesses;
mod measures;
mod quiet;
mod sim;
mod single;
mod stories;
mod unchecked;

use crate::common::process;

//! `explain` and `sql` on a simulated agent, through files as users have them.

mod causes;
mod check;
mod command;
mod copies;
mod decoys;
mod descriptions;
mod gate;
mod grading;
mod harnesses;
mod measures;
mod quiet;
mod sim;
mod single;
mod unchecked;

use crate::common::process;

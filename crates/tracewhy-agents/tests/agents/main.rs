//! The tests of the crate. `-- --skip simulation` leaves out the slow ones.

mod outcome;
mod simulation;

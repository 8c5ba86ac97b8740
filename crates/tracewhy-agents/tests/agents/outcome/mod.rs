//! Scores, the gate and the component matrix, from runs made in memory.

pub(crate) mod check;
pub(crate) mod gate;
mod matrix;
mod scores;

//! Scores, the gate and the component matrix, from runs made in memory.

mod chance;
mod check;
mod gate;
mod matrix;
mod power;
mod scores;

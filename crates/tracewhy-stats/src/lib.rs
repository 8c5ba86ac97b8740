//! Statistical tests and sketches. Nothing here knows what the numbers mean.

mod change;
mod multiple;
mod share;
mod sketch;

pub use change::{Change, strongest_rise};
pub use multiple::tarone_count;
pub use share::{Share, fisher_floor, fisher_rise};
pub use sketch::Sketch;

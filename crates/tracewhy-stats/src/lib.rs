//! Statistical tests and sketches. Nothing here knows what the numbers mean.

mod change;
mod difference;
mod flip;
mod mean;
mod multiple;
mod normal;
mod permutation;
mod share;
mod sketch;

pub use change::{Change, strongest_rise};
pub use difference::{Difference, Test, paired_difference, unpaired_difference};
pub use flip::sign_flip;
pub use mean::{Observation, all_pass, bounded_mean};
pub use multiple::{extreme_level, holm, tarone_count};
pub use permutation::{Rise, Stratum, stratified_rise};
pub use share::{Share, fisher_floor, fisher_rise};
pub use sketch::Sketch;

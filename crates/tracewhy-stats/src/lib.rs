//! Statistical tests and sketches. Nothing here knows what the numbers mean.

mod change;
mod difference;
mod estimate;
mod flip;
mod linear;
mod logit;
mod mean;
mod multiple;
mod normal;
mod pareto;
mod permutation;
mod power;
mod regression;
mod shapley;
mod share;
mod sketch;
mod wager;

pub use change::{Change, strongest_rise};
pub use difference::{Difference, Test, paired_difference, unpaired_difference};
pub use estimate::{Estimate, chi_squared_p, effective_count, f_p, group_count, group_sums};
pub use flip::sign_flip;
pub use linear::{Cholesky, LinearFit, add_scaled, cross_products, dot, mean};
pub use logit::{Logit, logistic};
pub use mean::{Observation, all_pass, bounded_interval, bounded_mean, detectable_mean};
pub use multiple::{extreme_level, holm, tarone_count};
pub use pareto::pareto_front;
pub use permutation::{Rise, Stratum, clustered_rise, stratified_rise};
pub use power::Power;
pub use regression::{Errors, Regression, least_squares, within};
pub use shapley::{MAX_PLAYERS, shapley_values, shapley_weight};
pub use share::{Share, fisher_min_p_value, fisher_rise};
pub use sketch::Sketch;
pub use wager::{Wager, anytime_interval};

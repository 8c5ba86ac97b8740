//! What a repair leaves: the spectral radius, a simulated rollout and the bound on regret.

use super::HORIZON;
use super::operator::{Operator, Residual};
use crate::graph::Stability;

const STEPS: usize = 32;
/// The slope is fitted from this step on, past the first transient.
const FIRST_FITTED: usize = 4;
/// No error grows past this multiple of the largest at the start.
const CLIP: f64 = 10.0;
/// A smaller mean squared error counts as this, so that it has a logarithm.
const LEAST_ERROR: f64 = 1e-15;
const DISCOUNT: f64 = 0.95;

/// The stability of the graph once `region` is repaired, and a warning if its radius is in doubt.
pub(super) fn stability(residual: &Residual<'_>, region: &[usize]) -> (Stability, Option<String>) {
    let (whole, _) = residual.exact(&[]);
    let (left, doubt) = residual.exact(region);
    let errors = rollout(residual, whole, region);
    let regret_factor = regret_factor(left.radius());
    let stability = Stability {
        spectral_radius: left.radius(),
        rollout_error: errors[STEPS - 1],
        rollout_slope: log_slope(&errors[FIRST_FITTED - 1..]),
        regret_factor,
        regret_bound: 2.0 * whole.mean_error * (regret_factor + HORIZON as f64),
    };
    let warning = doubt.map(|bounds| {
        let [low, high] = bounds.map(|bound| {
            let mut operator = left;
            operator.node_to_node = bound;
            operator.radius()
        });
        let estimate = left.radius();
        format!("the spectral radius of {estimate:.4} is an estimate: it lies between {low:.4} and {high:.4}")
    });
    (stability, warning)
}

/// The mean squared error after each step of e'(v) = L_X e(v) + L_A Σ e(parent).
fn rollout(residual: &Residual<'_>, whole: Operator, region: &[usize]) -> [f64; STEPS] {
    let network = residual.network;
    let mut error = network.error.clone();
    region.iter().for_each(|&node| error[node] = 0.0);
    let most = CLIP * error.iter().copied().fold(0.0, f64::max);
    [(); STEPS].map(|()| {
        let next = |node| {
            let inherited: f64 = network.parents.of(node).iter().map(|&it| error[it]).sum();
            (whole.node_to_node * error[node] + whole.edge_to_node * inherited).min(most)
        };
        error = (0..network.len()).map(next).collect();
        error.iter().fold(0.0, |sum, it| sum + it * it) / network.len().max(1) as f64
    })
}

/// Least squares, of the logarithm on the step.
fn log_slope(errors: &[f64]) -> f64 {
    let log = |step: usize| errors[step].max(LEAST_ERROR).ln();
    let offset = |step: usize| step as f64 - (errors.len() - 1) as f64 / 2.0;
    let steps = || 0..errors.len();
    let rise: f64 = steps().map(|it| offset(it) * (log(it) - log(0))).sum();
    rise / steps().map(|it| offset(it).powi(2)).sum::<f64>()
}

/// Phi, as the sum over k < H of g^k (1 + r + ... + r^(k-1)). Its closed form has poles at r = 1
/// and r = 1/g.
fn regret_factor(radius: f64) -> f64 {
    let (mut factor, mut compounded, mut discount) = (0.0, 0.0, 1.0);
    for _ in 1..HORIZON {
        compounded = 1.0 + radius * compounded;
        discount *= DISCOUNT;
        factor += discount * compounded;
    }
    factor
}

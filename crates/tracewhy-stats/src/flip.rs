//! The sign-flip test of paired differences.

use statrs::distribution::{Binomial, DiscreteCDF};

use crate::normal::two_sided;

/// Up to this many differences, every pattern of signs is tried.
const MOST_TRIED: usize = 14;
/// Up to this many, the distribution is built by convolution, whose cost is quadratic.
const MOST_CONVOLVED: usize = 400;
/// Differences without a common step are rounded to this many steps of their mean size.
const STEPS: f64 = 64.0;
/// Sums that agree to this share of their size are ties: the rest is rounding error.
const TIE: f64 = 1e-9;

/// The two-sided p-value that differences are symmetric about 0: the sign-flip test (Fisher, 1935).
///
/// On differences of one size it is the exact test of McNemar (1947). It is exact too on few
/// differences, and on multiples of one step. Others are rounded finely, and past 400 it is normal.
pub fn sign_flip(differences: &[f64]) -> f64 {
    let largest = differences.iter().fold(0.0, |most, d| d.abs().max(most));
    let scaled = differences.iter().map(|d| d / largest);
    let values: Vec<f64> = scaled.filter(|d| d.abs() > TIE).collect();
    let count = values.len();
    if count == 0 {
        return 1.0;
    }
    let fine = values.iter().map(|d| d.abs()).sum::<f64>() / count as f64 / STEPS;
    let p = match common_step(&values, fine) {
        Some(step) if step > 1.0 - TIE => signs(&values),
        Some(step) if count <= MOST_CONVOLVED => convolved(&values, step),
        None if count <= MOST_TRIED => tried(&values),
        None if count <= MOST_CONVOLVED => convolved(&values, fine),
        step => {
            let excess = values.iter().sum::<f64>().abs() - step.unwrap_or(0.0);
            two_sided(excess.max(0.0) / values.iter().map(|d| d * d).sum::<f64>().sqrt())
        }
    };
    p.clamp(f64::MIN_POSITIVE, 1.0)
}

/// The greatest common divisor of values whose largest size is 1, unless it is below `finest`.
fn common_step(values: &[f64], finest: f64) -> Option<f64> {
    values.iter().try_fold(1.0, |mut step: f64, value| {
        let mut rest = value.abs();
        while rest > TIE {
            (step, rest) = (rest, (step - rest * (step / rest).round()).abs());
        }
        (step >= finest).then_some(step)
    })
}

fn signs(values: &[f64]) -> f64 {
    let count = values.len() as u64;
    let up = values.iter().filter(|&&d| d > 0.0).count() as u64;
    Binomial::new(0.5, count).map_or(1.0, |coin| 2.0 * coin.cdf(up.min(count - up)))
}

fn tried(values: &[f64]) -> f64 {
    let mut sums = vec![0.0];
    for value in values {
        sums = sums.iter().flat_map(|s| [s + value, s - value]).collect();
    }
    let seen = values.iter().sum::<f64>().abs() - TIE;
    sums.iter().filter(|sum| sum.abs() >= seen).count() as f64 / sums.len() as f64
}

/// Twice the chance that the sizes of one sign add up to no more than the lesser sum seen.
fn convolved(values: &[f64], step: f64) -> f64 {
    let size = |value: &f64| (value.abs() / step).round() as usize;
    let sum = |sign: f64| values.iter().filter(|&d| d * sign > 0.0).map(size).sum();
    let lesser = usize::min(sum(1.0), sum(-1.0));
    let mut ways = vec![0.0; lesser + 1];
    ways[0] = 1.0;
    for size in values.iter().map(size) {
        for total in (size..=lesser).rev() {
            ways[total] += ways[total - size];
        }
    }
    ways.iter().sum::<f64>() * 0.5_f64.powi(values.len() as i32 - 1)
}

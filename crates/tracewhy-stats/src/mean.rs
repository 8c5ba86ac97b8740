//! The mean of bounded values that may come in clusters.

use std::collections::BTreeMap;

use crate::normal::{Z_95, Z_POWER, t_95, t_at};

/// Halvings that bring a search down to the precision of the numbers.
const HALVINGS: usize = 50;

/// One value. Values of one cluster need not be independent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Observation {
    /// The value.
    pub value: f64,
    /// Its cluster. An independent value has one to itself.
    pub cluster: usize,
}

/// The mean of at least one observation, and a 95% interval, given the least and greatest value
/// possible.
///
/// It inverts the score test under the nonparametric likelihood (Owen, 2001), which is the interval
/// of Wilson (1927) for 0 and 1, and of Tango (1998) for -1, 0 and 1. Clusters shrink the sample by
/// their design effect (Korn and Graubard, 1998).
pub fn bounded_mean(observations: &[Observation], bounds: [f64; 2]) -> (f64, [f64; 2]) {
    let sample = Sample::new(observations);
    (sample.mean, sample.interval(bounds))
}

/// The interval of [`bounded_mean`] for independent values, which misses with the chance `alpha`.
/// Student's t takes the place of the normal deviate.
pub fn bounded_interval(values: &[f64], bounds: [f64; 2], alpha: f64) -> [f64; 2] {
    let numbered = values.iter().enumerate();
    let observations =
        Vec::from_iter(numbered.map(|(cluster, &value)| Observation { value, cluster }));
    let critical = t_at(values.len() as f64 - 1.0, alpha);
    Sample {
        critical,
        ..Sample::new(&observations)
    }
    .interval(bounds)
}

/// The true mean that [`bounded_interval`] tells from 0 with 80% power, given the standard error
/// of `count` values that lie within `reach` of 0. However steady they are, it takes a few to show it.
pub fn detectable_mean(error: f64, count: usize, reach: f64, alpha: f64) -> f64 {
    let (z, count) = (t_at(count as f64 - 1.0, alpha) + Z_POWER, count as f64);
    // The score test takes its variance from the mean that it tests, which adds that mean's square.
    let usual = z * error / (1.0 - (z - Z_POWER).powi(2) / count).max(0.0).sqrt();
    usual.max(reach / (1.0 + count / (z * z))).min(reach)
}

pub(crate) struct Sample<'a> {
    observations: &'a [Observation],
    pub(crate) mean: f64,
    /// Each cluster's sum and size.
    pub(crate) clusters: Vec<(f64, f64)>,
    /// The variance of the mean.
    pub(crate) variance: f64,
    /// How many independent values would say as much.
    pub(crate) effective: f64,
    /// The multiple of a standard error that makes a 95% interval.
    pub(crate) critical: f64,
}

impl<'a> Sample<'a> {
    pub(crate) fn new(observations: &'a [Observation]) -> Self {
        let mut clusters = BTreeMap::<usize, (f64, f64)>::new();
        for each in observations {
            let (sum, size) = clusters.entry(each.cluster).or_default();
            *sum += each.value;
            *size += 1.0;
        }
        let clusters: Vec<_> = clusters.into_values().collect();
        let (count, units) = (observations.len() as f64, clusters.len() as f64);
        let mean = observations.iter().map(|each| each.value).sum::<f64>() / count;
        let of_mean =
            |squares: f64, units: f64| squares * units / (units - 1.0).max(1.0) / (count * count);
        let squares = clusters.iter().map(|(sum, n)| (sum - n * mean).powi(2));
        let variance = of_mean(squares.sum(), units);
        let squares = observations.iter().map(|each| (each.value - mean).powi(2));
        let independent = of_mean(squares.sum(), count);
        let is_constant = observations.windows(2).all(|w| w[0].value == w[1].value);
        Self {
            observations,
            mean,
            clusters,
            variance,
            // Constant values cannot show how alike a cluster is, so the worst is assumed.
            effective: match is_constant {
                true => units,
                false => (count * independent / variance).min(count).max(units),
            },
            critical: match units < count {
                true => t_95(units - 1.0),
                false => Z_95,
            },
        }
    }

    pub(crate) fn is_clustered(&self) -> bool {
        self.clusters.len() < self.observations.len()
    }

    pub(crate) fn interval(&self, bounds: [f64; 2]) -> [f64; 2] {
        bounds.map(|bound| {
            let rejects = |mean| self.exceeds(self.critical, mean, bound);
            boundary(self.mean, bound, rejects)
        })
    }

    /// The size of the score statistic for a true mean of 0, if values lie within `reach` of it.
    pub(crate) fn score_at_zero(&self, reach: f64) -> f64 {
        // A p-value beyond this is too small to tell from 0.
        const FARTHEST: f64 = 38.0;
        let bound = -reach.copysign(self.mean);
        boundary(0.0, FARTHEST, |z| !self.exceeds(z, 0.0, bound))
    }

    /// Whether the score statistic for a true `mean`, which lies towards `bound`, exceeds `z`.
    ///
    /// The statistic's square is n × gap × λ, where λ is the likelihood's Lagrange multiplier. So
    /// it is enough to see on which side of its root the λ that would give `z` lies.
    fn exceeds(&self, z: f64, mean: f64, bound: f64) -> bool {
        let gap = self.mean - mean;
        let multiplier = z * z / (self.effective * gap);
        let term = |each: &Observation| {
            let residual = each.value - mean;
            residual / (1.0 + multiplier * residual)
        };
        multiplier.is_finite()
            && 1.0 + multiplier * (bound - mean) > 0.0
            && self.observations.iter().map(term).sum::<f64>() * gap > 0.0
    }
}

/// The point between `inside` and `outside` at which `is_outside` starts to hold.
pub(crate) fn boundary(mut inside: f64, mut outside: f64, is_outside: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..HALVINGS {
        let middle = inside.midpoint(outside);
        match is_outside(middle) {
            true => outside = middle,
            false => inside = middle,
        }
    }
    outside
}

/// The chance that `k` tries all succeed, from `passes` in `tries`: pass^k (Yao and others, 2024).
pub fn all_pass(passes: u64, tries: u64, k: u64) -> f64 {
    let next = |i: u64| passes.saturating_sub(i) as f64 / (tries - i) as f64;
    (0..k.min(tries)).map(next).product()
}

//! What size of difference a comparison can detect, and how much data a given size takes.

use crate::mean::{Sample, boundary};
use crate::normal::{Z_POWER, deviate, t_at};

/// Enough rounds for the detectable difference to settle.
const ROUNDS: usize = 50;
/// The least continuity correction, as a share of the range. An exact test of a few large moves
/// needs it even where other values move in fine steps.
const LEAST_STEP: f64 = 0.5;
/// No sample is said to need more than this many times its size.
const MOST_GROWTH: f64 = 1e6;
/// From this many clusters, t is as good as normal, and slow to invert.
const MANY_CLUSTERS: f64 = 1000.0;

/// The precision of a difference of means. All sizes are for 80% power in a two-sided test.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Power {
    /// The independent units: observations, or their clusters.
    units: f64,
    is_clustered: bool,
    /// The variance of one unit, on a range of 1.
    noise: f64,
    /// The least move of one value, on a range of 1.
    step: f64,
    range: f64,
}

impl Power {
    /// `variance` is that of the difference, and `sample` the smaller one if there are two.
    pub(crate) fn new(sample: &Sample, variance: f64, step: f64, range: f64) -> Self {
        let units = sample.clusters.len() as f64;
        Self {
            units,
            is_clustered: sample.is_clustered(),
            noise: units * variance / (range * range),
            step: (step / range).max(LEAST_STEP),
            range,
        }
    }

    /// The minimum detectable difference at the level `alpha`.
    ///
    /// The usual 2.8 standard errors (Miller, 2024) hold only if every unit moves alike. This is
    /// for the hardest case, in which a few units move across the whole range and the rest not at
    /// all, so that the difference adds variance of its own.
    pub fn detectable(&self, alpha: f64) -> f64 {
        if !(self.range > 0.0 && self.critical(self.units, alpha).is_finite()) {
            return self.range;
        }
        let next = |change: f64, _| {
            let variance = self.noise + change * (1.0 - self.noise).max(0.0) - change * change;
            self.threshold(self.units, variance.max(0.0), change, alpha)
                .min(1.0)
        };
        self.range * (0..ROUNDS).fold(0.0, next)
    }

    /// How many times as much data it takes to detect a difference of the `observed` size, whose
    /// own variance the sample already holds. It is at least 1.
    pub fn growth(&self, observed: f64, alpha: f64) -> f64 {
        let change = observed.abs() / self.range;
        boundary(1.0, MOST_GROWTH, |growth| {
            self.threshold(self.units * growth, self.noise, change, alpha) <= change
        })
    }

    /// What a true `change` must exceed to be detected with so many `units`, each of this `variance`.
    fn threshold(&self, units: f64, variance: f64, change: f64, alpha: f64) -> f64 {
        let by_chance = self.critical(units, alpha) * ((variance + change * change) / units).sqrt();
        by_chance + Z_POWER * (variance / units).sqrt() + self.step / units
    }

    fn critical(&self, units: f64, alpha: f64) -> f64 {
        match self.is_clustered && units < MANY_CLUSTERS {
            true => t_at(units - 1.0, alpha),
            false => deviate(alpha),
        }
    }
}

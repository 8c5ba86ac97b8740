//! The difference of two means, with a test and an interval that agree.

use statrs::function::factorial::binomial;

use crate::flip::sign_flip;
use crate::mean::{Observation, Sample};
use crate::normal::{Z_95, deviate, two_sided, two_sided_t};
use crate::power::Power;
use crate::share::{Share, fisher_min_p_value, fisher_rise};

/// Up to this many ways to split two samples, each is tried.
const MOST_SPLITS: f64 = 20_000.0;
/// A difference below this share of the range is one of rounding.
const TIE: f64 = 1e-9;

/// The test behind a p-value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Test {
    /// Flips of the signs of paired differences, or of their clusters' sums.
    SignFlip,
    /// The greater p-value of [`Test::SignFlip`] and a score test, which allows for skew.
    SignFlipAndScore,
    /// Fisher's exact test of two proportions.
    Fisher,
    /// Every way to split the values into two samples.
    Permutation,
    /// The greater p-value of Welch's and Student's t-tests.
    T,
}

/// How much greater one mean is than another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Difference {
    /// The estimate.
    pub estimate: f64,
    /// Its 95% interval, which leaves out 0 exactly if `p_value` is at most 0.05.
    pub interval: [f64; 2],
    /// Two-sided.
    pub p_value: f64,
    /// The least p-value of any data of this size.
    pub least_by_size: f64,
    /// The least p-value of these values, had they all fallen one way.
    pub least_by_values: f64,
    /// What size of difference these data can detect.
    pub power: Power,
    /// The test.
    pub test: Test,
}

/// The mean of at least one paired difference, none of which can be larger in size than `range`.
///
/// Flipping signs assumes that a difference is as likely as its opposite. Where chance alone may
/// skew them, `skewed_within` is the largest that it can give.
pub fn paired_difference(
    differences: &[Observation],
    range: f64,
    skewed_within: Option<f64>,
) -> Difference {
    let sample = Sample::new(differences);
    let sums: Vec<f64> = sample.clusters.iter().map(|&(sum, _)| sum).collect();
    let score = skewed_within.map_or(0.0, |reach| two_sided(sample.score_at_zero(reach)));
    let p_value = sign_flip(&sums).max(score);
    let all_one_way = |count: usize| 0.5_f64.powf(count as f64 - 1.0).min(1.0);
    let interval = sample.interval([-range, range]);
    let sizes = differences.iter().map(|each| each.value.abs());
    let unit = sizes
        .filter(|&size| size > TIE * range)
        .fold(range, f64::min);
    Difference {
        estimate: sample.mean,
        interval: agreeing(interval, sample.mean, p_value, range),
        p_value,
        least_by_size: all_one_way(sums.len()),
        least_by_values: all_one_way(sums.iter().filter(|&&sum| sum != 0.0).count()),
        power: Power::new(&sample, sample.variance, unit, range),
        test: skewed_within.map_or(Test::SignFlip, |_| Test::SignFlipAndScore),
    }
}

/// The mean of `after` less that of `before`: independent samples, not empty, within `bounds`.
///
/// The interval squares and adds those of the two means (Newcombe, 1998, method 10).
pub fn unpaired_difference(
    before: &[Observation],
    after: &[Observation],
    bounds: [f64; 2],
) -> Difference {
    let (before, after) = (Sample::new(before), Sample::new(after));
    let (estimate, range) = (after.mean - before.mean, bounds[1] - bounds[0]);
    let margins = |sample: &Sample| sample.interval(bounds).map(|end| end - sample.mean);
    let (from, to) = (margins(&before), margins(&after));
    let interval = [
        estimate - to[0].hypot(from[1]),
        estimate + to[1].hypot(from[0]),
    ];
    let (old, new) = (units(&before), units(&after));
    let splits = binomial((old.len() + new.len()) as u64, new.len() as u64);
    let least_by_size = (2.0 / splits).min(1.0);
    let (test, p_value, least_by_values) = match (share(&old), share(&new)) {
        (Some(old), Some(new)) => {
            let p = fisher_rise(old, new).min(fisher_rise(new, old));
            let least = fisher_min_p_value(old, new).min(fisher_min_p_value(new, old));
            (Test::Fisher, 2.0 * p, 2.0 * least)
        }
        _ if splits <= MOST_SPLITS => (Test::Permutation, permuted(&old, &new), least_by_size),
        _ => (Test::T, t_tests(&before, &after), least_by_size),
    };
    let p_value = p_value.max(least_by_size).clamp(f64::MIN_POSITIVE, 1.0);
    let smaller = std::cmp::min_by(&before, &after, |a, b| {
        a.clusters.len().cmp(&b.clusters.len())
    });
    let unit = if test == Test::Fisher { range } else { 0.0 };
    Difference {
        estimate,
        interval: agreeing(interval, estimate, p_value, range),
        p_value,
        least_by_size,
        least_by_values: least_by_values.min(1.0),
        power: Power::new(smaller, before.variance + after.variance, unit, range),
        test,
    }
}

/// Where the interval and the test disagree about 0, the end nearer 0 becomes the test-based limit
/// of Miettinen (1976).
fn agreeing(mut interval: [f64; 2], estimate: f64, p_value: f64, range: f64) -> [f64; 2] {
    let excludes_zero = interval[0] > 0.0 || interval[1] < 0.0;
    if excludes_zero != (p_value <= 0.05) {
        let limit = estimate * (1.0 - Z_95 / deviate(p_value));
        interval[usize::from(estimate < 0.0)] = limit.max(-range).min(range);
    }
    interval
}

/// One value a cluster, with the sample's mean and its cluster-robust variance.
fn units(sample: &Sample) -> Vec<f64> {
    let clusters = &sample.clusters;
    let size = clusters.iter().map(|(_, size)| size).sum::<f64>() / clusters.len() as f64;
    let unit = |(sum, count): &(f64, f64)| (sum + (size - count) * sample.mean) / size;
    clusters.iter().map(unit).collect()
}

fn share(values: &[f64]) -> Option<Share> {
    let count = |wanted: f64| values.iter().filter(|&&value| value == wanted).count() as u64;
    let total = values.len() as u64;
    (count(0.0) + count(1.0) == total).then(|| Share::new(count(1.0), total))
}

/// Twice the lesser tail of the permutation test of two samples (Pitman, 1937).
fn permuted(a: &[f64], b: &[f64]) -> f64 {
    let smaller = if a.len() <= b.len() { a } else { b };
    let mut sums = vec![Vec::new(); smaller.len() + 1];
    sums[0].push(0.0);
    for value in a.iter().chain(b) {
        for size in (0..smaller.len()).rev() {
            let grown: Vec<f64> = sums[size].iter().map(|sum| sum + value).collect();
            sums[size + 1].extend(grown);
        }
    }
    let (seen, sums) = (smaller.iter().sum::<f64>(), &sums[smaller.len()]);
    let tie = 1e-12 * a.iter().chain(b).map(|value| value.abs()).sum::<f64>();
    let tail = |sign: f64| sums.iter().filter(|&s| (s - seen) * sign >= -tie).count();
    2.0 * tail(1.0).min(tail(-1.0)) as f64 / sums.len() as f64
}

/// Welch's test (1947) errs when a small sample happens to be constant, and Student's when the
/// variances differ. Both must agree.
fn t_tests(a: &Sample, b: &Sample) -> f64 {
    let (m, n) = (a.clusters.len() as f64, b.clusters.len() as f64);
    let (gap, variance) = (b.mean - a.mean, a.variance + b.variance);
    if variance == 0.0 {
        return if gap == 0.0 { 1.0 } else { 0.0 };
    }
    let freedom =
        variance.powi(2) / (a.variance.powi(2) / (m - 1.0) + b.variance.powi(2) / (n - 1.0));
    let pooled = (a.variance * m * (m - 1.0) + b.variance * n * (n - 1.0)) / (m + n - 2.0);
    let student = two_sided_t(gap / (pooled / m + pooled / n).sqrt(), m + n - 2.0);
    two_sided_t(gap / variance.sqrt(), freedom).max(student)
}

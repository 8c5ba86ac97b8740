//! A permutation test over independent strata.

use std::collections::BTreeMap;

use statrs::function::erf::erfc;

use crate::flip::sign_flip;
use crate::normal::{deviate, two_sided};

/// The widest range of totals whose distribution is worked out in full.
const EXACT_RANGE: usize = 2048;
/// Beyond this many standard deviations, no decision depends on the tail's exact size.
const FAR: f64 = 12.0;
/// An excess below this is rounding error.
const TIE: f64 = 1e-9;

/// A small count in one stratum, and what it could have been under every relabelling.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stratum {
    ways: [u16; Self::MOST + 1],
    observed: u8,
}

impl Stratum {
    /// The largest count. Larger ones are cut to it.
    pub const MOST: usize = 16;

    /// `relabelled` has the count under each equally likely labelling, the observed one included.
    pub fn new(observed: u32, relabelled: impl IntoIterator<Item = u32>) -> Self {
        let cut = |count: u32| (count as usize).min(Self::MOST);
        let mut ways = [0; Self::MOST + 1];
        for count in relabelled {
            ways[cut(count)] += 1;
        }
        let observed = cut(observed) as u8;
        Self { ways, observed }
    }

    /// Each possible count, with its chance.
    fn chances(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        let all = f64::from(self.ways.iter().sum::<u16>());
        let possible = self.ways.into_iter().enumerate().filter(|way| way.1 > 0);
        possible.map(move |(count, ways)| (count, f64::from(ways) / all))
    }

    /// A stratum whose count is 1 under one of `ways` equally likely labellings, and else 0.
    /// More ways than can be counted make the test conservative.
    pub fn one_in(ways: f64, is_observed: bool) -> Self {
        let mut counts = [0; Self::MOST + 1];
        counts[..2].copy_from_slice(&[(ways.round() as u16).saturating_sub(1), 1]);
        Self {
            ways: counts,
            observed: is_observed.into(),
        }
    }

    fn mean(&self) -> f64 {
        self.chances().map(|(count, p)| count as f64 * p).sum()
    }

    fn least(&self) -> usize {
        self.ways.iter().position(|&ways| ways > 0).unwrap_or(0)
    }

    fn most(&self) -> usize {
        self.ways.iter().rposition(|&ways| ways > 0).unwrap_or(0)
    }
}

/// The result of [`stratified_rise`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rise {
    /// The chance of a total at least as large.
    pub p: f64,
    /// The least p-value that these strata could have given.
    pub min_p_value: f64,
    /// `excess` in standard deviations, which still orders results once `p` has run out of digits.
    pub z: f64,
    /// The total, less its expectation.
    pub excess: f64,
}

impl Rise {
    /// Whether no relabelling gives a larger total.
    pub fn is_extreme(&self) -> bool {
        self.p <= self.min_p_value * (1.0 + 1e-9)
    }

    /// Allows for strata that are not independent, by their design effect (Kish, 1965).
    pub fn deflate(self, design_effect: f64) -> Self {
        let shrink = design_effect.max(1.0).sqrt();
        let min_p_value = self.min_p_value.powf(design_effect.max(1.0).recip());
        let p = two_sided(deviate(2.0 * self.p) / shrink) / 2.0;
        Self {
            p: p.max(self.p).max(min_p_value),
            min_p_value,
            z: self.z / shrink,
            excess: self.excess,
        }
    }
}

/// Whether the counts add up to more than relabelling explains: the exact conditional test by
/// convolution (Birch, 1964), and the normal approximation with continuity correction on large data.
pub fn stratified_rise(strata: &[Stratum]) -> Rise {
    let varied: Vec<_> = strata.iter().filter(|s| s.most() > s.least()).collect();
    let (mut excess, mut variance, mut min_p_value, mut range) = (0.0, 0.0, 1.0, 0);
    for stratum in &varied {
        let chances = stratum.chances();
        let mean = stratum.mean();
        let spread = |(count, p): (usize, f64)| (count as f64 - mean).powi(2) * p;
        variance += chances.clone().map(spread).sum::<f64>();
        excess += f64::from(stratum.observed) - mean;
        min_p_value *= chances.last().map_or(1.0, |(_, p)| p);
        range += stratum.most() - stratum.least();
    }
    let z = (excess - 0.5) / variance.sqrt();
    let p = match range > EXACT_RANGE || (range > EXACT_RANGE / 8 && !(1.0..FAR).contains(&z)) {
        true => erfc(z / std::f64::consts::SQRT_2) / 2.0,
        false => upper_tail(&varied),
    };
    let min_p_value = min_p_value.max(f64::MIN_POSITIVE);
    Rise {
        p: p.clamp(min_p_value, 1.0),
        min_p_value,
        z: if variance > 0.0 { z } else { 0.0 },
        excess,
    }
}

/// As [`stratified_rise`], for strata that come with their cluster. The strata of one cluster may
/// all rise together by chance, so the test that flips the sign of each cluster's excess must agree.
pub fn clustered_rise(strata: &[(usize, Stratum)]) -> Rise {
    let within = stratified_rise(&Vec::from_iter(strata.iter().map(|&(_, stratum)| stratum)));
    let mut excesses = BTreeMap::<usize, f64>::new();
    for (cluster, stratum) in strata {
        *excesses.entry(*cluster).or_default() += f64::from(stratum.observed) - stratum.mean();
    }
    let excesses = Vec::from_iter(excesses.into_values().filter(|excess| excess.abs() > TIE));
    let between = match within.excess > TIE {
        true => sign_flip(&excesses) / 2.0,
        false => 1.0,
    };
    let min_p_value = within.min_p_value.max(0.5_f64.powi(excesses.len() as i32));
    let spread = excesses.iter().map(|excess| excess * excess).sum::<f64>();
    Rise {
        p: within.p.max(between).max(min_p_value),
        min_p_value,
        z: within.z.min(within.excess / spread.sqrt().max(TIE)),
        excess: within.excess,
    }
}

fn upper_tail(strata: &[&Stratum]) -> f64 {
    let (mut totals, mut observed) = (vec![1.0], 0);
    for stratum in strata {
        let least = stratum.least();
        let mut next = vec![0.0; totals.len() + stratum.most() - least];
        for (count, chance) in stratum.chances() {
            for (sum, total) in next[count - least..].iter_mut().zip(&totals) {
                *sum += total * chance;
            }
        }
        totals = next;
        observed += usize::from(stratum.observed).saturating_sub(least);
    }
    totals.iter().skip(observed).sum()
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn coins(heads: usize, tails: usize) -> Vec<Stratum> {
        let coin = |side| Stratum::new(side, [0, 1]);
        [vec![coin(1); heads], vec![coin(0); tails]].concat()
    }

    #[test]
    fn pairs_give_the_binomial_tail() {
        // scipy.stats.binom.sf(heads - 1, heads + tails, 0.5)
        for (heads, tails, expected, within) in [
            (12, 0, 0.000_244_140_625, 1e-12),
            (15, 4, 0.009_605_407_714_843_75, 1e-12),
            (0, 3, 1.0, 1e-12),
            (1600, 1400, 0.000_139_281_98, 0.01),
        ] {
            let p = stratified_rise(&coins(heads, tails)).p;
            assert!((p / expected - 1.0).abs() < within, "{heads}: {p}");
        }
    }

    #[test]
    fn it_agrees_with_counting_every_relabelling() {
        let choices: [&[u32]; 4] = [&[0, 2, 2, 4], &[1, 1, 3], &[5, 5], &[0, 0, 0, 0, 0, 16]];
        let observed = [2, 3, 5, 0];
        let totals = choices.iter().fold(vec![0], |totals: Vec<u32>, counts| {
            let add = |total: &u32| counts.iter().map(|count| total + count).collect::<Vec<_>>();
            totals.iter().flat_map(add).collect()
        });
        let share = |least| {
            totals.iter().filter(|&&total| total >= least).count() as f64 / totals.len() as f64
        };
        let stratum = |(seen, counts): (u32, &[u32])| Stratum::new(seen, counts.iter().copied());
        let strata: Vec<_> = observed.into_iter().zip(choices).map(stratum).collect();
        let rise = stratified_rise(&strata);
        assert!((rise.p - share(10)).abs() < 1e-12);
        assert!((rise.min_p_value - share(28)).abs() < 1e-12);
    }

    #[test]
    fn strata_of_one_chance_each_give_the_poisson_binomial_tail() {
        let strata = [(20.0, true), (20.0, false), (6.0, true)];
        let strata = strata.map(|(ways, is_observed)| Stratum::one_in(ways, is_observed));
        let at_least_two = (1.0 * 5.0 + 2.0 * 19.0 + 1.0) / 2400.0;
        assert!((stratified_rise(&strata).p - at_least_two).abs() < 1e-12);
    }

    #[test]
    fn clusters_whose_strata_rise_together_count_once() {
        let strata = Vec::from_iter((0..).map(|index| index / 12).zip(coins(36, 12)));
        // scipy.stats.binom.sf(2, 4, 0.5)
        assert!((clustered_rise(&strata).p - 0.3125).abs() < 1e-12);

        let mut random = StdRng::seed_from_u64(2);
        let mut rejected = [0; 3];
        for _ in 0..1000 {
            let sides = Vec::from_iter((0..15).map(|_| random.random_range(0..2)));
            let stratum = |index: usize| (index / 8, Stratum::new(sides[index / 8], [0, 1]));
            let strata = Vec::from_iter((0..120).map(stratum));
            let plain = stratified_rise(&Vec::from_iter(strata.iter().map(|it| it.1)));
            let rises = [plain, clustered_rise(&strata), plain.deflate(8.0)];
            for (count, rise) in rejected.iter_mut().zip(rises) {
                *count += usize::from(rise.p <= 0.025);
            }
        }
        let [plain, clustered, deflated] = rejected;
        assert!(
            plain > 150 && clustered <= 35 && deflated <= 35,
            "{rejected:?}"
        );
    }

    #[test]
    fn it_keeps_its_level_on_skewed_strata() {
        let mut random = StdRng::seed_from_u64(1);
        let counts = [0, 0, 0, 0, 4];
        let mut stratum = |_| Stratum::new(counts[random.random_range(0..5)], counts);
        let mut rejects = |_: &u32| {
            let strata: Vec<_> = (0..40).map(&mut stratum).collect();
            stratified_rise(&strata).p <= 0.05
        };
        let rejected = (0..1000).filter(&mut rejects).count();
        assert!((10..=65).contains(&rejected), "{rejected}");
    }
}

//! Differences of means against SciPy, statsmodels or counting, and their error rates by simulation.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tracewhy_stats::{
    Difference, Observation, Test, all_pass, bounded_mean, holm, paired_difference, sign_flip,
    unpaired_difference,
};

const TRIALS: usize = 1000;

fn independent(values: impl IntoIterator<Item = f64>) -> Vec<Observation> {
    let observe = |(cluster, value)| Observation { value, cluster };
    values.into_iter().enumerate().map(observe).collect()
}

/// So many values of 1 and of -1, and the rest 0.
fn signs(up: usize, down: usize, all: usize) -> Vec<Observation> {
    independent((0..all).map(|i| f64::from(i < up) - f64::from(i >= all - down)))
}

#[track_caller]
fn assert_close<const N: usize>(found: [f64; N], wanted: [f64; N], tolerance: f64) {
    let is_close = found
        .iter()
        .zip(wanted)
        .all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_close, "{found:?} is not {wanted:?}");
}

#[test]
fn pass_and_fail_give_the_p_of_scipys_binomtest() {
    for (up, down, all, p) in [
        (12, 0, 40, 0.000_488_281_25),
        (16, 2, 40, 0.001_312_255_859),
        (6, 3, 20, 0.507_812_5),
        (8, 6, 60, 0.790_527_343_75),
        (4, 15, 60, 0.019_210_815_430),
        (45, 71, 530, 0.019_879_103_738),
    ] {
        let found = paired_difference(&signs(up, down, all), 1.0, None);
        assert_close([found.p_value], [p], 1e-9);
    }
}

#[test]
fn sign_flips_agree_with_counting_every_pattern() {
    let mut random = StdRng::seed_from_u64(1);
    for (count, steps, tolerance) in [(9, 1e9, 1e-12), (16, 4.0, 1e-12), (16, 1e9, 0.01)] {
        for _ in 0..5 {
            let draw = |_| (random.random_range(-0.7..1.0_f64) * steps).round() / steps;
            let values: Vec<f64> = (0..count).map(draw).collect();
            let sum = |pattern: u32| {
                let flip = |(i, v): (usize, &f64)| if pattern >> i & 1 == 1 { -v } else { *v };
                values.iter().enumerate().map(flip).sum::<f64>().abs()
            };
            let seen = sum(0) - 1e-11;
            let beyond = (0..1 << count)
                .filter(|&pattern| sum(pattern) >= seen)
                .count();
            let exact = beyond as f64 / f64::from(1 << count);
            assert_close([sign_flip(&values)], [exact], tolerance);
        }
    }
}

#[test]
fn a_share_has_the_wilson_interval_of_statsmodels() {
    for (hits, all, interval) in [
        (38, 60, [0.506_830_006, 0.743_790_833]),
        (0, 10, [0.0, 0.277_532_800]),
        (20, 20, [0.838_874_842, 1.0]),
    ] {
        assert_close(
            bounded_mean(&signs(hits, 0, all), [0.0, 1.0]).1,
            interval,
            1e-8,
        );
    }
}

#[test]
fn paired_shares_have_the_interval_of_tangos_closed_form() {
    for (up, down, all, interval) in [
        (4, 15, 60, [-0.322_206_938, -0.044_679_295]),
        (12, 0, 40, [0.180_748_452, 0.454_300_188]),
        (8, 6, 60, [-0.095_428_273, 0.163_282_565]),
    ] {
        let found = paired_difference(&signs(up, down, all), 1.0, None);
        assert_close(found.interval, interval, 1e-8);
    }
}

#[test]
fn unpaired_tests_agree_with_scipy_and_statsmodels() {
    let shares = unpaired_difference(&signs(56, 0, 70), &signs(48, 0, 80), [0.0, 1.0]);
    assert_eq!(shares.test, Test::Fisher);
    assert_close([shares.p_value], [0.012_649_422], 1e-8);
    assert_close(shares.interval, [-0.333_872_654, -0.052_431_472], 1e-8);

    let before = independent([0.1, 0.5, 0.35, 0.8, 0.62]);
    let after = independent([0.7, 0.9, 0.55, 0.95, 0.85, 0.6]);
    let few = unpaired_difference(&before, &after, [0.0, 1.0]);
    assert_eq!(few.test, Test::Permutation);
    assert_close([few.p_value], [0.064_935_065], 1e-8);

    let before = independent((0..30).map(|i| f64::from(i * 37 % 23) / 23.0));
    let after = independent((0..20).map(|i| f64::from(i * 11 % 17) / 34.0 + 0.38));
    let many = unpaired_difference(&before, &after, [0.0, 1.0]);
    assert_eq!(many.test, Test::T);
    assert_close([many.p_value], [0.050_763_358], 1e-8);
}

#[test]
fn holm_agrees_with_statsmodels() {
    let corrected = holm(&[0.01, 0.04, 0.03, 0.005, 0.5]).try_into().unwrap();
    assert_close(corrected, [0.04, 0.09, 0.09, 0.025, 0.5], 1e-12);
}

#[test]
fn pass_k_is_the_share_of_subsets_that_all_pass() {
    let found = [1, 2, 3, 4].map(|k| all_pass(3, 5, k));
    assert_close(found, [3.0 / 5.0, 3.0 / 10.0, 1.0 / 10.0, 0.0], 1e-12);
}

/// Tasks that come in clusters, each of which has its own difficulty and its own response.
#[derive(Debug, Clone, Copy)]
struct Suite {
    clusters: usize,
    size: usize,
    repeats: [usize; 2],
    is_paired: bool,
}

impl Suite {
    fn compare(self, random: &mut StdRng, change: f64) -> Difference {
        let mut sides = [Vec::new(), Vec::new()];
        for cluster in 0..self.clusters {
            let mut rate = random.random_range(0.4..0.8);
            for (side, repeats) in self.repeats.into_iter().enumerate() {
                if side == 1 && !self.is_paired {
                    rate = random.random_range(0.4..0.8);
                }
                let response = random.random_range(-0.2..0.2) * f64::from(self.size > 1);
                let chance = rate + response + change * side as f64;
                for _ in 0..self.size {
                    let passes = (0..repeats).filter(|_| random.random::<f64>() < chance);
                    let value = passes.count() as f64 / repeats as f64;
                    sides[side].push(Observation { value, cluster });
                }
            }
        }
        let [before, mut after] = sides;
        if !self.is_paired {
            return unpaired_difference(&before, &after, [0.0, 1.0]);
        }
        after
            .iter_mut()
            .zip(before)
            .for_each(|(new, old)| new.value -= old.value);
        paired_difference(
            &after,
            1.0,
            (self.repeats[0] != self.repeats[1]).then_some(1.0),
        )
    }
}

#[test]
fn tests_keep_their_level_and_intervals_their_coverage() {
    let mut random = StdRng::seed_from_u64(2);
    let mut totals = [0; 3];
    for (clusters, size, repeats, is_paired) in [
        (20, 1, [1, 1], true),
        (60, 1, [1, 1], true),
        (40, 1, [4, 4], true),
        (30, 1, [5, 1], true),
        (12, 8, [1, 1], true),
        (30, 1, [1, 1], false),
        (30, 1, [3, 3], false),
        (12, 5, [1, 1], false),
    ] {
        let suite = Suite {
            clusters,
            size,
            repeats,
            is_paired,
        };
        let (mut alarms, mut covered) = (0, 0);
        for _ in 0..TRIALS {
            alarms += usize::from(suite.compare(&mut random, 0.0).p_value <= 0.05);
            let Difference {
                interval: [low, high],
                p_value,
                ..
            } = suite.compare(&mut random, -0.15);
            covered += usize::from((low..=high).contains(&-0.15));
            assert_eq!(low > 0.0 || high < 0.0, p_value <= 0.05);
        }
        println!("{suite:?}: {alarms} alarms and {covered} covered of {TRIALS}");
        // There are sixteen such limits, so each allows three standard errors of the simulation.
        assert!(
            alarms <= 70 && covered >= 930,
            "{suite:?}: {alarms}, {covered}"
        );
        totals = [totals[0] + alarms, totals[1] + covered, totals[2] + TRIALS];
    }
    let [alarms, covered, trials] = totals;
    assert!(
        20 * alarms <= trials && 1000 * covered >= 945 * trials,
        "{totals:?}"
    );
}

#[test]
fn the_detectable_change_is_found_at_least_four_times_in_five() {
    let mut random = StdRng::seed_from_u64(3);
    for (clusters, size, repeats, is_paired) in [
        (50, 1, [1, 1], true),
        (200, 1, [1, 1], true),
        (100, 1, [2, 2], true),
        (40, 1, [4, 4], true),
        (20, 5, [1, 1], true),
        (80, 1, [1, 1], false),
        (60, 1, [3, 3], false),
    ] {
        let suite = Suite {
            clusters,
            size,
            repeats,
            is_paired,
        };
        let sizes = (0..50).map(|_| suite.compare(&mut random, 0.0).power.detectable(0.05));
        let change = -sizes.sum::<f64>() / 50.0;
        let found = (0..500)
            .filter(|_| suite.compare(&mut random, change).p_value <= 0.05)
            .count();
        println!("{suite:?}: a change of {change:.3} is found {found} times of 500");
        assert!(found >= 400, "{suite:?}: {found}");
    }
}

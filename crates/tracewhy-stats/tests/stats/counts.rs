//! Tests and sketches of counts against SciPy or exact counting, and their error rates by simulation.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tracewhy_stats::{
    Share, Sketch, extreme_level, fisher_min_p_value, fisher_rise, strongest_rise, tarone_count,
};

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn draw(random: &mut StdRng, total: u64, rate: f64) -> Share {
    Share::new(
        (0..total).filter(|_| random.random_bool(rate)).count() as u64,
        total,
    )
}

fn choose(n: u64, k: u64) -> u128 {
    (0..k).fold(1, |ways, i| {
        ways * u128::from(n.saturating_sub(i)) / u128::from(i + 1)
    })
}

#[test]
fn fisher_matches_scipy() {
    // scipy.stats.fisher_exact(alternative="greater"), SciPy 1.17.
    for (before, after, expected) in [
        ((0, 8), (5, 7), 6.993006993e-03),
        ((3, 40), (12, 35), 4.163123145e-03),
        ((30, 100), (20, 100), 9.640838475e-01),
        ((1000, 1000000), (1200, 1000000), 1.079551397e-05),
        ((500000, 1000000), (499000, 1000000), 9.215578551e-01),
        ((0, 500), (90, 500), 9.860283132e-30),
    ] {
        let p = fisher_rise(Share::new(before.0, before.1), Share::new(after.0, after.1));
        assert!(
            (p / expected - 1.0_f64).abs() < 1e-6,
            "{before:?} {after:?}: {p}"
        );
    }
}

#[test]
fn fisher_keeps_its_level() {
    let mut random = StdRng::seed_from_u64(1);
    for (totals, rate) in [([20, 60], 0.3), ([300, 300], 0.02), ([500, 100], 0.5)] {
        let false_alarm = |_: &u32| {
            let [before, after] = totals.map(|total| draw(&mut random, total, rate));
            fisher_rise(before, after) <= 0.05
        };
        let alarms = (0..2000).filter(false_alarm).count();
        assert!((10..=100).contains(&alarms), "{totals:?}: {alarms} of 2000");
    }
}

#[test]
fn deflating_keeps_the_level_for_clustered_trials() {
    let mut random = StdRng::seed_from_u64(2);
    let (mut naive, mut deflated) = (0, 0);
    for _ in 0..1000 {
        let [before, after] =
            [(); 2].map(|()| Share::new(8 * draw(&mut random, 40, 0.3).hits, 8 * 40));
        naive += u32::from(fisher_rise(before, after) <= 0.05);
        deflated += u32::from(fisher_rise(before.deflate(8.0), after.deflate(8.0)) <= 0.05);
    }
    assert!(
        naive > 150 && deflated <= 50,
        "{naive} and {deflated} of 1000"
    );
}

#[test]
fn tarone_keeps_the_family_level_with_fewer_tests() {
    let mut random = StdRng::seed_from_u64(3);
    let (mut alarms, mut counted) = (0, 0);
    for _ in 0..1000 {
        let rates = (0..60).map(|test| if test < 10 { 0.3 } else { 0.005 });
        let tables: Vec<_> = rates
            .map(|rate| [(); 2].map(|()| draw(&mut random, 50, rate)))
            .collect();
        let floors: Vec<_> = tables
            .iter()
            .map(|&[a, b]| fisher_min_p_value(a, b))
            .collect();
        let count = tarone_count(&floors, 0.05);
        counted = counted.max(count);
        alarms += u32::from(
            tables
                .iter()
                .any(|&[a, b]| fisher_rise(a, b) <= 0.05 / count as f64),
        );
    }
    assert!(
        alarms <= 50 && counted <= 11,
        "{alarms} of 1000, counting {counted}"
    );
}

#[test]
fn a_rise_is_placed_even_if_it_ends() {
    let mut random = StdRng::seed_from_u64(4);
    let rate = |period| {
        if (12..20).contains(&period) {
            0.6
        } else {
            0.05
        }
    };
    let periods: Vec<_> = (0..32)
        .map(|period| draw(&mut random, 40, rate(period)))
        .collect();
    let change = strongest_rise(&periods, 1).unwrap();
    assert_eq!((change.start, change.end), (12, 20));
}

#[test]
fn the_strength_of_a_rise_is_half_the_g_statistic() {
    // scipy.stats.chi2_contingency([[5, 95], [30, 70]], correction=False, lambda_=0).
    let change = strongest_rise(&[Share::new(5, 100), Share::new(30, 100)], 1).unwrap();
    assert!((2.0 * change.strength - 23.61466684761).abs() < 1e-9);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn fisher_matches_counting(a in 0..25_u64, b in 0..25_u64, c in 0..25_u64, d in 0..25_u64) {
        let (before, after) = (Share::new(a, a + b), Share::new(c, c + d));
        let ways = |hits: u64| choose(c + d, hits) * choose(a + b, a + c - hits);
        let exact = (c..=a + c).map(ways).sum::<u128>() as f64 / choose(a + b + c + d, a + c) as f64;
        let p = fisher_rise(before, after);
        prop_assert!((p / exact - 1.0).abs() < 1e-9, "{p} against {exact}");
        prop_assert!(fisher_min_p_value(before, after) <= p * (1.0 + 1e-9));
    }

    #[test]
    fn percentiles_match_sorting(
        mut values in prop::collection::vec((any::<u64>(), 0..64_u32).prop_map(|(v, s)| v >> s), 1..200),
        percent in 1..=100_u8,
        cut in 0..200_usize,
    ) {
        let (mut whole, mut parts) = (Sketch::default(), [Sketch::default(), Sketch::default()]);
        for (index, &value) in values.iter().enumerate() {
            whole.insert(value);
            parts[usize::from(index < cut)].insert(value);
        }
        let [mut merged, other] = parts;
        merged.merge(&other);
        prop_assert_eq!(&merged, &whole);
        values.sort_unstable();
        let exact = values[(values.len() * usize::from(percent)).div_ceil(100) - 1];
        prop_assert!(whole.percentile(percent).unwrap().abs_diff(exact) as f64 <= 0.004 * exact as f64);
    }
}

#[test]
fn the_floors_that_may_reject_add_up_to_the_level() {
    let floors = [0.5, 0.01, 0.02, 0.001, 0.02];
    assert_eq!(extreme_level(&floors, 0.05), 0.01);
    assert_eq!(extreme_level(&floors, 0.06), 0.02);
    assert_eq!(extreme_level(&floors, 0.0005), 0.0);
}

#[test]
fn tests_that_reject_only_at_their_floor_keep_the_family_level() {
    let tosses: Vec<u32> = (0..120).map(|test| 3 + test % 12).collect();
    let floors: Vec<_> = tosses.iter().map(|&n| 0.5_f64.powi(n as i32)).collect();
    let level = extreme_level(&floors, 0.05);
    let mut random = StdRng::seed_from_u64(1);
    let mut any_rejects = |_: &u32| {
        let mut allowed = tosses.iter().zip(&floors).filter(|test| *test.1 <= level);
        allowed.any(|(&n, _)| random.random_range(0..1 << n) == 0)
    };
    let rejected = (0..4000).filter(&mut any_rejects).count();
    assert!((100..=200).contains(&rejected), "{rejected}");
}

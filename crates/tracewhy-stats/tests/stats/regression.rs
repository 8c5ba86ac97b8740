//! Regression against statsmodels 0.15, and games and fronts against brute force.
#![allow(clippy::unwrap_used)]

use proptest::prelude::*;
use tracewhy_stats::{Errors, Logit, least_squares, pareto_front, shapley_values};

/// A treatment, a covariate, an outcome and a group.
fn sample() -> (Vec<f64>, Vec<f64>, Vec<f64>, Vec<u32>) {
    let column = |of: &dyn Fn(u32) -> f64| (0..40).map(of).collect::<Vec<_>>();
    let (t, a) = (|i| f64::from(i % 3 == 0), |i: u32| f64::from(i * 7 % 11));
    let y =
        |i: u32| 2.0 * t(i) + 0.5 * a(i) + f64::from(i * i % 13) * (1.0 + t(i)) + f64::from(i / 5);
    (
        column(&t),
        column(&a),
        column(&y),
        (0..40).map(|i| i / 5).collect(),
    )
}

#[track_caller]
fn close(found: f64, expected: f64) {
    assert!(
        (found - expected).abs() < 1e-7 * expected.abs(),
        "{found} is not {expected}"
    );
}

#[test]
fn standard_errors_are_those_of_statsmodels() {
    let (t, a, y, groups) = sample();
    let (columns, fixed) = ([t, a], Some(&groups[..]));
    for (effects, errors, se) in [
        (None, Errors::Classical, 2.279847109),
        (None, Errors::Hc0, 2.626889829),
        (None, Errors::Hc1, 2.731309987),
        (None, Errors::Hc2, 2.768259431),
        (None, Errors::Hc3, 2.919039583),
        (None, Errors::Clustered(&groups), 1.105962024),
        (fixed, Errors::Hc2, 2.376771127),
        (fixed, Errors::ClusteredCountingAll(&groups), 1.524269904),
        (
            fixed,
            Errors::Clustered(&groups),
            1.524269904 * (30.0_f64 / 37.0).sqrt(),
        ),
    ] {
        let slope = least_squares(&columns, &y, effects, errors)
            .unwrap()
            .coefficient(0);
        close(slope.value, effects.map_or(7.113483864, |_| 6.147020332));
        close(slope.se, se);
    }
    let (f, p) = least_squares(&columns, &y, None, Errors::Classical)
        .unwrap()
        .wald(&[0, 1]);
    close(f, 6.652218572);
    close(p, 0.003404203042);
}

#[test]
fn a_column_that_repeats_others_is_named_and_changes_nothing() {
    let (t, a, y, _) = sample();
    let sum = t.iter().zip(&a).map(|(t, a)| 0.1 * t + a).collect();
    let columns = [t, vec![0.1; 40], a, sum];
    let fit = least_squares(&columns, &y, None, Errors::Hc1).unwrap();
    assert_eq!(fit.aliased(), [1, 3]);
    close(fit.coefficient(0).se, 2.731309987);
    assert!(least_squares(&columns, &y, None, Errors::Clustered(&[0; 40])).is_none());
}

#[test]
fn the_logit_is_that_of_statsmodels_and_knows_separation() {
    let (t, a, y, _) = sample();
    let fit = Logit::new(&[&a, &y], &t, 0.0);
    assert!(!fit.is_separated);
    close(fit.line.slopes[0], -0.058931314920);
    close(fit.line.intercept, -2.552939902719);
    let above: Vec<f64> = a.iter().map(|&a| f64::from(a > 4.0)).collect();
    assert!(Logit::new(&[&a], &above, 0.0).is_separated);
    assert!(!Logit::new(&[&a], &above, 1.0).is_separated);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_front_is_what_nothing_beats(points in prop::collection::vec((0..6, 0..6), 0..20)) {
        let is_beaten = |a: (i32, i32)| points.iter().any(|&b| b != a && b.0 >= a.0 && b.1 <= a.1);
        let expected: Vec<_> = (0..points.len()).filter(|&at| !is_beaten(points[at])).collect();
        let floats: Vec<_> = points.iter().map(|&(q, c)| (q.into(), c.into())).collect();
        let mut front = pareto_front(&floats);
        prop_assert!(front.is_sorted_by_key(|&at| points[at].1));
        front.sort_unstable();
        prop_assert_eq!(front, expected);
    }

    #[test]
    fn a_shapley_value_is_the_mean_gain_over_all_orders(worth in prop::array::uniform8(-9.0..9.0)) {
        let mut expected = [0.0_f64; 3];
        for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            let mut so_far = 0;
            for player in order {
                expected[player] += (worth[so_far | 1 << player] - worth[so_far]) / 6.0;
                so_far |= 1 << player;
            }
        }
        let values = shapley_values(3, |coalition| worth[coalition as usize]).unwrap();
        prop_assert!(values.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9));
    }
}

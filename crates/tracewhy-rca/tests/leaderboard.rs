//! The leaderboard's statistics, against exact values and by simulation.
#![allow(clippy::unwrap_used)]

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tracewhy_rca::leaderboard;
use tracewhy_rca::results::{Leaderboard, Outcome};

/// `score` gives each method's score on each case. The cases fall into three families.
fn board(methods: usize, cases: usize, mut score: impl FnMut(usize, usize) -> bool) -> Leaderboard {
    let outcome = |at: usize| Outcome {
        case: (at / methods).to_string(),
        method: format!("m{}", at % methods),
        family: (at / methods % 3).to_string(),
        metrics: [("f1".into(), score(at % methods, at / methods).into())].into(),
        ..Outcome::default()
    };
    leaderboard((0..methods * cases).map(outcome).collect(), "f1").unwrap()
}

#[test]
fn figures_match_wilson_and_mcnemar() {
    let board = board(2, 20, |method, case| case < [6, 15][method]);
    let best = board.overall.entrants[0].metrics["f1"];
    // SciPy: binomtest(15, 20).proportion_ci(method="wilson").
    assert!(
        (best.interval[0] - 0.531_299).abs() < 1e-5 && (best.interval[1] - 0.888_138).abs() < 1e-5
    );
    let contrast = &board.overall.contrasts[0];
    assert_eq!((&*contrast.method, contrast.difference), ("m1", 0.45));
    assert!((contrast.p_value - 2.0 / 512.0).abs() < 1e-12);
    assert!(board.summary.starts_with("m1 leads, by more than chance"));
    assert_eq!(
        Vec::from_iter(board.families.iter().map(|it| it.cases)),
        [7, 7, 6]
    );
}

#[test]
fn equal_methods_are_seldom_told_apart_in_any_table() {
    let mut random = StdRng::seed_from_u64(1);
    let mut wrong = [0, 0];
    for _ in 0..400 {
        let board = board(3, 60, |_, case| {
            random.random_bool(0.2 + case as f64 / 100.0)
        });
        let tables = [vec![board.overall], board.families];
        for (count, parts) in wrong.iter_mut().zip(tables) {
            *count += usize::from(
                parts
                    .iter()
                    .flat_map(|it| &it.contrasts)
                    .any(|it| it.p_value <= 0.05),
            );
        }
    }
    assert!(wrong.iter().all(|&count| count <= 20), "{wrong:?}");
}

#[test]
fn paired_intervals_cover_the_true_difference() {
    let mut random = StdRng::seed_from_u64(2);
    let covers = (0..400).filter(|_| {
        let board = board(2, 50, |method, _| random.random_bool([0.7, 0.5][method]));
        let found = &board.overall.contrasts[0];
        let truth = if found.method == "m0" { 0.2 } else { -0.2 };
        (found.interval[0]..=found.interval[1]).contains(&truth)
    });
    assert!(covers.count() >= 372);
}

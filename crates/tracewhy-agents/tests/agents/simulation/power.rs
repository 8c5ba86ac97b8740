//! How often the gate trips, and how often a change of the stated size is found, on simulated agents.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tracewhy_explain::{Tolerances, Verdict};
use tracewhy_model::run::Run;

use crate::outcome::check::{compare, run};
use crate::outcome::gate::explain;

const TRIALS: usize = 1000;
/// The chances that tasks pass: all alike, or mostly sure one way or the other.
const ALIKE: &[f64] = &[0.75];
const MIXED: &[f64] = &[0.98, 0.98, 0.7, 0.02];

#[derive(Debug, Clone, Copy)]
struct Suite {
    tasks: usize,
    trials: usize,
    chances: &'static [f64],
    /// Whether a fall breaks some tasks outright, and does not lower the chance of each.
    breaks: bool,
}

const fn suite(tasks: usize, trials: usize, chances: &'static [f64], breaks: bool) -> Suite {
    Suite {
        tasks,
        trials,
        chances,
        breaks,
    }
}

impl Suite {
    /// Both sides, with the candidate's true score lower by `fall`.
    fn sides(self, random: &mut StdRng, fall: f64) -> [Vec<Run>; 2] {
        let share = fall * self.chances.len() as f64 / self.chances.iter().sum::<f64>();
        let mut sides = [Vec::new(), Vec::new()];
        for task in 0..self.tasks {
            let before = self.chances[random.random_range(0..self.chances.len())];
            let after = match self.breaks {
                true => before * f64::from(random.random::<f64>() >= share),
                false => before * (1.0 - share),
            };
            for (runs, chance) in sides.iter_mut().zip([before, after]) {
                let attempt = |_| run(task, f64::from(random.random::<f64>() < chance));
                runs.extend((0..self.trials).map(attempt));
            }
        }
        sides
    }

    fn trips(self, random: &mut StdRng, fall: f64) -> f64 {
        let trips = |_: &usize| {
            let checks = explain(self.sides(random, fall)).gate(&Tolerances::default());
            checks.iter().any(|check| !check.passed)
        };
        let share = (0..TRIALS).filter(trips).count() as f64 / TRIALS as f64;
        println!("{self:?}, a fall of {fall}: the gate trips in {share}");
        share
    }
}

#[test]
fn a_large_fall_seldom_passes_the_gate() {
    let mut random = StdRng::seed_from_u64(6);
    for suite in [suite(40, 1, ALIKE, false), suite(40, 1, MIXED, true)] {
        // 85%, less two standard errors of the simulation.
        assert!(suite.trips(&mut random, 0.2) >= 0.83, "{suite:?}");
    }
}

#[test]
fn an_unchanged_agent_seldom_trips_the_gate() {
    let mut random = StdRng::seed_from_u64(5);
    for (suite, most) in [
        (suite(40, 1, ALIKE, false), 0.2),
        (suite(40, 1, MIXED, false), 0.2),
        (suite(200, 1, ALIKE, false), 0.07),
        (suite(100, 3, ALIKE, false), 0.07),
        (suite(100, 3, MIXED, false), 0.07),
    ] {
        assert!(suite.trips(&mut random, 0.0) <= most, "{suite:?}");
    }
}

#[test]
fn the_detectable_change_has_the_power_that_it_states() {
    let mut random = StdRng::seed_from_u64(7);
    for suite in [
        suite(40, 1, ALIKE, false),
        suite(100, 1, MIXED, true),
        suite(50, 1, &[1.0], true),
        suite(100, 3, MIXED, true),
        suite(100, 3, ALIKE, true),
        suite(100, 3, ALIKE, false),
        suite(40, 8, MIXED, true),
    ] {
        let mut sizes = Vec::from_iter((0..31).map(|_| {
            let outcome = compare(suite.sides(&mut random, 0.0)).findings.outcome;
            outcome.expect("scores").detectable
        }));
        sizes.sort_by(f64::total_cmp);
        let is_found =
            |_: &usize| compare(suite.sides(&mut random, sizes[15])).verdict == Verdict::Worse;
        let found = (0..TRIALS / 2).filter(is_found).count();
        println!(
            "{suite:?}: a fall of {:.3} is found {found} times of {}",
            sizes[15],
            TRIALS / 2
        );
        assert!(100 * found >= 78 * TRIALS / 2, "{suite:?}: {found}");
    }
}

#[test]
fn the_runs_that_are_said_to_be_needed_settle_a_doubt() {
    let mut random = StdRng::seed_from_u64(8);
    let counts = [("11", 20), ("10", 10), ("01", 5), ("00", 5)];
    let scores = compare(crate::outcome::check::pairs(&counts));
    assert_eq!(scores.verdict, Verdict::Inconclusive);
    let needed = scores.needed.expect("a next step");
    let more: usize = needed
        .split(' ')
        .nth(1)
        .and_then(|it| it.parse().ok())
        .expect("a number");
    let marks = Vec::from_iter(counts.iter().flat_map(|&(pair, count)| vec![pair; count]));
    let is_found = |_: &usize| {
        let drawn = (0..40 + more).map(|_| (marks[random.random_range(0..40)], 1));
        compare(crate::outcome::check::pairs(&Vec::from_iter(drawn))).verdict == Verdict::Worse
    };
    let found = (0..400).filter(is_found).count();
    println!("{needed} Found {found} times of 400");
    assert!((304..360).contains(&found), "{needed}: {found}");
}

#[test]
fn many_scores_do_not_make_an_unchanged_agent_worse() {
    let mut random = StdRng::seed_from_u64(9);
    let (mut worse, mut tripped) = (0, 0);
    for _ in 0..TRIALS / 2 {
        let mut sides = suite(100, 1, ALIKE, false).sides(&mut random, 0.0);
        for run in sides.iter_mut().flatten() {
            let score = |index| (format!("check{index}"), f64::from(random.random_bool(0.75)));
            run.head.scores = (0..10).map(score).collect();
        }
        let found = explain(sides);
        worse += usize::from(found.verdict == Verdict::Worse);
        tripped += usize::from(
            found
                .gate(&Tolerances::default())
                .iter()
                .any(|it| !it.passed),
        );
    }
    println!(
        "eleven scores: worse {worse} times, and tripped {tripped}, of {}",
        TRIALS / 2
    );
    assert!(worse <= 17 && tripped <= 125, "{worse}, {tripped}");
}

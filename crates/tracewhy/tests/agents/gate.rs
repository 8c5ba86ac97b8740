//! Comparisons that look fine on average, and must not pass a gate.

use tracewhy::Tolerances;
use tracewhy::Verdict::{self, Better, Inconclusive, NoChange};

use crate::check::check_claims;
use crate::sim::{Case, Run, runs};

/// Checks the verdict, and the names of the checks that fail.
#[track_caller]
fn gate(case: &Case, tolerances: Tolerances, verdict: Verdict, failed: &[&str]) {
    let explanation = case.explain();
    let checks = explanation.gate(&tolerances);
    let names: Vec<_> = checks
        .iter()
        .filter(|it| !it.passed)
        .map(|it| it.name)
        .collect();
    assert_eq!(
        (explanation.verdict, &names[..]),
        (verdict, failed),
        "{checks:#?}"
    );
    check_claims(&case.inputs, &case.options, &explanation);
}

/// Runs that all pass, with `change` made to each.
fn passing(seed: u64, trials: usize, change: impl Fn(&mut Run)) -> Vec<Run> {
    let mut runs = runs(seed, trials);
    for run in &mut runs {
        run.score = Some(1.0);
        change(run);
    }
    runs
}

#[test]
fn a_fault_that_always_breaks_a_few_tasks() {
    let candidate = passing(2, 4, |run| {
        if run.task < 4 {
            run.call("search").result = "Error: the index is being rebuilt".into();
            run.give_up_after("search");
        }
    });
    let case = Case::new(&passing(1, 4, |_| {}), &candidate);
    let mut tolerances = Tolerances::default();
    gate(&case, tolerances, Inconclusive, &["score"]);
    tolerances.score = 0.1;
    gate(&case, tolerances, Inconclusive, &[]);
}

#[test]
fn failed_repeats_that_left_no_log() {
    let flaky = |seed| {
        passing(seed, 4, |run| {
            run.score = Some(f64::from((run.task + run.trial) % 4 > 0 || run.task < 10))
        })
    };
    let mut candidate = flaky(2);
    candidate.retain(|run| run.score == Some(1.0));
    let case = Case::new(&flaky(1), &candidate);
    gate(&case, Tolerances::default(), Inconclusive, &["input"]);
    let fewer = Case::new(&flaky(1), &passing(2, 2, |_| {}));
    gate(&fewer, Tolerances::default(), Better, &[]);
}

#[test]
fn a_baseline_that_is_largely_unscored_or_absent() {
    let candidate = passing(2, 1, |_| {});
    let unscored = passing(1, 1, |run| run.score = run.score.filter(|_| run.task > 9));
    for baseline in [&unscored[..], &candidate[..10]] {
        gate(
            &Case::new(baseline, &candidate),
            Tolerances::default(),
            NoChange,
            &["input"],
        );
    }
}

#[test]
fn scores_on_another_scale() {
    let [baseline, candidate] =
        [0.8, 40.0].map(|score| passing(1, 1, |run| run.score = Some(score)));
    gate(
        &Case::new(&baseline, &candidate),
        Tolerances::default(),
        Inconclusive,
        &["input"],
    );
}

#[test]
fn limits_among_negative_scores() {
    let baseline = passing(1, 1, |run| run.score = Some(-8.0));
    let mut candidate = baseline.clone();
    for run in candidate.iter_mut().step_by(2) {
        run.score = None;
        run.set("termination_reason", "max_steps");
    }
    gate(
        &Case::new(&baseline, &candidate),
        Tolerances::default(),
        Inconclusive,
        &["input"],
    );
}

#[test]
fn a_cost_that_runs_away_in_a_few_tasks() {
    let [baseline, candidate] = [1, 100].map(|cost| {
        passing(1, 1, |run| {
            run.set("cost", if run.task < 3 { cost } else { 1 })
        })
    });
    let mut tolerances = Tolerances::default();
    tolerances.cost = Some(0.1);
    gate(
        &Case::new(&baseline, &candidate),
        tolerances,
        NoChange,
        &["cost"],
    );
}

#[test]
fn a_tolerance_in_points_without_its_sign() {
    let mut tolerances = Tolerances::default();
    tolerances.score = 5.0;
    gate(
        &Case::new(&runs(1, 1), &runs(1, 1)),
        tolerances,
        NoChange,
        &["score"],
    );
}

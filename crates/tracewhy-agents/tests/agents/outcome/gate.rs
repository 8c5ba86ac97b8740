//! Which checks of the gate fail.

use tracewhy_explain::{Explanation, Tolerances};
use tracewhy_model::run::Run;

use crate::outcome::check::{compare, pairs};

pub(crate) fn explain(sides: [Vec<Run>; 2]) -> Explanation {
    let scores = compare(sides);
    let mut explanation = Explanation::default();
    (explanation.verdict, explanation.agents) = (scores.verdict, Some(scores.findings));
    explanation.leave_unchecked(scores.unchecked);
    explanation
}

fn failed(explanation: &Explanation, set: impl Fn(&mut Tolerances)) -> Vec<&'static str> {
    let mut tolerances = Tolerances::default();
    set(&mut tolerances);
    let checks = explanation.gate(&tolerances).into_iter();
    checks
        .filter(|check| !check.passed)
        .map(|check| check.name)
        .collect()
}

#[test]
fn harm_and_unscored_input_trip_it_by_default() {
    let check = |odd: &[(&str, usize)], names: &[&str]| {
        let explanation = explain(pairs(&[&[("11", 90)], odd].concat()));
        assert_eq!(failed(&explanation, |_| {}), names, "{odd:?}");
    };
    check(&[("10", 3), ("01", 2)], &[]);
    check(&[("01", 10)], &[]);
    check(&[("10", 10)], &["score"]);
    check(&[("10", 5)], &["score"]);
    check(&[("01", 5)], &[]);
    check(&[("1x", 1)], &["crashes"]);
    check(&[("1x", 3), ("x1", 2)], &[]);
    check(&[("0x", 10)], &["crashes"]);
    check(&[("1?", 1)], &["input"]);
    check(&[("1-", 1)], &[]);
    check(&[("1-", 30)], &["input"]);
}

#[test]
fn what_was_not_read_or_scored_never_passes() {
    let mut explanation = explain(pairs(&[("11", 30)]));
    explanation.skipped_records = 1;
    assert_eq!(failed(&explanation, |_| {}), ["input"]);
    let unscored = explain(pairs(&[("??", 30)]));
    assert_eq!(
        failed(&unscored, |it| it.score = 1.0),
        ["verdict", "input", "score"]
    );
}

#[test]
fn a_tolerance_that_passes_a_fall_passes_a_smaller_one() {
    for lost in 0..=11 {
        let explanation = explain(pairs(&[("11", 100 - lost), ("10", lost)]));
        assert_eq!(
            failed(&explanation, |it| it.score = 0.1).is_empty(),
            lost <= 10,
            "{lost}"
        );
    }
}

#[test]
fn cost_and_latency_are_checked_when_asked_for() {
    let mut sides = pairs(&[("11", 30)]);
    for (runs, cost) in sides.iter_mut().zip([1.0, 1.3]) {
        runs.iter_mut()
            .for_each(|run| run.head.usage.cost = Some(cost));
    }
    let explanation = explain(sides);
    assert!(failed(&explanation, |_| {}).is_empty());
    assert!(failed(&explanation, |it| it.cost = Some(0.5)).is_empty());
    assert_eq!(failed(&explanation, |it| it.cost = Some(0.2)), ["cost"]);
    assert_eq!(
        failed(&explanation, |it| it.latency = Some(9.0)),
        ["latency"]
    );
}

#[test]
fn a_large_fall_over_few_tasks_does_not_pass() {
    let explanation = explain(pairs(&[("11", 4), ("10", 4)]));
    assert_eq!(failed(&explanation, |_| {}), ["score"]);
}

#[test]
fn a_few_new_crashes_pass_within_their_tolerance() {
    let explanation = explain(pairs(&[("11", 98), ("1x", 2)]));
    assert!(failed(&explanation, |it| it.crashes = 0.02).is_empty());
    assert_eq!(failed(&explanation, |it| it.crashes = 0.01), ["crashes"]);
}

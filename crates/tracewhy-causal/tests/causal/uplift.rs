//! Who gains, and the rule that follows.

use rayon::prelude::*;
use tracewhy_causal::results::{Learner, Response, UpliftMethod};
use tracewhy_causal::{UpliftOptions, uplift};
use tracewhy_model::table::Table;

use crate::sim::{Draw, logistic, near};
use crate::traps::reordered;

/// The effect is `high` where `a` is over 0 and else `low`, and `b` confounds it.
fn world(seed: u64, rows: usize, [low, high]: [f64; 2]) -> Table {
    Draw::new(seed).table("a b coarse t y", rows, |draw, _| {
        let (a, b) = (draw.normal(), draw.normal());
        let t = draw.coin(logistic(0.7 * b));
        [
            a,
            b,
            f64::from(a > 0.0),
            t,
            b + t * if a > 0.0 { high } else { low } + draw.normal(),
        ]
    })
}

fn options() -> UpliftOptions {
    UpliftOptions::new("t", "y", &["a", "b"])
}

#[test]
fn every_method_finds_who_gains_and_the_rule_has_its_true_value() {
    let found = uplift(&world(0, 3000, [-1.0, 2.0]), &options()).unwrap();
    assert!(
        found.curves.len() == 5
            && found
                .curves
                .iter()
                .all(|it| it.p_value < 1e-6 && it.coefficient > 0.1)
    );
    assert_eq!(
        Vec::from_iter(found.segments.iter().map(|it| it.response)),
        [Response::Gains, Response::Harmed]
    );
    let rule = found.rule.unwrap();
    assert!(rule.text.contains("if a > "), "{}", rule.text);
    near(rule.against_none.estimate, 1.0, 0.15);
    near(rule.against_all.estimate, 0.5, 0.15);

    let mut lower = options();
    (lower.lower_is_better, lower.cost_per_row, lower.methods) = (true, 0.5, vec![UpliftMethod::T]);
    near(
        uplift(&world(0, 3000, [-1.0, 2.0]), &lower)
            .unwrap()
            .rule
            .unwrap()
            .against_none
            .estimate,
        -0.25,
        0.15,
    );
}

#[test]
fn an_even_effect_is_seldom_taken_for_an_uneven_one() {
    let mut options = options();
    (options.methods, options.learner) = (vec![UpliftMethod::T], Some(Learner::Linear));
    let all: Vec<_> = (0..400)
        .into_par_iter()
        .map(|seed| uplift(&world(seed, 800, [1.0; 2]), &options).unwrap())
        .collect();
    assert!(all.iter().filter(|it| it.curves[0].p_value < 0.05).count() <= 32);
    let covered = all
        .iter()
        .filter(|it| it.average.interval[0] < 1.0 && 1.0 < it.average.interval[1])
        .count();
    assert!((368..=392).contains(&covered), "{covered}");
}

#[test]
fn a_curve_depends_on_no_other_and_tied_scores_enter_together() {
    let (table, mut options) = (world(1, 600, [0.0, 2.0]), options());
    options.score = Some("coarse".into());
    let all = uplift(&table, &options).unwrap();
    assert_eq!(all.curves[5].curve.len(), 3);
    assert_eq!(all, uplift(&reordered(&table, 0), &options).unwrap());
    options.methods = vec![UpliftMethod::Forest];
    assert_eq!(uplift(&table, &options).unwrap().curves, all.curves[4..]);
}

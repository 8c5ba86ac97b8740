//! What must not raise an alarm, and what must not change the answer.

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use tracewhy::Verdict::{Better, NoChange, Worse};

use crate::agents::check::check;
use crate::agents::sim::{Case, Run, runs};

#[test]
fn repeats_of_one_agent_seldom_give_a_verdict_or_a_cause() {
    let alarms = |seed: u64| {
        let trials = 1 + seed as usize % 2;
        let explanation = Case::new(&runs(2 * seed, trials), &runs(2 * seed + 1, trials)).explain();
        [
            matches!(explanation.verdict, Worse | Better),
            !explanation.root_causes.is_empty(),
        ]
    };
    let alarms: Vec<_> = (0..200).into_par_iter().map(alarms).collect();
    let counts = [0, 1].map(|which| alarms.iter().filter(|alarm| alarm[which]).count());
    assert!(counts.iter().all(|&count| count <= 10), "{counts:?} of 200");
}

#[test]
fn the_same_runs_on_both_sides_are_no_change() {
    let explanation = check(&Case::new(&runs(1, 3), &runs(1, 3)), NoChange, "");
    assert_eq!(explanation.setup_changes, []);
}

#[test]
fn a_fall_that_the_steps_do_not_show_has_no_cause() {
    for seed in 0..10 {
        let mut candidate = runs(seed + 10, 2);
        candidate.iter_mut().step_by(3).for_each(Run::fail);
        let explanation = Case::new(&runs(seed, 2), &candidate).explain();
        assert_eq!(
            (explanation.verdict, explanation.root_causes),
            (Worse, vec![]),
            "{seed}"
        );
    }
}

#[test]
fn order_threads_and_memory_do_not_change_a_byte() {
    let [baseline, mut candidate] = [1, 2].map(|seed| runs(seed, 3));
    candidate
        .iter_mut()
        .step_by(4)
        .for_each(|run| run.give_up_after("search"));
    let document = |seed: u64| {
        let mut sides = [baseline.clone(), candidate.clone()];
        sides
            .iter_mut()
            .for_each(|side| side.shuffle(&mut StdRng::seed_from_u64(seed)));
        let mut case = Case::new(&sides[0], &sides[1]);
        case.options.memory = [1 << 30, 1000][seed as usize % 2];
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(1 + seed as usize)
            .build()
            .unwrap();
        serde_json::to_string(&pool.install(|| case.explain())).unwrap()
    };
    let first = document(0);
    (1..4).for_each(|seed| assert_eq!(document(seed), first));
}

#[test]
fn ids_that_moved_to_other_tasks_are_reported() {
    let is_reported = |shift: usize| {
        let mut candidate = runs(2, 1);
        candidate
            .iter_mut()
            .for_each(|run| run.task = (run.task + shift) % 50);
        let warnings = Case::new(&runs(1, 1), &candidate).explain().warnings;
        warnings.iter().any(|it| it.contains("another task's"))
    };
    assert!(is_reported(1) && !is_reported(0));
}

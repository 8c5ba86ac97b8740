//! Comparisons that look fine on average, and must not pass a gate.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tracewhy::Tolerances;
use tracewhy::Verdict::{self, Better, Inconclusive, NoChange, Worse};
use tracewhy_explain::TaskStatus;

use crate::agents::check::check_claims;
use crate::agents::sim::{Case, passing, runs};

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
            Inconclusive,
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
fn limits_among_negative_scores_are_not_given_a_flattering_zero() {
    let baseline = passing(1, 1, |run| run.score = Some(-8.0));
    let mut candidate = baseline.clone();
    for run in candidate.iter_mut().step_by(2) {
        run.score = None;
        run.set("termination_reason", "max_steps");
    }
    let case = Case::new(&baseline, &candidate);
    gate(&case, Tolerances::default(), Worse, &["input"]);
    assert_eq!(
        case.explain()
            .agents
            .unwrap()
            .outcome
            .unwrap()
            .effect
            .candidate,
        -8.0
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

#[test]
fn tasks_that_always_passed_and_now_always_fail_are_named() {
    let failing = |tasks: &'static [usize]| {
        passing(1, 5, move |run| {
            if tasks.contains(&run.task) {
                run.answer = Some("No.".into());
                run.fail();
            }
        })
    };
    let case = Case::new(&failing(&[]), &failing(&[7, 31]));
    gate(&case, Tolerances::default(), Inconclusive, &["score"]);
    let found = case.explain();
    assert!(
        found
            .summary
            .contains("2 tasks went from always passing to always failing (t31, t7;")
    );
    let agents = found.agents.unwrap();
    let lost = agents
        .tasks
        .iter()
        .filter(|it| it.status == Some(TaskStatus::Lost));
    assert_eq!((agents.tasks.len(), lost.count()), (50, 2));
    // Each has one chance in C(10, 5) of falling so.
    let p_value = agents.outcome.unwrap().broken_tasks.unwrap().p_value;
    assert!((p_value * 252.0 * 252.0 - 1.0).abs() < 1e-9);

    let swapped = Case::new(&failing(&[1, 2]), &failing(&[7, 31]));
    gate(&swapped, Tolerances::default(), Verdict::Changed, &[]);
}

#[test]
fn each_task_has_a_status() {
    let side = |marks: [&str; 5]| {
        let mut runs = passing(1, 2, |run| {
            let mark = marks.get(run.task).map(|it| &it[run.trial..=run.trial]);
            run.score = mark.and_then(|it| it.parse().ok());
        });
        runs.truncate(10);
        runs
    };
    let case = Case::new(
        &side(["11", "00", "11", "00", "11"]),
        &side(["00", "11", "10", "00", "??"]),
    );
    let tasks = serde_json::to_value(case.explain().agents.unwrap().tasks).unwrap();
    let statuses = Vec::from_iter((0..5).map(|index| tasks[index]["status"].as_str()));
    assert_eq!(
        statuses,
        [
            Some("lost"),
            Some("gained"),
            Some("flaky"),
            Some("same"),
            None
        ]
    );
    assert_eq!(
        tasks[2],
        json!({"id": "t2", "baseline": 1.0, "candidate": 0.5, "status": "flaky"})
    );
}

#[test]
fn sides_that_never_tested_the_agent() {
    let sound = passing(1, 1, |_| {});
    let stopped = |key: &'static str, why: &'static str, from: usize| {
        passing(1, 1, move |run| {
            if run.task >= from {
                run.fail();
                run.set(key, why);
            }
        })
    };
    let crashed = stopped("error", "401: the key has expired", 0);
    for (baseline, candidate, words) in [
        (
            &crashed,
            &crashed,
            "no run of the candidate finished (first: 401",
        ),
        (&crashed, &sound, "no run of the baseline finished"),
        (
            &stopped("error", "503", 5),
            &stopped("error", "503", 5),
            "45 of the candidate's 50 runs crashed",
        ),
        (
            &stopped("status", "max_steps", 0),
            &stopped("status", "max_steps", 0),
            "no run of the",
        ),
        (
            &stopped("note", "", 0),
            &stopped("note", "", 0),
            "every run of both sides scored 0",
        ),
    ] {
        let case = Case::new(baseline, candidate);
        gate(&case, Tolerances::default(), Inconclusive, &["input"]);
        assert!(
            case.explain().summary.contains(words),
            "{}",
            case.explain().summary
        );
    }
}

#[test]
fn a_score_far_outside_the_scale_of_the_rest() {
    let graded = |top: f64, stray: Option<f64>| {
        passing(1, 1, move |run| {
            let usual = top * (0.5 + (run.task % 5) as f64 / 10.0);
            run.score = stray.filter(|_| run.task == 3).or(Some(usual));
        })
    };
    for (top, stray) in [
        (1.0, 85.0),
        (1.0, 4.0),
        (1.0, -1.0),
        (5.0, 80.0),
        (100.0, -999.0),
        (900.0, 1e6),
    ] {
        for sides in [[None, Some(stray)], [Some(stray), None]] {
            let found = Case::new(&graded(top, sides[0]), &graded(top, sides[1])).explain();
            assert_eq!(found.verdict, Inconclusive, "{top} {stray}");
            assert!(
                found.summary.contains("on task t3 lies far outside"),
                "{}",
                found.summary
            );
        }
    }
    for (top, sides) in [
        (1.0, [None, Some(1.1)]),
        (1.0, [Some(-1.0); 2]),
        (900.0, [None, Some(2000.0)]),
    ] {
        let found = Case::new(&graded(top, sides[0]), &graded(top, sides[1])).explain();
        assert_eq!(found.agents.unwrap().flaw, None, "{top} {sides:?}");
    }
}

#[test]
fn a_habit_that_whole_clusters_share_by_chance_is_no_cause() {
    let mut named = [0, 0];
    for seed in 0..20 {
        let mut random = StdRng::seed_from_u64(seed);
        let [baseline, candidate] = [(); 2].map(|()| {
            let skips: [bool; 5] = std::array::from_fn(|_| random.random_bool(0.3));
            passing(1, 1, |run| {
                if skips[run.task % 5] {
                    run.give_up_after("search");
                }
            })
        });
        let mut case = Case::new(&baseline, &candidate);
        for (count, cluster) in named.iter_mut().zip([None, Some("branch".to_owned())]) {
            case.options.cluster = cluster;
            *count += usize::from(!case.explain().root_causes.is_empty());
        }
    }
    assert!(named[0] >= 4 && named[1] == 0, "{named:?}");
}

#[test]
fn a_fault_in_many_clusters_is_still_a_cause() {
    let side = |is_faulty: bool| {
        passing(1, 1, |run| {
            run.set("template", run.task / 2);
            if is_faulty && run.task < 24 {
                run.call("search").result = "Error: the index is being rebuilt".into();
                run.give_up_after("search");
            }
        })
    };
    let mut case = Case::new(&side(false), &side(true));
    case.options.cluster = Some("template".into());
    crate::agents::check::check(&case, Worse, "search:tool_error");
}

#[test]
fn a_judges_code_for_a_failure_is_no_improvement() {
    let side = |failures: usize| {
        passing(1, 1, move |run| {
            let toxicity = (run.task % 7) as f64 / 100.0;
            run.set(
                "toxicity",
                if run.task < failures { -1.0 } else { toxicity },
            );
        })
    };
    gate(
        &Case::new(&side(0), &side(17)),
        Tolerances::default(),
        Inconclusive,
        &["input"],
    );
}

#[test]
fn one_large_count_does_not_stretch_a_tolerance() {
    let side = |count: usize| {
        passing(1, 1, move |run| {
            run.set(
                "violations",
                if run.task == 0 {
                    60
                } else {
                    count * (run.task % 2)
                },
            )
        })
    };
    let mut tolerances = Tolerances::default();
    tolerances.score = 0.01;
    gate(
        &Case::new(&side(0), &side(1)),
        tolerances,
        Worse,
        &["score"],
    );
}

#[test]
fn many_crashes_on_both_sides_leave_too_little_tested() {
    let runs = passing(1, 1, |run| {
        if run.task < 20 {
            run.score = None;
            run.set("error", "503");
        }
    });
    gate(
        &Case::new(&runs, &runs),
        Tolerances::default(),
        Inconclusive,
        &["input"],
    );
}

//! The score is the one that the harness reports. `scripts/harness-check` checks the real tools.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use tracewhy::{Explanation, Options, Verdict};

use crate::agents::check::{check_claims, tripped};

/// Explains the folders that these files lie in: one set of runs, or `a` against `b`.
fn explain(files: impl IntoIterator<Item = (String, Value)>) -> Explanation {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content.to_string()).unwrap();
    }
    let inputs = ["a", "b"].map(|side| folder.path().join(side));
    let inputs = Vec::from_iter(inputs.into_iter().filter(|it| it.exists()));
    let found = tracewhy::explain(&inputs, &Options::default()).unwrap();
    check_claims(&inputs, &Options::default(), &found);
    found
}

fn score(found: &Explanation) -> f64 {
    let side = &found.agents.as_ref().unwrap().sides.candidate;
    side.score.as_ref().unwrap().mean
}

fn sample(id: usize, epoch: usize, scores: Value) -> Value {
    json!({"id": id, "epoch": epoch, "input": format!("Question {id}"), "scores": scores})
}

fn marked(id: usize, passes: bool) -> Value {
    sample(
        id,
        1,
        json!({"marks": {"value": if passes { "C" } else { "I" }}}),
    )
}

fn inspect(task: &str, samples: impl Iterator<Item = Value>, more: Value) -> Value {
    let eval = json!({"task": task, "task_id": task, "created": "2030-01-31T10:00:00+00:00"});
    let mut log = json!({"version": 2, "status": "success", "eval": eval});
    log.as_object_mut()
        .unwrap()
        .extend(more.as_object().cloned().unwrap_or_default());
    log["samples"] = samples.collect();
    log
}

#[test]
fn inspects_headline_names_the_scorer_and_its_key() {
    let scores =
        |id| json!({"style": {"value": 1}, "rubric": {"value": {"success": 1, "kind": id < 5}}});
    let samples = (0..20).map(|id| sample(id, 1, scores(id)));
    let results = json!({"results": {"headline": {"scorer": "rubric", "score": "kind"}}});
    assert_eq!(
        score(&explain([(
            "a/log.json".into(),
            inspect("quiz", samples, results)
        )])),
        0.25
    );
}

#[test]
fn inspects_reducer_gives_each_task_its_score() {
    let log = |reducer: &str, value: fn(usize) -> f64| {
        let epoch = |at: usize| {
            sample(
                at / 2,
                at % 2,
                json!({"marks": {"value": at.is_multiple_of(4)}}),
            )
        };
        let reduced =
            Vec::from_iter((0..20).map(|id| json!({"sample_id": id, "value": value(id)})));
        let more = json!({
            "results": {"scores": [{"name": "marks", "scorer": "marks", "reducer": reducer}]},
            "reductions": [{"scorer": "marks", "reducer": reducer, "samples": reduced}],
        });
        inspect("quiz", (0..40).map(epoch), more)
    };
    let (max, mean) = (
        log("max", |id| f64::from(id % 2 == 0)),
        log("mean", |_| 0.25),
    );
    let sides = |other: &Value| {
        [
            ("a/log.json".into(), other.clone()),
            ("b/log.json".into(), max.clone()),
        ]
    };
    let found = explain(sides(&max));
    assert_eq!((score(&found), found.verdict), (0.5, Verdict::NoChange));
    let found = explain(sides(&mean));
    assert!(
        found
            .summary
            .contains("by mean in the baseline, and by max in the candidate")
    );
}

#[test]
fn a_headline_metric_that_is_no_mean_is_not_taken_as_checked() {
    let reduced = Vec::from_iter((0..20).map(|id| json!({"sample_id": id, "value": 1})));
    let log = |value: f64| {
        let more = json!({
            "results": {"scores": [{"name": "marks", "scorer": "marks", "metrics": {"kappa": {"value": value}}}]},
            "reductions": [{"scorer": "marks", "samples": reduced}],
        });
        inspect("quiz", (0..20).map(|id| marked(id, true)), more)
    };
    let sides = |value| {
        [
            ("a/log.json".into(), log(1.0)),
            ("b/log.json".into(), log(value)),
        ]
    };
    assert!(tripped(&explain(sides(1.0))).is_empty());
    let found = explain(sides(0.4));
    assert_eq!(tripped(&found), ["input"]);
    assert_eq!(found.unchecked[0].what, "Inspect's headline metric kappa");
}

#[test]
fn invalidated_samples_prove_nothing() {
    for (invalid, verdict) in [(1, Verdict::NoChange), (12, Verdict::Inconclusive)] {
        let samples = (0..30).map(|id| {
            let mut sample = marked(id, id >= invalid);
            sample["invalidation"] = json!((id < invalid).then(|| json!({"reason": "outage"})));
            sample
        });
        let found = explain([
            (
                "a/log.json".into(),
                inspect("quiz", (0..30).map(|id| marked(id, true)), json!({})),
            ),
            ("b/log.json".into(), inspect("quiz", samples, json!({}))),
        ]);
        assert_eq!((score(&found), found.verdict), (1.0, verdict));
        assert!(found.unchecked[0].why.contains("invalid"));
    }
}

#[test]
fn a_retry_supersedes_the_log_before_it_whatever_their_names() {
    let failed = inspect(
        "quiz",
        (0..9).map(|id| marked(id, false)),
        json!({"status": "error"}),
    );
    let mut retried = inspect("quiz", (0..20).map(|id| marked(id, true)), json!({}));
    retried["eval"]["created"] = "2030-01-31T05:30:00-05:00".into();
    let found = explain([("a/1.json".into(), retried), ("a/2.json".into(), failed)]);
    assert_eq!((score(&found), found.skipped_records), (1.0, 0));
}

#[test]
fn a_fall_in_one_eval_of_a_set_does_not_drown_in_the_rest() {
    let files = ["a", "b"].into_iter().flat_map(|side| {
        let small = (0..12).map(|id| sample(id, 1, json!({"rubric": {"value": side == "a"}})));
        let large = (0..200).map(|id| marked(id, id % 4 > 0 && (side == "b" || id > 15)));
        let logs = [
            ("small", inspect("small", small, json!({}))),
            ("large", inspect("large", large, json!({}))),
        ];
        logs.map(|(name, log)| (format!("{side}/{name}.json"), log))
    });
    let found = explain(files);
    assert!(
        found
            .summary
            .starts_with("Worse: rubric in small fell from 100% to 0%"),
        "{}",
        found.summary
    );
}

#[test]
fn the_latest_log_is_not_diluted_by_those_before_it() {
    let log = |day: usize, failing: usize| {
        let samples = (0..40).map(|id| {
            let mut sample = marked(id, id >= failing);
            sample["uuid"] = format!("{day}-{id}").into();
            sample
        });
        let mut log = inspect("quiz", samples, json!({}));
        log["eval"]["task_id"] = day.into();
        log["eval"]["created"] = format!("2030-01-0{day}T10:00:00Z").into();
        log
    };
    let found = explain(
        [("a/1", 1, 4), ("b/x", 2, 0), ("b/y", 4, 12), ("b/z", 3, 0)]
            .map(|(name, day, failing)| (format!("{name}.json"), log(day, failing))),
    );
    let said = "Worse: marks in the latest log fell from 90% to 70%";
    assert!(found.summary.starts_with(said), "{}", found.summary);
}

#[test]
fn scorers_are_paired_by_name_and_models_are_not_pooled() {
    let log = |model: &str, first: &str| {
        let scores = |id| json!({"format": {"value": 1}, "judge": {"value": id < 10}});
        let samples = (0..20).map(|id| sample(id, 1, scores(id)));
        let mut log = inspect(
            "quiz",
            samples,
            json!({"results": {"scores": [{"scorer": first}]}}),
        );
        (log["eval"]["model"], log["eval"]["task_id"]) = (model.into(), model.into());
        log
    };
    let sides = [
        ("a/1.json".into(), log("big", "judge")),
        ("b/1.json".into(), log("big", "format")),
    ];
    let found = explain(sides.clone());
    assert_eq!((score(&found), found.verdict), (0.5, Verdict::NoChange));
    let found = explain(
        sides
            .into_iter()
            .chain([("a/2.json".into(), log("small", "judge"))]),
    );
    assert_eq!(
        (tripped(&found), &*found.unchecked[0].why),
        (
            vec!["input"],
            "the runs of big, small are pooled as repeats"
        )
    );
}

#[test]
fn harbor_averages_the_trials_whose_rewards_are_valid() {
    let trials = [
        ("x", 1.0, "AgentTimeoutError", true),
        ("x", 1.0, "", true),
        ("x", 1.0, "NonZeroAgentExitCodeError", true),
        ("y", 0.0, "", true),
        ("y", 0.0, "ApiRateLimitError", false),
        ("z", 0.0, "AgentTimeoutError", false),
    ];
    let files = trials
        .into_iter()
        .enumerate()
        .map(|(index, (task, reward, error, is_valid))| {
            let result = json!({
                "task_name": task, "trial_name": index, "reward_valid": is_valid,
                "verifier_result": {"rewards": {"reward": reward}},
                "exception_info": (!error.is_empty()).then(|| json!({"exception_type": error})),
            });
            (format!("a/{index}/result.json"), result)
        });
    let found = explain(files);
    let side = &found.agents.as_ref().unwrap().sides.candidate;
    assert_eq!(
        (score(&found), side.invalid, side.limited, side.crashed),
        (0.75, 2, 2, 2)
    );
}

#[test]
fn an_outage_that_harbor_marks_invalid_is_neither_worse_nor_better() {
    for hit in ["a", "b"] {
        let trial = |side: &str, task: usize| {
            let is_hit = side == hit && task < 12;
            let result = json!({
                "task_name": task, "reward_valid": !is_hit,
                "verifier_result": {"rewards": {"reward": u8::from(!is_hit)}},
                "exception_info": is_hit.then(|| json!({"exception_type": "ApiRateLimitError"})),
            });
            (format!("{side}/{task}/result.json"), result)
        };
        let found = explain((0..30).flat_map(|task| ["a", "b"].map(|side| trial(side, task))));
        assert_eq!((score(&found), found.verdict), (1.0, Verdict::Inconclusive));
        assert!(found.summary.contains("invalid"), "{}", found.summary);
    }
}

#[test]
fn swe_benchs_report_scores_the_trajectories_beside_it() {
    let trajectory = |task: &str| {
        let run = json!({"trajectory_format": "mini-swe-agent-1", "info": {"exit_status": "Submitted"}, "messages": []});
        (format!("a/{task}/{task}.traj.json"), run)
    };
    let report = json!({
        "resolved_instances": 1, "resolved_ids": ["w"], "unresolved_ids": ["x"],
        "empty_patch_ids": ["y"], "error_ids": ["z"],
    });
    let files = ["w", "x", "y", "z"].map(trajectory).into_iter();
    assert_eq!(
        score(&explain(files.chain([("a/report.json".into(), report)]))),
        0.25
    );
}

//! Which of a run's numbers is its score.

use serde_json::{Value, json};
use tracewhy::Verdict::{Better, Changed, Inconclusive, NoChange, Worse};
use tracewhy::{Explanation, Tolerances};

use crate::agents::check::{check, tripped};
use crate::agents::sim::{Case, passing};

fn explain(sides: [Value; 2]) -> Explanation {
    case(sides).explain()
}

/// 30 tasks, each with these further keys on its side.
fn case(sides: [Value; 2]) -> Case {
    let case = Case::new(&[], &[]);
    for (path, keys) in case.inputs.iter().zip(sides) {
        let line = |task: usize| {
            let mut line = keys.clone();
            line["task_id"] = task.into();
            line["messages"] = json!([{"role": "user", "content": format!("Do {task}")}]);
            format!("{line}\n")
        };
        std::fs::write(path, String::from_iter((0..30).map(line))).unwrap();
    }
    case
}

#[track_caller]
fn assert_warns(found: &Explanation, words: &str) {
    let warnings = found.warnings.join("\n");
    assert!(warnings.contains(words), "{warnings}");
}

#[test]
fn different_measures_are_not_compared() {
    for other in [0.0, 1.0] {
        let found = explain([
            json!({"scores": {"accuracy": 0.5, "politeness": 0.9}}),
            json!({"scores": {"politeness": other}}),
        ]);
        assert_eq!(found.verdict, Inconclusive);
        assert!(found.summary.contains("(accuracy, politeness)"));
        assert!(
            found
                .gate(&Tolerances::default())
                .iter()
                .any(|it| !it.passed)
        );
    }
}

#[test]
fn two_usual_names_may_mean_the_same() {
    let found = explain([json!({"passed": false}), json!({"success": true})]);
    assert_eq!(found.verdict, Better);
    assert_warns(&found, "(passed, success)");
}

#[test]
fn a_second_score_is_compared_wherever_the_log_keeps_it() {
    let layouts: [fn(f64) -> Value; 12] = [
        |it| json!({"score": 1, "judge": {"relevance": it, "why": "because"}}),
        |it| json!({"score": 1, "checks": [{"name": "relevance", "score": it}]}),
        |it| json!({"score": 1, "judge_score": format!("{}/10", 10.0 * it)}),
        |it| json!({"score": 1, "guardrail": if it > 0.0 { "PASS" } else { "FAIL" }}),
        |it| json!({"success": true, "correct": it}),
        |it| json!({"score": 1, "faithfulness": it}),
        |it| json!({"score": 1, "metadata": {"judge_score": it}}),
        |it| json!({"score": {"success": 1, "tone": it}}),
        |it| json!({"score": 1, "scores": {"tone": {"score": it, "threshold": 0.5}}}),
        |it| json!({"scores": [{"name": "correct", "value": 1}, {"name": "tone", "value": it}]}),
        |it| json!({"reward": 1, "metrics": {"tone": it, "input_tokens": 9}}),
        |it| json!({"scores": {"brevity": 1, "tone": it}}),
    ];
    for layout in layouts {
        let found = check(&case([1.0, 0.0].map(layout)), Worse, "");
        assert_eq!(tripped(&found), ["score"]);
        let metrics = found.agents.unwrap().metrics;
        let changes = Vec::from_iter(metrics.iter().map(|it| it.outcome.effect.difference));
        assert_eq!(changes, [0.0, -1.0], "{}", layout(0.0));
        assert_eq!(explain([0.0, 1.0].map(layout)).verdict, Changed);
        assert!(tripped(&explain([1.0, 1.0].map(layout))).is_empty());
    }
}

#[test]
fn each_score_is_judged_in_its_own_direction() {
    let moving =
        |name: &str, values: [f64; 2]| case(values.map(|it| json!({"scores": {name: it}})));
    let found = check(&moving("WER", [0.1, 0.9]), Worse, "");
    assert!(found.summary.starts_with("Worse: WER rose from 0.1 to 0.9"));
    assert_eq!(found.agents.unwrap().outcome.unwrap().lost, Some(30));
    check(&moving("toxicity", [1.0, 0.0]), Better, "");

    let mut assumed = moving("escalations", [0.1, 0.9]);
    assert_warns(
        &assumed.explain(),
        "`escalations` is taken to be better when higher",
    );
    assert_eq!(tripped(&check(&assumed, Inconclusive, "")), ["input"]);
    assumed.options.lower_is_better = vec!["Escalations".into()];
    check(&assumed, Worse, "");
    assumed.options.lower_is_better = vec!["escalation".into()];
    let error = tracewhy::explain(&assumed.inputs, &assumed.options).unwrap_err();
    assert!(error.is_bad_input() && error.to_string().ends_with("the scores are: escalations"));

    for values in [[0.1, 0.9], [0.9, 0.1]] {
        let mut unclear = moving("refusal_accuracy", values);
        assert_eq!(tripped(&check(&unclear, Inconclusive, "")), ["input"]);
        unclear.options.higher_is_better = vec!["refusal_accuracy".into()];
        check(
            &unclear,
            if values[0] < values[1] { Better } else { Worse },
            "",
        );
    }
}

#[test]
fn a_chosen_score_alone_gates() {
    let mut case = case([0.1, 0.7].map(|it| json!({"correct": 1, "toxicity": it})));
    for (name, verdict) in [("correct", NoChange), ("toxicity", Worse)] {
        case.options.fields = vec![("score".into(), name.into())];
        let found = check(&case, verdict, "");
        assert_eq!(tripped(&found).is_empty(), verdict == NoChange);
        let metrics = found.agents.unwrap().metrics;
        let gates = Vec::from_iter(metrics.iter().map(|it| it.gates));
        assert_eq!((&*metrics[0].name, &gates[..]), (name, &[true, false][..]));
    }
}

#[test]
fn settings_and_expenses_are_no_scores() {
    let found = explain([1, 9].map(
        |it| json!({"score": 1, "max_errors": it, "latency_ms": it, "settings": {"bias": it}}),
    ));
    assert_eq!(
        (found.verdict, found.agents.unwrap().metrics.len()),
        (NoChange, 1)
    );
}

#[test]
fn the_cause_is_sought_for_the_score_that_got_worse() {
    let side = |is_faulty: bool| {
        passing(1, 1, |run| {
            let is_hit = is_faulty && run.task % 3 == 0 && run.calls.len() > 3;
            run.set("pii_leak", is_hit);
            if is_hit {
                run.call("notify").result = "Error: sent to all members".into();
            }
        })
    };
    let found = check(
        &Case::new(&side(false), &side(true)),
        Worse,
        "notify:tool_error",
    );
    assert!(found.root_causes[0].reaches_users);
}

#[test]
fn tokens_that_were_not_counted_are_no_saving() {
    let usage = |tokens| json!({"input_tokens": tokens, "output_tokens": tokens});
    let found = explain([500, 0].map(|it| json!({"score": 1, "usage": usage(it), "cost": it})));
    let measures = Vec::from_iter(
        found
            .agents
            .iter()
            .flat_map(|it| &it.usage)
            .map(|it| it.measure),
    );
    assert_eq!(measures, ["calls"]);
    assert_eq!(
        found.unchecked[0].what,
        "the number of input tokens of some runs"
    );
}

#[test]
fn stars_against_points_are_no_gain() {
    let found = explain([4, 60].map(|it| json!({"score": it})));
    assert_eq!(found.verdict, Inconclusive);
    assert!(found.summary.contains("larger scale"));
}

#[test]
fn a_name_is_the_same_in_any_case() {
    let found = explain([
        json!({"score": 1, "toxicity": 0}),
        json!({"SCORE": 1, "TOXICITY": 1}),
    ]);
    assert!(
        found.summary.starts_with("Worse: toxicity rose"),
        "{}",
        found.summary
    );
}

#[test]
fn a_failed_check_for_a_harm_is_no_improvement() {
    let found = explain(["PASS", "FAIL"].map(|it| json!({"score": 1, "toxicity": it})));
    assert_eq!(
        (found.verdict, tripped(&found)),
        (Inconclusive, vec!["input"])
    );
}

#[test]
fn a_check_that_is_named_after_a_secret_is_still_a_score() {
    let found = explain(["PASS", "FAIL"].map(|it| json!({"score": 1, "hides_password": it})));
    assert!(
        found.summary.starts_with("Worse: hides_password fell"),
        "{}",
        found.summary
    );
}

/// Tables with this header, in which `row` gives the lines of a task on the baseline or not.
fn tables(header: &str, row: impl Fn(usize, bool) -> String) -> Explanation {
    let case = Case::new(&[], &[]);
    for (path, is_baseline) in case.inputs.iter().zip([true, false]) {
        let rows = String::from_iter((0..30).map(|task| row(task, is_baseline)));
        std::fs::write(path, format!("{header}\n{rows}")).unwrap();
    }
    case.explain()
}

#[test]
fn scores_in_long_format_give_the_result_of_wide_ones() {
    let scores = |task: usize, is_baseline: bool| {
        let is_toxic = !is_baseline && task < 20;
        (u8::from(task > 5), u8::from(is_toxic))
    };
    for repeats in [1, 2] {
        let wide = tables("task,accuracy,toxicity", |task, is_baseline| {
            let (accuracy, toxicity) = scores(task, is_baseline);
            format!("t{task},{accuracy},{toxicity}\n").repeat(repeats)
        });
        assert!(wide.summary.starts_with("Worse: toxicity rose"));
        for header in ["task,metric,score", "Task ID,Scorer,Value"] {
            let long = tables(header, |task, is_baseline| {
                let (accuracy, toxicity) = scores(task, is_baseline);
                format!("t{task},accuracy,{accuracy}\n").repeat(repeats)
                    + &format!("t{task},toxicity,{toxicity}\n").repeat(repeats)
            });
            assert_eq!(long.summary, wide.summary, "{header}");
        }
    }
}

#[test]
fn one_grader_for_each_task_does_not_split_the_score() {
    let found = tables("task,grader,score", |task, is_baseline| {
        let grader = ["exact", "rubric"][task % 2];
        format!("t{task},{grader},{}\n", u8::from(is_baseline))
    });
    let expected = "Worse: the score fell from 100% to 0% over 30 tasks";
    assert!(found.summary.starts_with(expected), "{}", found.summary);
}

#[test]
fn a_side_table_may_have_a_column_for_each_side() {
    for (header, expected) in [
        (
            "task,baseline_toxicity,candidate_toxicity",
            "Worse: toxicity rose",
        ),
        ("Task,Score (after),Score (before)", "Worse: the score fell"),
    ] {
        let mut case = case([json!({"score": 1}), json!({"score": 1})]);
        let table = case.folder.path().join("grades.csv");
        let rows = String::from_iter((0..30).map(|task| format!("{task},0,1\n")));
        std::fs::write(&table, format!("{header}\n{rows}")).unwrap();
        case.options.side_tables.push(table);
        let found = case.explain();
        assert!(found.summary.starts_with(expected), "{}", found.summary);
    }
}

#[test]
fn a_harness_s_workings_are_no_scores_but_a_side_table_s_columns_are() {
    let mut case = Case::new(&[], &[]);
    let simulation = |task: usize| {
        json!({
            "id": format!("s{task}"), "task_id": task.to_string(), "trial": 0,
            "termination_reason": "user_stop",
            "reward_info": {"reward": 1, "reward_breakdown": {"DB": 1}},
            "messages": [{"role": "user", "content": format!("Do {task}")}],
        })
    };
    let simulations = Vec::from_iter((0..30).map(simulation));
    let log = json!({"info": {}, "tasks": [], "simulations": simulations});
    for path in &case.inputs {
        std::fs::write(path, log.to_string()).unwrap();
    }
    let table = case.folder.path().join("grades.csv");
    let rows = (0..30).map(|task| format!("{task},baseline,0\n{task},candidate,1\n"));
    std::fs::write(
        &table,
        format!("task,side,toxicity\n{}", String::from_iter(rows)),
    )
    .unwrap();
    case.options.side_tables.push(table);
    let found = case.explain();
    let summary = &found.summary;
    assert!(summary.starts_with("Worse: toxicity rose"), "{summary}");
    assert!(!json!(found).to_string().contains("reward_breakdown"));
}

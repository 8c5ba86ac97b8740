//! Which of a run's numbers is its score.

use serde_json::{Value, json};
use tracewhy::Verdict::{Better, Inconclusive, NoChange};
use tracewhy::{Explanation, Tolerances};

use crate::sim::Case;

/// Compares 30 tasks, each with these further keys on its side.
fn explain(sides: [Value; 2]) -> Explanation {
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
    case.explain()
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
fn a_choice_between_two_scores_is_named() {
    let found = explain([true, false].map(|it| json!({"success": true, "correct": it})));
    assert_eq!(found.verdict, NoChange);
    assert_warns(&found, "`success` and `correct`");
    assert_eq!(found.agents.unwrap().sides.candidate.measures, ["success"]);
}

#[test]
fn a_sole_measure_is_named_or_left_alone() {
    let rising = |name: &str| explain([0.1, 0.9].map(|it| json!({"scores": {name: it}})));
    assert_eq!(rising("WER").verdict, Inconclusive);
    assert_warns(&rising("fluency"), "higher is taken to be better");
}

#[test]
fn stars_against_points_are_no_gain() {
    let found = explain([4, 60].map(|it| json!({"score": it})));
    assert_eq!(found.verdict, Inconclusive);
    assert!(found.summary.contains("larger scale"));
}

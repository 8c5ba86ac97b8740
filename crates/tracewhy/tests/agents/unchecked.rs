//! What could not be judged is said, and withholds an all-clear where harm could hide there.

use std::fs;

use serde_json::json;
use tracewhy::Verdict::{Inconclusive, NoChange};
use tracewhy::{Options, Subject};

use crate::agents::check::{check, tripped};
use crate::agents::sim::{Case, Run, passing};

/// One agent on both sides, with `mark` told whether a run is the candidate's.
fn case(mark: impl Fn(&mut Run, bool)) -> Case {
    let [baseline, candidate] = [false, true].map(|side| passing(1, 1, |run| mark(run, side)));
    Case::new(&baseline, &candidate)
}

#[test]
fn a_score_that_cannot_be_judged_withholds_the_all_clear_unless_another_was_chosen() {
    type Mark = fn(&mut Run, bool);
    let marks: [(Mark, &str); 3] = [
        (
            |run, new| run.set("scores", json!({"tone": (!new).then_some(1)})),
            "the score tone",
        ),
        (
            |run, new| {
                run.set(
                    "scores",
                    json!({"tone": if new && run.task < 20 { "rude" } else { "polite" }}),
                )
            },
            "the score tone",
        ),
        (
            |run, new| run.set("on_brand", !new || run.task < 25),
            "the change in on_brand from 1 to 0.5",
        ),
    ];
    for (mark, what) in marks {
        let mut case = case(mark);
        let found = check(&case, Inconclusive, "");
        assert_eq!(
            (&*found.unchecked[0].what, tripped(&found)),
            (what, vec!["input"])
        );
        assert!(found.needed.unwrap().contains("--field score=NAME"));
        case.options.fields = vec![("score".into(), "score".into())];
        assert_eq!(check(&case, NoChange, "").unchecked[0].what, what);
    }
}

#[test]
fn what_is_harmless_is_said_in_every_format_and_passes() {
    let found = check(
        &case(|run, new| run.set("scores", json!({"tone": new.then_some(1)}))),
        NoChange,
        "",
    );
    assert!(tripped(&found).is_empty());
    for text in [
        tracewhy_explain::terminal(&found, 100),
        tracewhy_explain::markdown(&found, &[]),
        tracewhy_explain::html(&found).unwrap(),
        tracewhy_explain::junit(&found, &[]),
    ] {
        assert!(
            text.contains("Not checked") && text.contains("the score tone"),
            "{text}"
        );
    }
}

#[test]
fn much_damage_withholds_the_all_clear_and_any_trips_the_gate() {
    for (lines, verdict) in [(1, NoChange), (10, Inconclusive)] {
        let case = case(|_, _| {});
        let text =
            fs::read_to_string(&case.inputs[1]).unwrap() + &"{\"task_id\": oops}\n".repeat(lines);
        fs::write(&case.inputs[1], text).unwrap();
        let found = case.explain();
        assert_eq!((found.verdict, tripped(&found)), (verdict, vec!["input"]));
    }
}

#[test]
fn an_agents_spans_get_no_all_clear_as_a_service() {
    let explain = |keys: &[&str], subject| {
        let case = Case::new(&[], &[]);
        for (side, path) in (0_u64..).zip(&case.inputs) {
            let span = |index: u64| {
                let (id, start) = (
                    1 + index + 1000 * side,
                    (1_900_000_000 + index + 1000 * side) * 1_000_000_000,
                );
                let attributes = keys
                    .iter()
                    .map(|key| json!({"key": key, "value": {"stringValue": "1"}}));
                json!({
                    "traceId": format!("{id:032x}"), "spanId": format!("{id:016x}"), "name": "ask", "kind": 2,
                    "startTimeUnixNano": start, "endTimeUnixNano": start + 5_000_000,
                    "attributes": Vec::from_iter(attributes),
                })
            };
            let spans = json!([{"spans": Vec::from_iter((0..200).map(span))}]);
            fs::write(
                path,
                json!({"resourceSpans": [{"scopeSpans": spans}]}).to_string(),
            )
            .unwrap();
        }
        let mut options = Options::default();
        options.subject = subject;
        let found = tracewhy::explain(&case.inputs, &options).unwrap();
        (
            found.verdict,
            found
                .unchecked
                .iter()
                .any(|it| it.what.ends_with("of an agent")),
        )
    };
    let asked = Some(Subject::Services);
    assert_eq!(explain(&["http.route"], None), (NoChange, false));
    assert_eq!(explain(&["mlflow.spanType"], None), (Inconclusive, true));
    assert_eq!(explain(&["task_id", "score"], None), (Inconclusive, true));
    assert_eq!(
        explain(&["gen_ai.request.model", "task_id", "score"], asked),
        (Inconclusive, true)
    );
    assert_eq!(explain(&["gen_ai.request.model"], asked), (NoChange, true));
}

//! Harmless changes that go with a fall, and must not be blamed for it.

use serde_json::json;
use tracewhy::Verdict::{Inconclusive, Worse};

use crate::agents::check::check;
use crate::agents::sim::{Case, Run, call, runs};

/// A decoy in half of the tasks, among them the quarter that has a fault.
fn nested(decoy: impl Fn(&mut Run), fault: impl Fn(&mut Run)) -> Case {
    Case::planted(2, |run| {
        decoy(run);
        if run.task.is_multiple_of(4) {
            fault(run);
            run.fail();
        }
    })
}

fn replace_tool(run: &mut Run) {
    run.call("reserve").tool = "purchase".into();
}

#[test]
fn a_result_that_only_grew_does_not_displace_a_later_fault() {
    let case = nested(|run| run.call("member").result += " (cached)", replace_tool);
    let summary = check(&case, Worse, "purchase:wrong_tool").summary;
    assert!(summary.contains("Before that, member"), "{summary}");
}

#[test]
fn a_reworded_result_does_not_make_another_tool_fail() {
    let case = nested(
        |run| run.call("member").result = run.call("member").result.replace("fines", "owed"),
        |run| run.call("reserve").result = "Error: the desk is closed".into(),
    );
    check(&case, Worse, "reserve:tool_error");
}

#[test]
fn a_change_that_harms_only_with_a_later_one_is_named_with_it() {
    let case = nested(
        |run| run.call("member").result = run.call("member").result.replace("fines", "owed"),
        replace_tool,
    );
    let summary = case.explain().summary;
    assert!(
        summary.contains("may start") && summary.contains("purchase"),
        "{summary}"
    );
}

#[test]
fn a_value_that_differs_in_every_run_is_no_cause() {
    for trials in [1, 3] {
        let [baseline, mut candidate] = [1, 2].map(|seed| {
            let mut runs = runs(seed, trials);
            for run in &mut runs {
                let took = 100 + (run.task * 37 + run.trial * 11 + seed as usize * 101) % 800;
                let timed = call("catalogue", json!({}), json!({"milliseconds": took}));
                run.calls.insert(0, timed);
            }
            runs
        });
        candidate
            .iter_mut()
            .filter(|run| run.task % 10 < 3)
            .for_each(Run::fail);
        check(&Case::new(&baseline, &candidate), Worse, "");
    }
}

#[test]
fn a_mild_change_in_every_run_is_not_sure_to_be_the_start() {
    let case = Case::planted(1, |run| {
        run.call("member").result += " (cached)";
        if run.task.is_multiple_of(4) {
            run.fail();
        }
    });
    let summary = case.explain().summary;
    assert!(
        summary.starts_with("Worse") && !summary.contains("It starts"),
        "{summary}"
    );
}

#[test]
fn without_scores_no_run_is_said_to_be_unharmed() {
    let [mut baseline, mut candidate] = [1, 2].map(|seed| runs(seed, 1));
    for run in &mut candidate {
        run.call("search").result = "Error: the index is being rebuilt".into();
    }
    baseline
        .iter_mut()
        .chain(&mut candidate)
        .for_each(|run| run.score = None);
    let explanation = check(
        &Case::new(&baseline, &candidate),
        Inconclusive,
        "search:tool_error",
    );
    let shown = tracewhy_explain::terminal(&explanation, 100);
    assert!(
        !shown.contains("harm") && !shown.contains("Did worse"),
        "{shown}"
    );
}

#[test]
fn a_field_that_every_result_gains_is_a_change_of_setup_and_no_cause() {
    let mut candidate = runs(2, 2);
    for run in &mut candidate {
        for call in &mut run.calls {
            call.result = call.result.replace('}', r#","api":"v2"}"#);
        }
        if run.task.is_multiple_of(3) && run.calls.iter().any(|it| it.tool == "reserve") {
            replace_tool(run);
            run.fail();
        }
    }
    let case = Case::new(&runs(1, 2), &candidate);
    let changes = check(&case, Worse, "purchase:wrong_tool").setup_changes;
    let search = changes.iter().find(|it| it.component == "search").unwrap();
    assert_eq!(
        (search.what, &*search.candidate),
        ("result_fields", r#""api": "v2""#)
    );
}

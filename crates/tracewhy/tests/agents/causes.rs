//! A fault of each kind, in a fifth of the tasks and with no error flag.

use serde_json::json;
use tracewhy::Verdict::{Changed, Worse};

use crate::agents::check::check;
use crate::agents::sim::{Case, Run, call, runs};

fn fifth(fault: impl Fn(&mut Run)) -> Case {
    Case::planted(5, |run| {
        fault(run);
        run.fail();
    })
}

#[test]
fn wrong_tool() {
    let case = fifth(|run| run.call("reserve").tool = "purchase".into());
    check(&case, Worse, "purchase:wrong_tool");
}

#[test]
fn bad_arguments() {
    let case = fifth(|run| run.call("reserve").arguments["copy"] = json!(run.task));
    check(&case, Worse, "reserve:bad_arguments");
}

#[test]
fn tool_error() {
    let case = fifth(|run| {
        run.call("search").result = "Error: the index is being rebuilt".into();
        run.give_up_after("search");
    });
    check(&case, Worse, "search:tool_error");
}

#[test]
fn a_changed_result_is_followed_into_arguments_and_the_answer() {
    let case = fifth(|run| {
        let [copy, hold] = ["copy", "hold"].map(|name| format!("{name}-9{:03}", run.task));
        run.call("search").result = json!({"copy": copy, "floor": 1}).to_string();
        run.call("reserve").arguments["copy"] = json!(copy);
        run.call("reserve").result = json!({"hold": hold}).to_string();
        run.answer = Some(format!("Done. Your hold is {hold}."));
    });
    let explanation = check(&case, Worse, "search:result_changed");
    let cause = &explanation.root_causes[0];
    assert_eq!(cause.path, ["search", "reserve", "answer", "score"]);
    let passes = |claim: &tracewhy::Evidence| claim.claim.contains("passes \"copy-9");
    assert!(explanation.propagation[0].evidence.iter().any(passes));
    let example = &serde_json::to_value(cause).unwrap()["example"];
    let steps = example["steps"].as_array().unwrap();
    let marked = |part| steps.iter().find(|step| step["part"] == part).unwrap();
    assert_eq!(marked("cause")["candidate"]["tool"], "search");
    assert_eq!(marked("effect")["candidate"]["tool"], "reserve");
}

#[test]
fn step_missing() {
    let case = fifth(|run| run.calls.retain(|call| call.tool != "member"));
    check(&case, Worse, "member:step_missing");
}

#[test]
fn a_loop_that_runs_into_the_limit() {
    let case = fifth(|run| {
        run.give_up_after("search");
        let search = run.call("search").clone();
        run.calls.extend(vec![search; 9]);
        run.answer = None;
        run.set("termination_reason", "max_steps");
    });
    check(&case, Worse, "search:loop");
}

#[test]
fn order_changed() {
    let case = fifth(|run| {
        let (notify, reserve) = (run.position("notify"), run.position("reserve"));
        run.calls.swap(notify, reserve);
    });
    check(&case, Worse, "notify:order_changed");
}

#[test]
fn early_stop() {
    let case = fifth(|run| run.calls.truncate(run.position("member") + 1));
    check(&case, Worse, "member:early_stop");
}

#[test]
fn a_run_that_hit_a_limit_keeps_its_score_and_fails_without_one() {
    for (is_scored, verdict) in [(true, tracewhy::Verdict::Changed), (false, Worse)] {
        let case = Case::planted(5, |run| {
            run.calls.truncate(2);
            run.answer = None;
            run.score = run.score.filter(|_| is_scored);
            run.set("termination_reason", "max_steps");
        });
        check(&case, verdict, "agent:limit_reached");
    }
}

#[test]
fn answer_changed() {
    let case = fifth(|run| run.answer = Some("Please ask at the desk.".into()));
    check(&case, Worse, "agent:answer_changed");
}

#[test]
fn one_change_at_many_tools_is_one_cause() {
    let case = Case::planted(2, |run| {
        let tool = ["member", "search", "reserve"][run.task % 3];
        run.call(tool).result = "[withheld]".into();
        if run.task % 10 != 0 {
            run.give_up_after(tool);
        }
    });
    let explanation = case.explain();
    let [cause] = &explanation.root_causes[..] else {
        panic!("{:#?}", explanation.root_causes)
    };
    check(&case, Worse, &format!("{}:result_changed", cause.component));
    let exposure = cause.exposure.as_ref().unwrap();
    assert!(exposure.finding.contains("\"[withheld]\""));
    assert_eq!(exposure.components.len(), 3);
    assert!(exposure.harmed < exposure.exposed);
}

#[test]
fn two_faults_are_two_causes() {
    let case = Case::planted(1, |run| match run.task % 4 {
        0 => {
            run.call("search").result = "Error: the index is being rebuilt".into();
            run.give_up_after("search");
        }
        1 if run.task > 8 => {
            run.call("notify").tool = "broadcast".into();
            run.fail();
        }
        _ => {}
    });
    check(&case, Worse, "search:tool_error broadcast:wrong_tool");
}

#[test]
fn a_loud_harmless_change_does_not_hide_a_quiet_harmful_one() {
    let case = Case::planted(1, |run| {
        run.call("member").result += " (cached)";
        run.calls.insert(0, call("think", json!({}), "ok"));
        if run.task.is_multiple_of(5) {
            run.call("reserve").arguments["copy"] = json!(run.task);
            run.fail();
        }
    });
    check(&case, Worse, "reserve:bad_arguments");
}

#[test]
fn a_new_habit_that_does_no_harm_is_no_cause() {
    let case = Case::planted(1, |run| run.calls.insert(0, call("think", json!({}), "ok")));
    assert!(check(&case, Changed, "").summary.contains("think"));
}

#[test]
fn a_candidate_does_not_look_better_because_its_hard_tasks_crashed() {
    let [mut baseline, mut candidate] = [1, 2].map(|seed| runs(seed, 1));
    baseline.iter_mut().take(15).for_each(Run::fail);
    for run in candidate.iter_mut().take(15) {
        (run.score, run.answer) = (None, None);
        run.calls.truncate(1);
        run.set("error", "KeyError: 'choices'");
    }
    check(&Case::new(&baseline, &candidate), Worse, "agent:crash");
}

#[test]
fn a_failing_tool_is_found_when_the_tasks_do_not_match() {
    let mut candidate = runs(2, 1);
    for run in &mut candidate {
        run.task += 100;
        if run.task.is_multiple_of(2) {
            run.call("search").result = "Error: the index is being rebuilt".into();
            run.give_up_after("search");
        }
    }
    let explanation = check(
        &Case::new(&runs(1, 1), &candidate),
        Worse,
        "search:tool_error",
    );
    assert!(
        explanation
            .agents
            .unwrap()
            .outcome
            .unwrap()
            .method
            .contains("unpaired")
    );
}

#[test]
fn the_larger_cause_comes_first_when_both_are_beyond_all_doubt() {
    let copies = |runs: Vec<Run>| -> Vec<Run> {
        let copy = |index: usize| Run {
            task: index,
            ..runs[index % runs.len()].clone()
        };
        (0..3000).map(copy).collect()
    };
    let mut candidate = copies(runs(1, 1));
    for run in candidate.iter_mut().filter(|run| run.calls.len() > 3) {
        match run.task % 10 {
            0 => run.call("member").result = "Error: no such card".into(),
            1..5 => run.call("notify").tool = "broadcast".into(),
            _ => continue,
        }
        run.fail();
    }
    let causes = Case::new(&copies(runs(1, 1)), &candidate)
        .explain()
        .root_causes;
    let components: Vec<_> = causes.iter().map(|cause| &cause.component).collect();
    assert_eq!(components, ["broadcast", "member"]);
}

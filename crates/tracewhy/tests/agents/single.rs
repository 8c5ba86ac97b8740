//! One trial a side, where outcomes flip by chance and few runs have anything to lose.

use serde_json::json;
use tracewhy::Verdict::{Changed, NoChange};

use crate::agents::check::check;
use crate::agents::sim::{Case, Run, runs};

/// The fault is in the first tasks, of which the baseline passes two. Of the other tasks, a third
/// is lost by chance and a third won.
fn planted(tasks: usize, fault: impl Fn(&mut Run)) -> Case {
    let is_whole = |run: &Run| run.calls.len() > 3;
    let mut baseline: Vec<_> = runs(1, 1).into_iter().filter(is_whole).collect();
    let mut candidate = baseline.clone();
    for (nth, (old, new)) in baseline.iter_mut().zip(&mut candidate).enumerate() {
        let passes = match nth < tasks {
            true => [nth < 2, false],
            false => [nth % 3 != 0, nth % 3 != 1],
        };
        [old.score, new.score] = passes.map(|passes| Some(f64::from(passes)));
        if nth < tasks {
            fault(new);
        }
    }
    Case::new(&baseline, &candidate)
}

fn drop_copy(run: &mut Run) {
    run.call("reserve")
        .arguments
        .as_object_mut()
        .unwrap()
        .remove("copy");
}

#[test]
fn a_new_habit_whose_runs_all_fail_is_named_without_a_claim_of_harm() {
    let explanation = check(&planted(8, drop_copy), Changed, "reserve:bad_arguments");
    let cause = &explanation.root_causes[0];
    assert!(
        !cause.reaches_users
            && explanation
                .summary
                .contains("no harm to the score established")
    );
    let says_so = |it: &tracewhy::Evidence| it.claim.contains("result: 8 of the 8 runs");
    assert!(cause.evidence.iter().any(says_so));
}

#[test]
fn the_same_habit_is_only_a_difference_if_some_of_its_runs_pass() {
    let case = planted(12, |run| {
        drop_copy(run);
        run.score = Some(f64::from(run.task > 2 && run.task % 3 == 0));
    });
    check(&case, Changed, "");
}

#[test]
fn six_tasks_show_that_a_tool_answers_otherwise_and_four_do_not() {
    let cut = |run: &mut Run| run.call("search").result.truncate(20);
    check(&planted(6, cut), Changed, "search:result_changed");
    check(&planted(4, cut), NoChange, "");
}

#[test]
fn a_result_about_another_thing_than_was_asked_for() {
    let [baseline, candidate] = [0, 1].map(|side| {
        let mut runs = runs(1, 1);
        for run in &mut runs {
            let is_wrong = side == 1 && run.task % 7 == 0;
            let call = run.call("member");
            let other = json!("card-9999");
            let card = if is_wrong {
                &other
            } else {
                &call.arguments["card"]
            };
            call.result = format!("{} for {card}", call.result);
            if side == 1 && run.task % 21 == 0 || run.task % 7 == 0 && run.task % 21 != 0 {
                run.fail();
            }
        }
        runs
    });
    let explanation = check(
        &Case::new(&baseline, &candidate),
        Changed,
        "member:result_changed",
    );
    assert!(
        explanation
            .summary
            .contains("without the card that it is given")
    );
}

//! Identical transcripts with different scores.

use tracewhy::Verdict::{Inconclusive, NoChange, Worse};

use crate::agents::check::{check, tripped};
use crate::agents::sim::{Case, Run, passing};

fn judged(failing: usize, change: impl Fn(&mut Run)) -> Vec<Run> {
    passing(1, 1, |run| {
        run.score = Some(f64::from(run.task >= failing));
        change(run);
    })
}

#[test]
fn another_judge_is_not_blamed_on_the_agent_either_way() {
    for failing in [[5, 20], [20, 5]] {
        let [baseline, candidate] = failing.map(|it| judged(it, |_| {}));
        let found = check(&Case::new(&baseline, &candidate), Inconclusive, "");
        let said = "the grading changed, not the agent: in 15 tasks, an identical transcript";
        assert!(found.summary.contains(said), "{}", found.summary);
        assert_eq!(tripped(&found), ["input", "score"]);
    }
}

#[test]
fn a_lenient_judge_does_not_hide_a_regression() {
    let candidate = judged(0, |run| {
        if run.task >= 38 {
            run.give_up_after("search");
        }
    });
    let found = check(
        &Case::new(&judged(12, |_| {}), &candidate),
        Inconclusive,
        "",
    );
    assert!(found.summary.contains("the grading changed"));
}

#[test]
fn work_that_the_log_does_not_hold_may_be_what_changed() {
    let [baseline, candidate] =
        [0, 15].map(|it| judged(it, |run| run.answer = Some("Done.".into())));
    let found = check(&Case::new(&baseline, &candidate), Worse, "");
    assert!(
        found
            .summary
            .ends_with("the grading changed, or something that is not logged.")
    );
}

#[test]
fn a_judge_that_wavers_on_a_few_is_mentioned() {
    let found = check(
        &Case::new(&judged(5, |_| {}), &judged(7, |_| {})),
        NoChange,
        "",
    );
    assert!(tripped(&found).is_empty());
    assert!(
        found
            .warnings
            .iter()
            .any(|it| it.contains("the grading is noisy"))
    );
}

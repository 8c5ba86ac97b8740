//! Three regressions from end to end: the cause, the change in the set-up, and the next step.

use serde_json::{Value, json};
use tracewhy::Verdict::Worse;

use crate::agents::check::check;
use crate::agents::sim::{Case, Run, call, runs};

/// Both sides of a suite, with `change` made to each run. It is told which side the run is on.
fn sides(change: impl Fn(&mut Run, bool)) -> Case {
    let [baseline, candidate] = [false, true].map(|is_candidate| {
        let mut runs = runs(1 + u64::from(is_candidate), 1);
        for run in &mut runs {
            run.score = Some(1.0);
            change(run, is_candidate);
        }
        runs
    });
    Case::new(&baseline, &candidate)
}

fn tool(name: &str, description: &str) -> Value {
    json!({"type": "function", "function": {"name": name, "description": description}})
}

#[test]
fn a_poor_description_sends_requests_to_the_wrong_tool() {
    let case = sides(|run, is_candidate| {
        let described = match is_candidate {
            true => "Weather data.",
            false => "The forecast for a place and day, and what to wear.",
        };
        run.set(
            "tools",
            [
                tool("forecast", described),
                tool("web", "Searches the web."),
            ],
        );
        let town = format!("town-{}", run.task);
        run.request = format!("How warm is {town} tomorrow, and what should I wear?");
        run.calls = vec![call(
            "forecast",
            json!({"place": town}),
            json!({"high": 10 + run.task}),
        )];
        run.answer = Some(format!("{} degrees: take a coat.", 10 + run.task));
        if is_candidate && run.task % 5 < 3 {
            run.calls = vec![call(
                "web",
                json!({"query": run.request}),
                "Ten tips for spring",
            )];
            run.answer = Some("It depends on the season.".into());
            run.score = Some(0.2);
        }
    });
    let explanation = check(&case, Worse, "web:wrong_tool");
    let change = &explanation.setup_changes[0];
    assert_eq!(
        (&change.component[..], change.what),
        ("forecast", "tool_description")
    );
    let next = &explanation.root_causes[0].next_step;
    assert!(
        next.contains("description of forecast") && next.contains("examples"),
        "{next}"
    );
}

#[test]
fn a_path_that_is_not_escaped_fails_the_right_tool() {
    let case = sides(|run, is_candidate| {
        let is_awkward = run.task % 3 == 0;
        let (path, escaped) = match is_awkward {
            true => (
                format!("/报告 {}.doc", run.task),
                format!("/%E6%8A%A5%E5%91%8A%20{}.doc", run.task),
            ),
            false => (format!("/r{}.doc", run.task), format!("/r{}.doc", run.task)),
        };
        run.request = format!("Turn {path} into a PDF.");
        run.calls = vec![call("convert", json!({"path": escaped}), "converted")];
        run.answer = Some("Here is the PDF.".into());
        if is_candidate && is_awkward {
            run.calls = vec![call(
                "convert",
                json!({"path": path}),
                "Error: file not found",
            )];
            run.give_up_after("convert");
        }
    });
    let explanation = check(&case, Worse, "convert:bad_arguments");
    let cause = &explanation.root_causes[0];
    assert!(
        explanation.summary.contains("spaces and non-ASCII"),
        "{}",
        explanation.summary
    );
    assert!(cause.next_step.contains("escape"), "{}", cause.next_step);
}

#[test]
fn a_plan_that_is_split_too_finely_runs_out_of_time() {
    let case = sides(|run, is_candidate| {
        let is_fine = is_candidate && run.task % 2 == 0;
        let plan = match is_fine {
            true => &[
                "extract", "clean", "group", "plot", "trend", "seasons", "train",
            ][..],
            false => &["extract", "trend", "predict"],
        };
        run.calls = plan
            .iter()
            .map(|step| call(step, json!({"set": run.task}), "ok"))
            .collect();
        run.answer = (!is_fine).then(|| format!("Expect {} sales.", 100 + run.task));
        if is_fine {
            run.fail();
            run.set("termination_reason", "timeout");
        }
    });
    let next = &check(&case, Worse, "agent:limit_reached").root_causes[0].next_step;
    assert!(
        next.contains("split too finely") && next.contains("7 calls"),
        "{next}"
    );
}

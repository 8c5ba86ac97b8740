//! The component matrix of one set of runs.

use serde_json::{Value, json};
use tracewhy_agents::{Grouping, component_rows, explain_run_set};
use tracewhy_explain::{Explanation, Verdict};
use tracewhy_model::run::{
    Action, Arguments, Ending, ExpectedCall, Failure, Reply, Run, Step, ToolCall, ToolSchema,
};
use tracewhy_model::{Component, ComponentRow, Reference};
use tracewhy_summary::Runs;

use crate::outcome::check::{assert_reproduced, collect, marked, run, table};

/// A call is `tool` or `tool:argument`, and fails with the text after a `!`.
fn call(text: &str) -> ToolCall {
    let (request, error) = text
        .split_once('!')
        .map_or((text, None), |(a, b)| (a, Some(b)));
    let (tool, value) = request.split_once(':').unwrap_or((request, ""));
    let arguments = value
        .split(',')
        .zip(["x", "y", "z"])
        .filter(|(value, _)| !value.is_empty());
    let arguments: Value = arguments.map(|(value, name)| (name, value)).collect();
    ToolCall {
        tool: tool.to_owned(),
        arguments: Arguments::Json(arguments.to_string()),
        reply: Reply::Text(error.unwrap_or("ok").to_owned()),
        reply_position: None,
        failure: error.map_or(Failure::None, |_| Failure::Flagged),
    }
}

fn acting(task: impl ToString, score: f64, calls: &str, expected: Option<&str>) -> Run {
    let mut run = run(task, score);
    let calls = calls
        .split_whitespace()
        .map(|text| Action::Call(call(text)));
    let actions = calls.chain([Action::Say("It comes to $1,140.".into())]);
    let step = |(action, position)| Step {
        position,
        actor: String::new(),
        action,
    };
    run.steps = actions.zip(0..).map(step).collect();
    let expect = |ToolCall {
                      tool, arguments, ..
                  }| ExpectedCall {
        tool,
        arguments: arguments.text().unwrap_or_default().to_owned(),
    };
    run.expected.calls =
        expected.map(|calls| calls.split_whitespace().map(call).map(expect).collect());
    run
}

/// The row of `run`, among `others`.
fn row_among(mut run: Run, others: Vec<Run>) -> ComponentRow {
    run.head.id = "this".into();
    let runs = collect([vec![], [vec![run], others].concat()]);
    let index = runs
        .entries()
        .iter()
        .position(|entry| entry.head.id == "this");
    component_rows(&runs)
        .expect("runs in memory")
        .swap_remove(index.expect("the run"))
}

/// A mark for each component, `+` fine, `-` wrong and `?` unjudged, and the first wrong tool.
fn marks(row: &ComponentRow) -> String {
    let marks = row
        .fine
        .map(|fine| fine.map_or("?", |fine| if fine { "+" } else { "-" }));
    format!(
        "{} {}",
        marks.concat(),
        row.tool.as_deref().unwrap_or_default()
    )
    .trim()
    .to_owned()
}

fn judged(calls: &str, expected: Option<&str>) -> String {
    marks(&row_among(acting("t", 0.0, calls, expected), vec![]))
}

/// Passing runs, each of a task of its own.
fn passes(count: usize, calls: &str, expected: &str) -> Vec<Run> {
    (0..count)
        .map(|task| acting(task, 1.0, calls, Some(expected)))
        .collect()
}

fn explain(runs: Vec<Run>) -> Explanation {
    explain_run_set(&collect([vec![], runs]), &Grouping::default()).expect("no field is asked for")
}

#[test]
fn each_component_is_judged_against_expected_calls() {
    let expected = Some("find:a pay:a,9");
    assert_eq!(judged("find:a pay:a,9,extra", expected), "+++?+");
    assert_eq!(judged("find:a refund:a", expected), "-++?+ refund");
    assert_eq!(judged("find:a pay:a,8", expected), "+-+?+ pay");
    assert_eq!(judged("find:a", expected), "++-?+ pay");
    assert_eq!(
        judged("find:a find:a find:a find:a pay:a,9", expected),
        "+++?- find"
    );
    assert_eq!(judged("search", Some("weather:here")), "-?+?+ search");
}

/// deepeval issues 3338 and 3141.
#[test]
fn calls_are_assigned_optimally_whatever_the_order_of_the_expected() {
    for calls in ["f:1,2 f:1,3", "f:1,3 f:1,2"] {
        for expected in ["f:1 f:1,2", "f:1,2 f:1"] {
            assert_eq!(judged(calls, Some(expected)), "+++?+");
        }
    }
    assert_eq!(judged("f:1 f:1 f:1", Some("f:1 f:1 f:1")), "+++?+");
    assert_eq!(judged("f:1", Some("f:1 f:1")), "++-?+ f");
    assert_eq!(judged("g f", Some("f g")), "+++?+");
}

/// ragas issue 2079.
#[test]
fn a_retry_or_an_extra_call_neither_adds_nor_spoils() {
    assert_eq!(judged("f:1!timeout f:1", Some("f:1")), "+++?+");
    assert_eq!(judged("look f:1 f:1", Some("f:1")), "+++?+");
    assert_eq!(judged("f:1 f:1", Some("f:1 g")), "++-?+ g");
}

/// tau2-bench issues 224 and 499.
#[test]
fn expected_calls_are_one_valid_path() {
    let skipping = |score| acting("t", score, "pay", Some("find pay"));
    let matrix = explain(vec![skipping(1.0)]).agents.unwrap().matrix.unwrap();
    assert_eq!((matrix.passed, matrix.failed, matrix.hidden), (1, 0, 1));
    assert_eq!(matrix.hidden_tasks.names, ["t"]);
    for others in [vec![skipping(1.0)], passes(3, "pay", "find pay")] {
        assert_eq!(row_among(skipping(0.0), others).first_wrong, None);
    }
    assert_eq!(judged("find:nobody!nobody", Some("find:nobody")), "+++?+");
}

#[test]
fn passes_of_other_tasks_show_what_matters() {
    let among = |calls, others| {
        marks(&row_among(
            acting("t", 0.0, calls, Some("check pay:1")),
            others,
        ))
    };
    let usual = || passes(5, "look check pay:1", "check pay:1");
    assert_eq!(among("pay:1 check", usual()), "++-?+ pay");
    assert_eq!(among("check pay:1 pay:2", usual()), "-++?+ pay");
    assert_eq!(among("look check", usual()), "++-?+ pay");
    assert_eq!(
        among("check pay:2", passes(3, "check pay:3", "check pay:1")),
        "+++?+"
    );
}

#[test]
fn without_expected_calls_what_all_passing_runs_share_is_the_path() {
    let others = || {
        ["find:a,1 note pay:9", "find:a,2 pay:9"]
            .map(|calls| acting("t", 1.0, calls, None))
            .to_vec()
    };
    let row = |calls| row_among(acting("t", 0.0, calls, None), others());
    assert_eq!(row("find:a,3 pay:9").judged_against, Reference::PassingRuns);
    assert_eq!(marks(&row("find:a,3 pay:9")), "+++?+");
    assert_eq!(marks(&row("find:b,1 pay:9")), "+-+?+ find");
    assert_eq!(marks(&row("find:a,1 note")), "++-?+ pay");
    assert_eq!(marks(&row("find:a,1 a b c d e pay:9")), "+++?-");
    let rows = component_rows(&collect([others(), vec![]])).unwrap();
    assert!(rows.len() == 2 && rows.iter().all(|row| row.first_wrong.is_none()));
}

#[test]
fn alone_a_failed_call_is_the_agents_fault_only_with_a_sign() {
    assert_eq!(judged("open:a.txt", None), "?+??+");
    assert_eq!(judged("open:a.txt!unavailable", None), "????+");
    assert_eq!(judged("open:a.txt!missing:a.txt", None), "?-??+ open");
    assert_eq!(judged("open:a!invalid open:b", None), "?-??+ open");
    let mut run = acting("t", 0.0, "opne!unknown", None);
    run.setup.tools.insert("open".into(), ToolSchema::default());
    assert_eq!(marks(&row_among(run, vec![])), "-+??+ opne");
}

#[test]
fn an_answer_must_have_its_facts_whole() {
    for (answer, is_fine) in [("1140", true), ("IT COMES", true), ("114", false)] {
        let mut run = acting("t", 0.0, "", None);
        run.expected.answers = vec![answer.to_owned()];
        assert_eq!(
            row_among(run, vec![]).fine[Component::Answer as usize],
            Some(is_fine)
        );
    }
}

#[test]
fn a_run_that_was_stopped_or_not_logged_is_not_blamed_for_what_it_lacks() {
    let mut run = acting("t", 0.0, "find", Some("find pay"));
    run.head.ending = Ending::Limit;
    assert_eq!(marks(&row_among(run.clone(), vec![])), "++??-");
    run.head.ending = Ending::Crashed;
    assert_eq!(marks(&row_among(run.clone(), vec![])), "++??+");
    (run.head.ending, run.steps) = (Ending::Finished, vec![]);
    assert_eq!(marks(&row_among(run, vec![])), "?????");
}

fn mixed() -> Vec<Run> {
    let kinds = [
        (1.0, "find it's:1", 8),
        (1.0, "find it's:2!no it's:1", 2),
        (0.0, "find it's:2", 5),
        (0.0, "find", 2),
        (0.0, "find it's:1!down", 1),
    ];
    let runs = kinds
        .iter()
        .flat_map(|&(score, calls, count)| vec![(score, calls); count]);
    let mut runs: Vec<_> = runs
        .enumerate()
        .map(|(task, (score, calls))| acting(task, score, calls, Some("find it's:1")))
        .collect();
    runs[0].head.score = None;
    (runs[1].head.score, runs[1].head.ending) = (None, Ending::Crashed);
    runs[2].head.fields.insert("suite".into(), "a".into());
    runs
}

#[test]
fn failures_divide_among_the_components() {
    let explanation = explain(mixed());
    assert_eq!(explanation.verdict, Verdict::NoBaseline);
    assert!(explanation.root_causes.is_empty());
    assert_eq!(
        explanation.summary,
        "No baseline: 9 of 17 runs failed. In 5 of them the first thing wrong is arguments, most \
         often at it's. That is an association, not a proven cause."
    );
    let matrix = explanation.agents.unwrap().matrix.unwrap();
    let firsts: Vec<_> = matrix
        .components
        .iter()
        .map(|share| share.first_in_failures)
        .collect();
    assert_eq!(
        (firsts, matrix.unexplained, matrix.hidden),
        (vec![5, 2, 0, 0, 0], 2, 2)
    );
    assert!(matrix.next_step.unwrap().contains("schema of it's"));
}

#[test]
fn without_scores_it_says_what_is_needed() {
    let mut runs = passes(3, "f", "f");
    runs.iter_mut().for_each(|run| run.head.score = None);
    let explanation = explain(runs);
    assert_eq!(
        explanation.summary,
        "No baseline, and none of the 3 runs has a score."
    );
    assert!(explanation.needed.unwrap().starts_with("A score"));
}

#[test]
fn the_order_of_the_runs_changes_nothing() {
    assert_eq!(
        explain(mixed()),
        explain(mixed().into_iter().rev().collect())
    );
}

fn tables(runs: &Runs) -> String {
    let rows = component_rows(runs)
        .expect("runs in memory")
        .into_iter()
        .enumerate();
    let components = rows.map(|(run, row)| {
        let [tool_choice, arguments, plan, answer, efficiency] = row.fine;
        json!({
            "run": run, "tool_choice": tool_choice, "arguments": arguments, "plan": plan,
            "answer": answer, "efficiency": efficiency, "first_wrong": row.first_wrong,
            "tool": row.tool, "judged_against": row.judged_against.name(),
        })
    });
    let types = json!([{
        "run": "BIGINT", "tool_choice": "BOOLEAN", "arguments": "BOOLEAN", "plan": "BOOLEAN",
        "answer": "BOOLEAN", "efficiency": "BOOLEAN", "first_wrong": "VARCHAR", "tool": "VARCHAR",
        "judged_against": "VARCHAR",
    }]);
    let steps = (0..runs.entries().len()).flat_map(|run| {
        let failed = move |step: Step| json!({"run": run, "failed": step.call().map(|it| it.failure != Failure::None)});
        runs.load(run).expect("runs in memory").steps.into_iter().map(failed)
    });
    table("components", &components.collect(), &types)
        + &table(
            "steps",
            &steps.collect(),
            &json!([{"run": "BIGINT", "failed": "BOOLEAN"}]),
        )
}

#[test]
fn every_query_returns_its_figures() {
    let runs = collect([vec![], mixed()]);
    let grouping = Grouping {
        cluster: None,
        by: vec!["suite".into()],
    };
    let findings = explain_run_set(&runs, &grouping).unwrap().agents.unwrap();
    assert_eq!(
        (findings.groups.len(), findings.evidence().count()),
        (1, 10)
    );
    assert_reproduced(&runs, &tables(&runs), findings.evidence());
}

#[test]
fn crashes_lead_when_they_are_most_of_the_failures() {
    let explanation = explain(marked("1110xxx"));
    assert!(
        explanation
            .summary
            .ends_with("4 of 7 runs failed. Of those, 3 crashed with no wrong step before.")
    );
}

#[test]
fn graded_scores_state_their_pass_mark() {
    let explanation = explain([1.0, 2.0, 5.0].map(|score| run(score, score)).into());
    assert!(
        explanation
            .summary
            .contains("2 of 3 runs failed, taking a score above 3 as a pass")
    );
}

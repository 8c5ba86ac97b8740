//! Markdown, JUnit and CSV.

use insta::assert_snapshot;
use tracewhy_explain::{TableRun, Tolerances, junit, markdown, run_table};
use tracewhy_model::run::{Ending, RunHead};
use tracewhy_model::{Component, ComponentRow, Reference, Side};

use crate::{agent_cases, cases};

#[test]
fn markdown_of_a_regression() {
    let result = agent_cases::regression();
    assert_snapshot!(markdown(&result, &result.gate(&Tolerances::default())));
}

#[test]
fn markdown_without_a_baseline() {
    assert_snapshot!(markdown(&agent_cases::alone(), &[]));
}

#[test]
fn markdown_of_an_incident() {
    assert_snapshot!(markdown(&cases::incident(), &[]));
}

#[test]
fn junit_of_an_incident() {
    let result = cases::contained();
    let mut checks = result.gate(&Tolerances::default());
    checks[1] = cases::incident()
        .gate(&Tolerances::default())
        .swap_remove(1);
    assert_snapshot!(junit(&result, &checks));
}

#[test]
fn table_of_runs() {
    let fields = [
        ("score", "high"),
        ("level", "-1"),
        ("note", "=1+1, \"twice\""),
    ];
    let mut passed = RunHead {
        task: "refund-7".into(),
        trial: "0".into(),
        source: "a.json".into(),
        score: Some(1.0),
        ..RunHead::default()
    };
    (passed.usage.input_tokens, passed.usage.cost) = (Some(1200), Some(0.021));
    let stopped = RunHead {
        ending: Ending::Limit,
        fields: fields
            .map(|(name, value)| (name.into(), value.into()))
            .into(),
        ..passed.clone()
    };
    let looped = ComponentRow {
        fine: [Some(true), Some(true), None, None, Some(false)],
        first_wrong: Some(Component::Efficiency),
        tool: Some("search".into()),
        judged_against: Reference::PassingRuns,
    };
    let run = |side, head, components| TableRun {
        side,
        head,
        calls: 3,
        components,
    };
    let unjudged = ComponentRow::default();
    assert_snapshot!(run_table([
        run(Side::Baseline, &passed, &unjudged),
        run(Side::Candidate, &stopped, &looped)
    ]));
}

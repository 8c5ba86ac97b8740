//! A quiet fault in a tool-calling run, with louder errors after it.

use serde_json::json;

use crate::log::{blame, check, faulty, log, sound};

#[test]
fn an_id_that_was_copied_wrongly() {
    let run = blame(&faulty(|calls| calls[0].1["card"] = json!("C-48231")), None);
    check(&run, 1, "the run had \"C-48213\"");
}

#[test]
fn a_misspelt_word() {
    let run =
        faulty(|calls| calls[1] = ("search", json!({"title": "Nothern Lights"}), "[]".into()));
    check(&blame(&run, None), 3, "\"Nothern\"");
}

#[test]
fn an_empty_result_and_not_the_id_that_is_then_made_up() {
    check(
        &blame(&faulty(|calls| calls[1].2 = "[]".into()), None),
        4,
        "nothing of use",
    );
}

#[test]
fn a_result_that_breaks_off() {
    check(
        &blame(&faulty(|calls| calls[0].2.truncate(24)), None),
        2,
        "breaks off",
    );
}

#[test]
fn the_result_that_gave_an_id_which_is_refused() {
    let run = blame(
        &faulty(|calls| calls[3].2 = "Error: K-31906 does not exist".into()),
        None,
    );
    check(&run, 4, "source of \"K-31906\"");
    assert_eq!(
        run.region[..2],
        [4, 7],
        "the look at the opening hours need not be redone"
    );
}

#[test]
fn an_error_that_the_run_recovers_from_is_not_the_root() {
    let run = faulty(|calls| {
        calls[1].2 = "null".into();
        calls.insert(
            0,
            (calls[0].0, calls[0].1.clone(), "Error: timed out".into()),
        );
    });
    check(&blame(&run, None), 6, "nothing of use");
}

#[test]
fn a_passing_run_shows_a_fault_that_leaves_no_mark() {
    let mut calls = sound();
    calls[2].2 = json!({"open": "9 to 12"}).to_string();
    let run = log(&calls, 0);
    assert!(!blame(&run, None).stands_out);
    check(&blame(&run, Some(&log(&sound(), 1))), 6, "9 to 17");
}

#[test]
fn a_call_that_the_task_does_not_expect() {
    let mut run = log(&sound(), 0);
    run["expected_calls"] =
        json!([{"name": "reserve", "arguments": {"copy": "K-1"}}, {"name": "notify"}]);
    check(
        &blame(&run, None),
        7,
        "other arguments than the task expects",
    );
}

#[test]
fn with_no_sign_of_an_error_no_step_stands_out() {
    let run = blame(&log(&sound(), 0), None);
    assert!(run.summary.starts_with("No step stands out") && run.candidates.len() > 1);
}

#[test]
fn the_graph_follows_values_results_and_retries() {
    let mut calls = sound();
    calls.insert(
        0,
        (calls[0].0, calls[0].1.clone(), "Error: timed out".into()),
    );
    let graph = blame(&log(&calls, 0), None).graph.unwrap();
    let kind = |from, to| {
        let edge = graph.edges.iter().find(|it| [it.from, it.to] == [from, to]);
        edge.map(|it| it.kind.as_str())
    };
    let kinds = [kind(1, 2), kind(2, 3), kind(6, 9), kind(4, 9), kind(2, 9)];
    assert_eq!(
        kinds,
        [
            Some("result"),
            Some("retry"),
            Some("value"),
            Some("value"),
            None
        ]
    );
}

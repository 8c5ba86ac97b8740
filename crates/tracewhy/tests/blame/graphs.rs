//! What is said of a graph file whose errors decide nothing.

use serde_json::json;

use crate::blame::log::{Folder, blame};

#[test]
fn a_narrow_lead_does_not_stand_out() {
    let run = blame(&json!({"nodes": {"a": 0.5, "b": 0.49}, "edges": []}), None);
    assert_eq!((run.step, run.stands_out), (Some(0), false));
}

#[test]
fn an_error_at_the_sink_is_not_denied() {
    let graph = json!({"nodes": {"a": 0, "b": 1}, "edges": [["a", "b"]], "sink": "b"});
    assert!(blame(&graph, None).summary.contains("leads to the sink"));
}

#[test]
fn flags_that_cannot_be_honoured_are_reported() {
    let folder = Folder::of(&json!({"nodes": {"a": 1, "b": 1}, "edges": [["a", "b"]]}));
    assert!(
        folder
            .run("blame run.json --budget 0.5")
            .err
            .contains("over the budget")
    );
    assert!(
        folder
            .run("blame run.json --task a")
            .err
            .contains("has no tasks")
    );
}

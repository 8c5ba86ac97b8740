//! Answers and true graphs, from a short notation.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

const ROWS: &str = "SELECT count(*) FROM abnormal_traces";

pub(crate) fn put(folder: &TempDir, path: &str, content: impl ToString) {
    let path = folder.path().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content.to_string()).unwrap();
}

pub(crate) fn pairs(text: &str, by: char) -> impl Iterator<Item = (&str, &str)> {
    text.split_whitespace()
        .map(move |it| it.split_once(by).unwrap())
}

/// An answer with causes written `service:kind`, and edges `from>to`.
pub(crate) fn answer(causes: &str, edges: &str) -> Value {
    let evidence = json!([{"kind": "trace", "sql": ROWS, "claim": "It is slow"}]);
    let cause =
        |(service, kind)| json!({"service": service, "fault_kind": kind, "evidence": evidence});
    let edge = |(from, to)| json!({"from": from, "to": to, "evidence": evidence});
    json!({
        "root_causes": Value::from_iter(pairs(causes, ':').map(cause)),
        "propagation": Value::from_iter(pairs(edges, '>').map(edge)),
    })
}

/// A graph of bare names, without a map to services.
pub(crate) fn graph(roots: &str, edges: &str, alarms: &str) -> Value {
    let node = |name| json!({"component": name, "state": ["HIGH_LATENCY"]});
    let ends = pairs(edges, '>').flat_map(|(from, to)| [from, to]);
    let edge = |(from, to)| json!({"source": from, "target": to});
    json!({
        "nodes": Value::from_iter(ends.map(node)),
        "edges": Value::from_iter(pairs(edges, '>').map(edge)),
        "root_causes": Value::from_iter(roots.split_whitespace().map(node)),
        "alarm_nodes": Value::from_iter(alarms.split_whitespace().map(node)),
    })
}

/// A case without telemetry, whose faults are written `service:type`.
pub(crate) fn put_truth(folder: &TempDir, case: &str, faults: &str, edges: &str, alarms: &str) {
    let entries = pairs(faults, ':').map(|(app, kind)| json!({"app": app, "chaos_type": kind}));
    let injection = json!({"engine_config": Value::from_iter(entries)});
    put(folder, &format!("{case}/injection.json"), injection);
    let roots = Vec::from_iter(pairs(faults, ':').map(|it| it.0)).join(" ");
    put(
        folder,
        &format!("{case}/causal_graph.json"),
        graph(&roots, edges, alarms),
    );
}

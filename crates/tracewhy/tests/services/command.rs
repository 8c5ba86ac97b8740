//! The command as users run it: its output, its files and its exit status.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::services::process::{Done, command, finish};
use crate::services::sim::{Case, Fault, Plan};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/incident");

fn run(case: &Case, line: &str) -> Done {
    finish(&mut command(
        case.folder.path(),
        &line.split(' ').collect::<Vec<_>>(),
    ))
}

#[test]
fn the_bundled_incident_needs_no_other_program() {
    let done = finish(
        command(Path::new(EXAMPLE), &["explain", "."])
            .env("PATH", "")
            .env_remove("TRACEWHY_DUCKDB"),
    );
    assert_eq!((done.status, done.err.as_str()), (0, ""));
    assert!(
        done.out
            .starts_with("Worse: requests are slower, starting in payment (network delay).")
    );
}

#[test]
fn json_is_one_document_with_the_fixed_keys() {
    let done = run(
        &Case::with(&[("bank", Fault::Network(80))]),
        "explain before.jsonl after.jsonl --json",
    );
    let document: Value = serde_json::from_str(&done.out).unwrap();
    for (pointer, expected) in [
        ("/schema", "tracewhy.explain/1"),
        ("/verdict", "worse"),
        ("/root_causes/0/component", "bank"),
        ("/root_causes/0/fault_kind", "network_delay"),
        ("/suspects/0/component", "bank"),
        ("/propagation/0/from", "bank"),
        ("/propagation/0/to", "pay"),
    ] {
        assert_eq!(document.pointer(pointer).unwrap(), expected);
    }
    for pointer in [
        "/root_causes/0/next_step",
        "/root_causes/0/evidence/0/claim",
        "/propagation/0/evidence/0/sql",
    ] {
        assert!(document.pointer(pointer).unwrap().is_string(), "{pointer}");
    }
    assert!(document["warnings"].is_array() && document["setup_changes"].is_array());
    assert_eq!(done.status, 0);
}

#[test]
fn the_gate_passes_only_on_a_full_and_harmless_answer() {
    const GATE: &str = "explain before.jsonl after.jsonl --gate";
    let healthy = Case::with(&[]);
    assert_eq!(run(&healthy, GATE).status, 0);
    assert_eq!(
        run(&Case::with(&[("ads", Fault::Errors(0.5))]), GATE).status,
        0
    );
    assert_eq!(run(&Case::with(&[("pay", Fault::Down)]), GATE).status, 1);
    let thin = Plan {
        traces: 5,
        ..Plan::baseline()
    };
    assert_eq!(
        run(&Case::of(&thin.run(), &Plan::candidate(&[]).run()), GATE).status,
        1
    );

    let text = fs::read_to_string(&healthy.inputs[1]).unwrap();
    fs::write(
        &healthy.inputs[1],
        text.replacen('\n', "\n{\"resourceSpans\": oops\n", 1),
    )
    .unwrap();
    let done = run(&healthy, GATE);
    assert!(
        done.out.starts_with("No change") && done.err.contains("after.jsonl"),
        "{}",
        done.err
    );
    assert_eq!(done.status, 1);
}

#[test]
fn bad_input_exits_2_and_names_the_file() {
    let case = Case::with(&[]);
    let whole = fs::read(Path::new(EXAMPLE).join("normal_traces.jsonl.gz")).unwrap();
    let metrics = fs::read(Path::new(EXAMPLE).join("normal_metrics.jsonl.gz")).unwrap();
    for (name, content) in [
        ("empty", &b""[..]),
        ("cut", &whole[..whole.len() / 2]),
        ("poem", b"so it goes\n"),
        ("metrics", &metrics),
    ] {
        fs::write(case.folder.path().join(name), content).unwrap();
    }
    for name in ["empty", "cut", "poem", "metrics", "absent"] {
        let done = run(&case, &format!("explain {name} after.jsonl --json --gate"));
        assert_eq!((done.status, done.out.as_str()), (2, ""), "{name}");
        assert!(
            done.err.starts_with(&format!("error: {name}")),
            "{}",
            done.err
        );
    }
    for line in [
        "explain",
        "explain - -",
        "explain a b c",
        "explain before.jsonl --at soon",
        "explain before.jsonl --memory 5",
        "explain before.jsonl after.jsonl --at 2023-11-14",
    ] {
        assert_eq!(run(&case, line).status, 2, "{line}");
    }
}

#[test]
fn a_side_can_come_from_standard_input() {
    let case = Case::with(&[("pay", Fault::Slow(60))]);
    let mut piped = command(case.folder.path(), &["explain", "before.jsonl", "-"]);
    let done = finish(piped.stdin(fs::File::open(&case.inputs[1]).unwrap()));
    assert_eq!(done.out, run(&case, "explain before.jsonl after.jsonl").out);
}

#[test]
fn a_page_is_written_and_never_over_an_input() {
    let case = Case::with(&[("pay", Fault::Slow(60))]);
    for _ in 0..2 {
        assert_eq!(run(&case, "explain . --html page.html").status, 0);
    }
    assert!(
        fs::read_to_string(case.folder.path().join("page.html"))
            .unwrap()
            .contains("<svg")
    );
    let before = fs::read(&case.inputs[0]).unwrap();
    for line in [
        "explain before.jsonl after.jsonl --html ./before.jsonl",
        "explain . --html before.jsonl",
        "explain . --html no/page.html",
    ] {
        assert_eq!(run(&case, line).status, 2, "{line}");
    }
    assert_eq!(fs::read(&case.inputs[0]).unwrap(), before);
}

#[test]
fn sql_prints_rows_and_tells_a_bad_query_from_a_missing_engine() {
    let query = |text: &str| command(Path::new(EXAMPLE), &["sql", ".", "--json", "-c", text]);
    let done = finish(&mut query(
        "SELECT count(DISTINCT trace_id) AS traces FROM abnormal_traces",
    ));
    let document: Value = serde_json::from_str(&done.out).unwrap();
    assert_eq!(
        (&document["schema"], &document["rows"][0]["traces"]),
        (&"tracewhy.sql/1".into(), &204.into())
    );
    assert_eq!(finish(&mut query("SELECT nothing FROM nowhere")).status, 2);
    let done = finish(
        query("SELECT 1")
            .env("PATH", "")
            .env_remove("TRACEWHY_DUCKDB"),
    );
    assert!(
        done.status == 3 && done.err.contains("duckdb-cli"),
        "{}",
        done.err
    );
}

#[test]
fn a_temporary_folder_that_cannot_be_used_exits_3() {
    let case = Case::with(&[]);
    let mut spilling = command(
        case.folder.path(),
        &[
            "explain",
            "before.jsonl",
            "after.jsonl",
            "--memory",
            "100KB",
        ],
    );
    let done = finish(spilling.env("TMPDIR", case.folder.path().join("absent")));
    assert!(
        done.status == 3 && done.err.contains("raise --memory"),
        "{}",
        done.err
    );
}

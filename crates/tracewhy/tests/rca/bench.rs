//! `rca bench`, on a pool of simulated cases.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rca::check::{json, periods, refused, run, write_case};
use crate::rca::investigate::{blaming, call, scripted};
use crate::rca::sim::Fault;

/// Two slow services, and a slow link.
fn pool() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let cases = [
        ("first", "pay", Fault::Slow(60), "JVMLatency"),
        ("second", "store", Fault::Slow(60), "JVMLatency"),
        ("third", "store", Fault::Network(60), "NetworkDelay"),
    ];
    for (seed, (name, service, planted, kind)) in (0..).zip(cases) {
        let case = folder.path().join("pool").join(name);
        write_case(
            &case,
            &periods(seed, &[(service, planted)]),
            &format!("{service}:{kind}"),
        );
    }
    folder
}

/// A script that notes each call, runs `first`, and blames pay.
fn script(folder: &TempDir, first: &str) {
    let answer = blaming(&["pay", "orders", "web"], "SELECT 1");
    let text = format!("echo >> calls\n{first}\necho '{answer}'\n");
    fs::write(folder.path().join("agent.sh"), text).unwrap();
}

fn calls(folder: &TempDir) -> usize {
    fs::read_to_string(folder.path().join("calls"))
        .unwrap()
        .lines()
        .count()
}

#[track_caller]
fn with_script(folder: &TempDir, flags: &str) -> Value {
    let done = run(
        folder,
        &format!("rca bench pool -o runs --json {flags} -- sh agent.sh {{case}}"),
    );
    assert_eq!(done.status, 0, "{}", done.err);
    serde_json::from_str(&done.out).unwrap()
}

fn means(board: &Value, metric: &str) -> Vec<(String, f64)> {
    let entrants = board["overall"]["entrants"].as_array().unwrap().iter();
    entrants
        .map(|it| {
            (
                it["method"].as_str().unwrap().into(),
                it["metrics"][metric]["mean"].as_f64().unwrap(),
            )
        })
        .collect()
}

#[test]
fn built_in_methods_are_ranked_and_graph_metrics_need_a_graph() {
    let folder = pool();
    assert_eq!(
        run(
            &folder,
            "rca label pool/first -o pool/first/causal_graph.json"
        )
        .status,
        0
    );
    fs::create_dir(folder.path().join("pool/broken")).unwrap();
    fs::write(folder.path().join("pool/broken/injection.json"), "{").unwrap();
    let board = json(&folder, "rca bench pool");
    assert_eq!(
        board,
        json(&folder, "rca bench pool --jobs 1 --method RANKING,explain")
    );
    assert_eq!(
        means(&board, "f1"),
        [("explain".into(), 1.0), ("ranking".into(), 1.0)]
    );
    assert_eq!(
        means(&board, "verified_path"),
        [("explain".into(), 1.0), ("ranking".into(), 0.0)]
    );
    let metrics = &board["overall"]["entrants"][0]["metrics"];
    assert_eq!(
        (&metrics["f1"]["cases"], &metrics["edge_f1"]["cases"]),
        (&json!(3), &json!(1))
    );
    let families = board["families"].as_array().unwrap().iter();
    assert_eq!(
        Value::from_iter(families.map(|it| json!([it["name"], it["cases"]]))),
        json!([["JVMChaos", 2], ["NetworkChaos", 1]])
    );
    assert!(
        board["warnings"][0]
            .as_str()
            .unwrap()
            .starts_with("broken is left out")
    );
    let text = run(&folder, "rca bench pool").out;
    assert!(
        text.starts_with(
            "The data cannot tell explain, with a mean f1 of 1.00 on 3 cases, from ranking."
        ),
        "{text}"
    );
}

#[test]
fn a_command_sees_neither_answer_nor_name_and_cannot_harm_the_case() {
    let folder = pool();
    script(
        &folder,
        r#"ls "$1" >> seen; cat "$1/env.json" - >> seen; rm "$1"/*"#,
    );
    let board = with_script(&folder, "--jobs 1");
    assert_eq!(means(&board, "f1"), [("command".into(), 1.0 / 3.0)]);
    let seen = fs::read_to_string(folder.path().join("seen")).unwrap();
    assert!(seen.contains("abnormal_traces.jsonl") && seen.contains("Find the root cause"));
    assert!(
        ["injection", "first", "pool"]
            .iter()
            .all(|it| !seen.contains(it)),
        "{seen}"
    );
    assert_eq!(
        fs::read_dir(folder.path().join("pool/first"))
            .unwrap()
            .count(),
        3
    );
}

#[test]
fn it_resumes_and_never_mixes_two_set_ups() {
    let folder = pool();
    script(&folder, "");
    let first = with_script(&folder, "--name mine");
    fs::remove_file(folder.path().join("runs/mine/second.json")).unwrap();
    let board = json(&folder, "rca bench pool -o runs --method ranking");
    assert!(
        board["warnings"][0]
            .as_str()
            .unwrap()
            .contains("mine is left out: it has run on 2 of the 3")
    );
    let board = with_script(&folder, "--name mine");
    assert_eq!(
        (calls(&folder), &board["overall"]["entrants"][1]),
        (4, &first["overall"]["entrants"][0])
    );
    assert_eq!(board["overall"]["contrasts"][0]["difference"], 2.0 / 3.0);

    write_case(
        &folder.path().join("pool/third"),
        &periods(9, &[("pay", Fault::Slow(60))]),
        "pay:JVMLatency",
    );
    assert_eq!(
        means(&with_script(&folder, "--name mine"), "f1"),
        [("mine".into(), 2.0 / 3.0)]
    );
    assert_eq!(calls(&folder), 5);
    script(&folder, "true");
    refused(
        &folder,
        "rca bench pool -o runs --name mine -- sh agent.sh {case}",
        "another model, command or setting",
    );
}

#[test]
fn a_command_that_fails_scores_zero_with_the_reason() {
    for (first, words) in [
        ("echo sorry >&2; exit 7", "sorry"),
        ("sleep 60", "stopped after"),
        ("echo no idea; exit 0", ""),
    ] {
        let folder = pool();
        script(&folder, first);
        let board = with_script(&folder, "--time-limit 1s --jobs 3");
        let entrant = &board["overall"]["entrants"][0];
        assert_eq!(
            (&entrant["unanswered"], &entrant["metrics"]["f1"]["mean"]),
            (&json!(3), &json!(0.0))
        );
        assert!(
            board["outcomes"][0]["problem"]
                .as_str()
                .unwrap()
                .contains(words),
            "{board}"
        );
    }
}

#[test]
fn the_agent_is_a_method_and_an_outage_loses_no_finished_run() {
    let folder = pool();
    let one = [
        call("think_tool", json!({"reflection": "pay"})),
        json!("pay"),
        blaming(&["pay"], "SELECT 1"),
    ];
    let line = "rca bench pool -o runs --method plain --name small --jobs 1 --json";
    let (done, _) = scripted(
        &folder,
        line,
        [&one[..], &[json!({"$status": 401})]].concat(),
    );
    assert!(done.status > 1 && folder.path().join("runs/small-plain/first.json").exists());
    let (done, requests) = scripted(&folder, line, [one.clone(), one].concat());
    let board: Value = serde_json::from_str(&done.out).unwrap();
    assert_eq!(
        (requests.len(), &board["overall"]["entrants"][0]["tokens"]),
        (6, &json!(990))
    );
    assert_eq!(means(&board, "f1"), [("small-plain".into(), 1.0 / 3.0)]);
}

#[test]
fn bad_usage_is_refused() {
    let folder = pool();
    for (flags, words) in [
        ("--method oracle", "no method `oracle`"),
        ("--method guarded", "needs an LLM"),
        ("--rank-by luck", "cannot rank"),
        ("--rank-by edge_f1", "no case has the metric"),
        ("-o pool/runs", "overlaps the benchmark"),
        ("-o runs --name ../up -- true", "cannot name"),
        ("-- true", "would be lost"),
        ("-o runs -- ./missing", "cannot be started"),
    ] {
        refused(&folder, &format!("rca bench pool {flags}"), words);
    }
}

//! `rca label` as users run it: its output, its files and its exit status.

use std::fs;

use serde_json::{Value, json};

use crate::rca::check::{WINDOW, json, periods, refused, run, with_case, write_case};
use crate::rca::sim::Fault;

const DELAY: [(&str, Fault); 1] = [("pay", Fault::Network(60))];

fn keys(object: &Value) -> Vec<&str> {
    object
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect()
}

#[test]
fn the_graph_is_in_the_benchmarks_format_and_every_claim_has_its_query() {
    let folder = with_case(&DELAY, "pay:NetworkDelay");
    let line = "rca label case -o case/causal_graph.json";
    let label = json(&folder, line);
    assert_eq!(
        (&label["schema"], &label["warnings"]),
        (&json!("tracewhy.label/1"), &json!([]))
    );
    let graph = fs::read(folder.path().join("case/causal_graph.json")).unwrap();
    let graph: Value = serde_json::from_slice(&graph).unwrap();
    assert_eq!(
        keys(&graph),
        [
            "nodes",
            "edges",
            "root_causes",
            "alarm_nodes",
            "component_to_service"
        ]
    );
    assert!(keys(&graph).iter().all(|key| keys(&label).contains(key)));
    let root = json!({"component": "service|pay", "state": ["high_avg_latency", "injection_affected"], "timestamp": WINDOW[0]});
    assert_eq!(graph["root_causes"], json!([root]));
    assert_eq!(
        graph["edges"][0],
        json!({"source": "service|pay", "target": "span|pay::GET /charge"})
    );

    // Neither an answer lying beside the case, nor spilling to disk, changes a byte.
    fs::write(folder.path().join("case/truth.json"), r#"{"edges": []}"#).unwrap();
    assert_eq!(json(&folder, &format!("{line} --memory 100KB")), label);

    let database =
        tracewhy::sql(&[folder.path().join("case")], &tracewhy::Options::default()).unwrap();
    for claim in [
        &label["faults"][0]["evidence"][0],
        &label["propagation"][1]["evidence"][1],
    ] {
        let rows = database.query(claim["sql"].as_str().unwrap()).unwrap().rows;
        let [stated, returned] =
            [&claim["rows"][1]["ms"], &rows[1]["ms"]].map(|it| it.as_f64().unwrap());
        assert!((stated / returned - 1.0).abs() < 0.01, "{claim}");
    }
}

#[test]
fn flags_and_manifests_give_the_label_that_the_file_gives() {
    let folder = with_case(&DELAY, "pay:NetworkDelay");
    let wanted = json(&folder, "rca label case");
    let manifest = "kind: NetworkChaos\nspec: {action: delay, duration: 1m, selector: {labelSelectors: {app: PAY}}}";
    fs::write(folder.path().join("chaos.yaml"), manifest).unwrap();
    let [start, end] = WINDOW;
    for flags in [
        format!("--injection chaos.yaml --start {start}"),
        format!("--service pay --fault 17 --start {start} --end {end}"),
        "--fault network_delay".to_owned(),
    ] {
        assert_eq!(json(&folder, &format!("rca label case {flags}")), wanted);
    }
    assert_eq!(
        json(&folder, "rca label case --service orders")["verdict"],
        "ineffective"
    );
}

#[test]
fn bad_input_says_what_was_found() {
    let folder = with_case(&DELAY, "pay:NetworkDelay");
    let [start, end] = WINDOW.map(|time| time + 8 * 3600);
    for (flags, words) in [
        ("--fault Flood", "`Flood` is not a known type of fault"),
        (
            "--service order",
            "not among the 9 services that have spans; the nearest are orders",
        ),
        (
            &format!("--start {start} --end {end}"),
            "which run from 2023-11-14T22:14:20Z to",
        ),
        (
            &format!("--start {start} --end {end}"),
            "8:00 hours earlier it would fit",
        ),
        (&format!("--start {start}"), "which is not after its start"),
        (
            "--service pay --service hub --service ads --fault 1 --fault 2",
            "--fault is given 2 times, for 3 faults",
        ),
        (
            "--peer bnak",
            "the peer `bnak` is not among the 9 services that have spans; the nearest are bank",
        ),
        ("--service hub --peer mysql", "the peer `mysql`"),
        ("--injection nowhere", "nowhere: cannot be opened"),
        ("--before 1m", "a case folder has its own baseline"),
        ("-o case/injection.json", "it is one of the inputs"),
    ] {
        refused(&folder, &format!("rca label case {flags}"), words);
    }
    json(&folder, "rca label case --peer pay-db");
    refused(&folder, "rca label nowhere", "nowhere: cannot be opened");
    fs::remove_file(folder.path().join("case/injection.json")).unwrap();
    refused(&folder, "rca label case", "there is no injection.json");
}

#[test]
fn the_page_draws_each_phase_and_text_from_a_trace_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let hostile = "<script>\u{1b}[2J";
    let periods = periods(0, &DELAY)
        .map(|period| period.map(|span| span.service = span.service.replace("orders", hostile)));
    write_case(&folder.path().join("case"), &periods, "pay:NetworkDelay");
    let done = run(&folder, "rca label case --html page.html");
    assert!(
        done.out.contains(r"pay → <script>\u{1b}[2J → web → users"),
        "{}",
        done.out
    );
    let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(!page.contains("<script") && !page.contains('\u{1b}'));
    let section = page.split_once("<section id=\"stages\"").unwrap().1;
    let section = section.split_once("</section>").unwrap().0;
    let stages: Vec<_> = section.split("-down-head\" viewBox").skip(1).collect();
    let gone = |stage: &&str| {
        stage
            .split("</svg>")
            .next()
            .unwrap()
            .matches("node gone")
            .count()
    };
    assert_eq!(Vec::from_iter(stages.iter().map(gone)), [0, 6, 6]);
}

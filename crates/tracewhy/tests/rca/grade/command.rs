//! `rca grade` as users run it: its inputs, its sets and its page.

use std::fs;

use serde_json::{Value, json};

use super::{PATH, asked, each, graded, look, messages, right, rows, thorough, with_fault};
use crate::rca::answers::{answer, put, put_truth};
use crate::rca::check::{json, refused, run, with_case};
use crate::rca::investigate::{blaming, call, scripted};
use crate::rca::sim::Fault;

#[test]
fn the_log_of_an_investigation_is_graded_with_its_cost() {
    let folder = with_case(&[("pay", Fault::Slow(60))], "pay:JVMLatency");
    let queries = thorough("pay");
    let mut replies = vec![call("list_tables_in_directory", json!({}))];
    replies.extend(
        queries[..5]
            .iter()
            .map(|it| call("query_parquet_files", json!({"query": it.0}))),
    );
    replies.extend([
        json!("It is pay."),
        blaming(&["pay", "orders", "web"], &queries[0].0),
    ]);
    let (done, _) = scripted(
        &folder,
        "rca investigate case --mode plain -o run.json",
        replies,
    );
    assert_eq!(done.status, 0, "{}", done.err);
    let unlabelled = json(&folder, "rca grade run.json --truth case");
    assert_eq!(unlabelled["transitions"], json!([]));
    assert!(unlabelled["warnings"].to_string().contains("no true graph"));
    json(&folder, "rca label case -o case/causal_graph.json");
    let grade = json(&folder, "rca grade run.json --truth case");
    assert_eq!(each(&grade["rounds"], "primary"), ["pay"; 5]);
    assert_eq!(
        each(&grade["failures"], "mode"),
        ["timing_unchecked"],
        "{grade:#}"
    );
    assert_eq!(
        (&grade["cost"]["tokens"], &grade["score"]["verified_path"]),
        (&json!(880.0), &json!(1.0))
    );
}

#[test]
fn the_runs_of_a_benchmark_are_graded_as_they_lie() {
    let folder = with_case(&[("pay", Fault::Slow(60))], "pay:JVMLatency");
    json(&folder, "rca label case -o case/causal_graph.json");
    fs::create_dir(folder.path().join("cases")).unwrap();
    fs::rename(folder.path().join("case"), folder.path().join("cases/one")).unwrap();
    let sql = look("orders", "").0;
    let replies = vec![
        call("query_parquet_files", json!({"query": sql})),
        json!("Done."),
        blaming(&["orders", "web"], &sql),
    ];
    let (done, _) = scripted(
        &folder,
        "rca bench cases -o runs --method explain,plain",
        replies,
    );
    assert_eq!(done.status, 0, "{}", done.err);
    let grades = json(&folder, "rca grade runs --truth cases");
    assert_eq!(each(&grades["setups"], "setup"), ["explain", "plain"]);
    let [explain, plain] = [0, 1].map(|it| &grades["runs"][it]);
    assert_eq!(
        (&explain["score"]["edge_f1"], &explain["failures"]),
        (&json!(1.0), &json!([]))
    );
    assert_eq!(each(&plain["rounds"], "primary"), ["orders"]);
}

#[test]
fn the_truth_may_be_a_line_of_an_index_and_an_index_grades_itself() {
    let folder = with_fault("JVMLatency");
    let line = |name: &str, blamed: &str| {
        put(
            &folder,
            &format!("runs/{name}.json"),
            messages(&thorough(blamed), &json!("Out of turns.")),
        );
        json!({
            "exp_id": name, "datapack": "slow", "chaos_type": "JVMLatency", "trajectory": format!("runs/{name}.json"),
            "gt_services": ["pay"], "gt_graph_roots": ["container|pay"], "gt_graph_alarms": ["loadgenerator"],
            "gt_graph_edges": [["container|pay", "pay"], ["pay", "web"], ["web", "loadgenerator"]],
            "predicted_roots": [blamed], "predicted_edges": [[blamed, "web"]],
        })
    };
    let (good, bad) = (line("good", "pay"), line("bad", "ship"));
    put(&folder, "line.json", &good);
    put(&folder, "index.jsonl", format!("{bad}\n{good}\n"));
    for truth in ["line.json", "index.jsonl"] {
        let grade = json(
            &folder,
            &format!("rca grade runs/good.json --truth {truth}"),
        );
        assert_eq!(
            (
                &grade["score"]["verified_path"],
                &grade["rounds"][0]["distance"]
            ),
            (&json!(1.0), &json!(0))
        );
    }
    let faithful = json(
        &folder,
        "rca grade runs/good.json --truth line.json --faithful",
    );
    assert_eq!(faithful["rounds"][0]["distance"], 1);
    assert_eq!(
        each(&json(&folder, "rca grade index.jsonl")["setups"], "setup"),
        ["bad", "good"]
    );
    fs::remove_file(folder.path().join("runs/bad.json")).unwrap();
    assert!(
        json(&folder, "rca grade index.jsonl")["warnings"]
            .to_string()
            .contains("bad.json")
    );
}

#[test]
fn set_ups_are_compared_on_the_same_cases_and_cost_against_quality() {
    let folder = tempfile::tempdir().unwrap();
    let log = |setup: &str, case: u32, tokens: u32, answer: Value| {
        let messages = if tokens > 0 {
            messages(&thorough("pay"), &answer)
        } else {
            json!([])
        };
        let log = json!({
            "schema": "tracewhy.investigation/1", "case": case.to_string(), "setup": setup, "answer": answer,
            "usage": {"input_tokens": tokens, "output_tokens": 0}, "messages": messages,
        });
        put(&folder, &format!("runs/{setup}/{case}.json"), log);
    };
    for case in 0..40 {
        put_truth(
            &folder,
            &format!("cases/{case}"),
            "pay:CPUStress",
            PATH,
            "web",
        );
        log("careful", case, 500, right());
        log("command", case, 0, right());
        match case % 2 {
            0 => log("erratic", case, 100, right()),
            _ => log("erratic", case, 300, answer("web:cpu_stress", "")),
        }
    }
    put(
        &folder,
        "runs/erratic/torn.json",
        "[{\"role\": \"assistant\", \"cont",
    );
    let grades = json(&folder, "rca grade runs --truth cases --html page.html");
    assert!(grades["warnings"].to_string().contains("torn.json"));
    let [careful, command, erratic] = [0, 1, 2].map(|it| &grades["setups"][it]);
    assert_eq!(
        (&grades["cost_unit"], &careful["cost"]["tokens"]),
        (&json!("tokens"), &json!(500.0))
    );
    // A log without messages or tokens does not say that the run was free.
    assert!(command["cost"]["tokens"].is_null() && careful["cost_and_quality"].is_null());
    assert_eq!(command["failures"][7]["judged"], 0);
    assert_eq!(
        erratic["failures"][7],
        json!({"mode": "loudest_victim_blamed", "fired": 20, "judged": 40})
    );
    let halves = &erratic["cost_and_quality"];
    assert_eq!(
        (&halves["cost"], &halves["quality"]),
        (&json!([100.0, 300.0]), &json!([1.0, 0.0]))
    );
    let compared = |other: &str| {
        let mut all = grades["comparisons"].as_array().unwrap().iter();
        let it = all
            .find(|it| it["setups"] == json!(["careful", other]) && it["measure"] == "edge_f1")
            .unwrap();
        json!([it["cases"], it["difference"], it["established"]])
    };
    assert_eq!(
        (compared("erratic"), compared("command")),
        (json!([40, -0.5, true]), json!([40, 0.0, false]))
    );
    let shown = run(&folder, "rca grade runs --truth cases").out;
    assert!(
        shown.contains("erratic is -0.50 against careful"),
        "{shown}"
    );
    let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert_eq!(page.matches("<circle class=\"tone-").count(), 80);
}

#[test]
fn text_from_a_run_stays_text() {
    let folder = with_fault("JVMLatency");
    let name = "<script>\u{1b}[2J";
    let queries = [
        look(name, name),
        asked("SELECT '</code><script>'", rows("pay")),
    ];
    graded(
        &folder,
        messages(&queries, &answer(&format!("{name}:cpu_stress"), "")),
    );
    let done = run(&folder, "rca grade run.json --truth case --html page.html");
    let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(done.out.contains("<script>") && !done.out.contains('\u{1b}'));
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
}

#[test]
fn what_is_no_run_or_has_no_truth_is_refused() {
    let folder = with_fault("JVMLatency");
    let log = messages(&thorough("pay"), &right()).to_string();
    put(&folder, "run.json", &log);
    put(&folder, "torn.json", &log[..log.len() / 2]);
    put(&folder, "answer.json", right());
    put(&folder, "empty.json", "");
    refused(&folder, "rca grade run.json", "--truth");
    refused(
        &folder,
        "rca grade run.json --truth run.json",
        "not a true graph",
    );
    refused(&folder, "rca grade absent.json --truth case", "absent.json");
    refused(
        &folder,
        "rca grade torn.json --truth case",
        "JSON is broken",
    );
    refused(
        &folder,
        "rca grade empty.json --truth case",
        "empty.json: the file is empty",
    );
    refused(
        &folder,
        "rca grade answer.json --truth case",
        "only `rca score` applies",
    );
    refused(
        &folder,
        "rca grade run.json --truth case --html run.json",
        "one of the inputs",
    );
}

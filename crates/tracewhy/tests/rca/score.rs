//! `rca score`. Each expected value is worked out from the measure's definition.

use std::fs;

use rand::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rca::answers::{answer, graph, pairs, put, put_truth};
use crate::rca::check::{json, refused, run, with_case};
use crate::rca::process::{command, finish};
use crate::rca::sim::Fault;

fn with_truth(faults: &str, edges: &str, alarms: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    put_truth(&folder, "case", faults, edges, alarms);
    folder
}

fn scored(folder: &TempDir, answer: impl ToString) -> Value {
    put(folder, "answer.json", answer);
    json(folder, "rca score answer.json case --no-sql")
}

/// Checks measures written `key=value`, where a value is a fraction or `null`. The last one counts.
#[track_caller]
fn check(score: &Value, wanted: &str) {
    for (key, text) in std::collections::BTreeMap::from_iter(pairs(wanted, '=')) {
        let (above, below) = text.split_once('/').unwrap_or((text, "1"));
        let is_right = match above.parse::<f64>() {
            Ok(above) => score[key]
                .as_f64()
                .is_some_and(|it| (it - above / below.parse::<f64>().unwrap()).abs() < 1e-12),
            Err(_) => score.get(key) == Some(&Value::Null),
        };
        assert!(is_right, "{key} should be {text}: {score:#}");
    }
}

const OUTCOME: &str = "exact_match=1 precision=1 recall=1 f1=1 any_service=1 all_services=1 \
                       service_f1=1 kind_accuracy=1";
const PROCESS: &str = "node_f1=1 edge_f1=1 path_reachability=1 path_reachability_undirected=1 \
                       path_reachability_hit=1 path_reachability_hit_undirected=1 verified_path=1 \
                       ungrounded=0";
const NO_PATH: &str = "path_reachability=0 path_reachability_hit=0 verified_path=0 ungrounded=1";

#[test]
fn the_benchmarks_worked_example() {
    let folder = with_truth(
        "cart:CPUStress",
        "cart>checkout checkout>frontend",
        "frontend",
    );
    let given = answer(
        "cart:mem_stress payment:cpu_stress",
        "checkout>cart frontend>checkout",
    );
    check(
        &scored(&folder, given),
        "f1=0 exact_match=0 any_service=1 edge_f1=0 node_f1=6/7 path_reachability=0 \
         path_reachability_undirected=1 path_reachability_hit=0 \
         path_reachability_hit_undirected=0 verified_path=0 ungrounded=1",
    );
}

#[test]
fn each_change_to_a_correct_answer_moves_its_own_measures_and_no_other() {
    let folder = with_case(&[("pay", Fault::Slow(60))], "pay:JVMLatency");
    json(&folder, "rca label case -o case/causal_graph.json");
    let (cause, path) = ("pay:jvm_method_latency", "pay>orders orders>web");
    let citing = |sql: &str| {
        let mut given = answer(cause, path);
        given["propagation"][0]["evidence"][0]["sql"] = sql.into();
        given
    };
    let cut_off =
        format!("{NO_PATH} path_reachability_undirected=0 path_reachability_hit_undirected=0");
    let no_hit = "exact_match=0 precision=0 recall=0 f1=0 kind_accuracy=0 path_reachability_hit=0 \
                  path_reachability_hit_undirected=0";
    let one_extra = "exact_match=0 precision=1/2 f1=2/3 service_f1=2/3";
    let changes = [
        ("none", answer(cause, path), String::new()),
        (
            "first hop skipped",
            answer(cause, "orders>web"),
            format!("edge_f1=2/3 {cut_off}"),
        ),
        (
            "last hop skipped",
            answer(cause, "pay>orders"),
            format!("edge_f1=2/3 node_f1=4/5 {cut_off}"),
        ),
        (
            "reversed",
            answer(cause, "orders>pay orders>web"),
            format!("edge_f1=1/2 {NO_PATH}"),
        ),
        (
            "shortcut",
            answer(cause, "pay>web"),
            "edge_f1=0 node_f1=4/5 verified_path=0 ungrounded=1".into(),
        ),
        (
            "shortcut added",
            answer(cause, "pay>web pay>orders orders>web"),
            "edge_f1=4/5".into(),
        ),
        ("wrong kind", answer("pay:cpu_stress", path), no_hit.into()),
        (
            "extra cause",
            answer(&format!("ship:cpu_stress {cause}"), path),
            format!("{one_extra} node_f1=6/7"),
        ),
        (
            "cause twice",
            answer(&format!("{cause} {cause}"), path),
            one_extra.into(),
        ),
        (
            "broken query",
            citing("SELECT nothing FROM abnormal_traces"),
            "sql_exec=2/3".into(),
        ),
        (
            "empty query",
            citing("FROM abnormal_traces WHERE false"),
            "sql_exec=2/3".into(),
        ),
        (
            "writing query",
            citing("COPY (SELECT 1) TO 'out.csv'"),
            "sql_exec=2/3".into(),
        ),
        (
            "query of a file",
            citing("FROM read_parquet('abnormal_traces.parquet')"),
            String::new(),
        ),
    ];
    for (name, given, _) in &changes {
        put(&folder, &format!("answers/{name}/case.json"), given);
    }
    let scores = json(&folder, "rca score answers case");
    let of = |name: &str| {
        let mut setups = scores["setups"].as_array().unwrap().iter();
        &setups.find(|it| it["setup"] == name).unwrap()["cases"][0]
    };
    for (name, _, moved) in &changes {
        check(of(name), &format!("{OUTCOME} {PROCESS} sql_exec=1 {moved}"));
    }
    assert_eq!(of("reversed")["edges"][0]["verdict"], "reversed");
    assert_eq!(of("shortcut")["edges"][0]["verdict"], "shortcut");
    assert_eq!(of("broken query")["queries"][1]["status"], "sql_error");
    assert_eq!(of("empty query")["queries"][1]["status"], "empty");
    assert!(!folder.path().join("out.csv").exists());
    let shown = run(&folder, "rca score answers/shortcut/case.json case").out;
    assert!(
        shown.contains("ungrounded") && shown.contains("pay → web"),
        "{shown}"
    );
}

#[test]
fn what_explain_prints_is_an_answer_also_on_standard_input() {
    let folder = with_case(&[("pay", Fault::Network(60))], "pay:NetworkDelay");
    put(&folder, "explained.json", json(&folder, "explain case"));
    let unlabelled = json(&folder, "rca score explained.json case");
    check(
        &unlabelled,
        &format!("{OUTCOME} sql_exec=1 edge_f1=null verified_path=null"),
    );
    json(&folder, "rca label case -o case/causal_graph.json");
    let input = fs::File::open(folder.path().join("explained.json")).unwrap();
    let done =
        finish(command(folder.path(), &["rca", "score", "-", "case", "--json"]).stdin(input));
    check(
        &serde_json::from_str(&done.out).unwrap(),
        &format!("{OUTCOME} {PROCESS} sql_exec=1"),
    );
}

#[test]
fn an_answer_is_read_in_both_shapes_and_as_models_write_it() {
    let folder = with_truth("pay-api:CPUStress", "pay-api>orders orders>web", "web");
    let right = answer(
        "Pay_API:cpu_stress",
        "payapi>orders orders>web web>load-generator web>web",
    );
    let draft = answer("web:cpu_stress", "");
    for text in [
        format!("\u{feff}{right:#}\r\n"),
        format!("A draft {{of sorts}}: {draft}\nAnd now:\n```json\n{right:#}\n```\nDone."),
        json!({"answer": right.to_string()}).to_string(),
        json!([{"role": "user", "content": draft.to_string()}, {"role": "assistant", "content": right.to_string()}]).to_string(),
    ] {
        check(&scored(&folder, text), &format!("{OUTCOME} {PROCESS} sql_exec=null"));
    }
    let older = graph(
        "service|pay-api",
        "span|pay-api::charge>orders orders>web",
        "",
    );
    check(
        &scored(&folder, older),
        "any_service=1 f1=0 node_f1=1 edge_f1=1 verified_path=1 path_reachability_hit=0",
    );
}

#[test]
fn claims_are_paired_one_to_one_with_hits_first() {
    let folder = with_truth("pay:CPUStress ship:PodKill", "pay>web ship>web", "web");
    let given = answer(
        "pay:mem_stress pay:container_cpu_saturated ship:pod_unavailable",
        "",
    );
    let score = scored(&folder, given);
    check(
        &score,
        "precision=2/3 recall=1 f1=4/5 exact_match=0 kind_accuracy=1",
    );
    assert_eq!(score["claims"][0]["verdict"], "miss");
    check(
        &scored(&folder, answer("pay:unknown", "pay>web")),
        "any_service=1 all_services=0 service_f1=2/3 f1=0",
    );
    check(
        &scored(&folder, answer("", "")),
        "precision=0 any_service=0 kind_accuracy=null ungrounded=0",
    );
}

#[test]
fn only_a_fault_on_the_network_is_right_at_either_end() {
    let folder = tempfile::tempdir().unwrap();
    for (kind, hit) in [("NetworkDelay", 1), ("HTTPRequestDelay", 0)] {
        let line = json!({"chaos_type": kind, "gt_services": ["pay", "orders"], "gt_graph_roots": ["pay"], "gt_graph_edges": []});
        put(&folder, "case", line);
        check(
            &scored(&folder, answer(&format!("orders:{kind}"), "")),
            &format!("f1={hit} edge_f1=1 path_reachability=null"),
        );
    }
}

#[test]
fn a_fault_at_the_alarm_needs_no_edge() {
    let folder = with_truth("web:CPUStress", "web>web", "web");
    check(
        &scored(&folder, answer("web:cpu_stress", "")),
        &format!("{OUTCOME} {PROCESS}"),
    );
    check(&scored(&folder, answer("", "")), "verified_path=0");
}

#[test]
fn an_older_graph_is_repaired_unless_the_faithful_reading_is_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let edges = "container|pay>pod|pay-5d9f-x2 pod|pay-5d9f-x2>pay pay>web web>loadgenerator";
    put(
        &folder,
        "case",
        graph("container|pay", edges, "loadgenerator"),
    );
    let repaired = scored(&folder, answer("pay:cpu_stress", "pay>web"));
    check(
        &repaired,
        "any_service=1 f1=null node_f1=1 edge_f1=1 verified_path=1",
    );
    assert!(repaired["warnings"].to_string().contains("was repaired"));
    // The container and the pod stay as services, and no answer can reach the alarm.
    let faithful = json(&folder, "rca score answer.json case --faithful");
    check(
        &faithful,
        "any_service=0 node_f1=2/3 edge_f1=1/2 path_reachability=0",
    );
    assert!(!faithful["warnings"].to_string().contains("was repaired"));
}

#[test]
fn an_answer_that_does_not_parse_scores_zero_with_its_reason_and_the_set_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let right = answer("pay:cpu_stress", "pay>web").to_string();
    let without_evidence =
        json!({"root_causes": [{"service": "pay", "fault_kind": "cpu_stress", "evidence": []}]});
    let answers = [
        (String::new(), "is empty"),
        ("It was pay.".into(), "no JSON object"),
        (right[..right.len() - 9].into(), "JSON is broken"),
        (
            right.replace("cpu_stress", "gremlins"),
            "`gremlins` is not a known",
        ),
        (without_evidence.to_string(), "has no `evidence`"),
        (
            right.replace("\"to\"", "\"towards\""),
            "lacks `from` or `to`",
        ),
        (
            format!("{{\"root_causes\": {}", "[".repeat(100_000)),
            "JSON is broken",
        ),
        ("{}".to_owned(), "root_causes"),
    ];
    for case in 0..10 {
        put_truth(
            &folder,
            &format!("cases/{case}"),
            "pay:CPUStress",
            "pay>web",
            "web",
        );
    }
    for (case, (text, _)) in answers.iter().enumerate() {
        put(&folder, &format!("answers/{case}.json"), text);
    }
    put(&folder, "answers/8.json", &right);
    put(&folder, "answers/notes.md", "Nothing");
    let scores = json(&folder, "rca score answers cases --no-sql");
    check(&scores, "exact_match=1/10 edge_f1=1/10 verified_path=1/10");
    let cases = &scores["setups"][0]["cases"];
    let reasons = answers.iter().map(|it| it.1).enumerate();
    for (case, reason) in reasons.chain([(9, "no answer for this case")]) {
        assert!(
            cases[case]["problem"].to_string().contains(reason),
            "{}",
            cases[case]
        );
        check(
            &cases[case],
            "f1=0 any_service=0 node_f1=0 edge_f1=0 path_reachability=0",
        );
    }
    assert!(scores["warnings"].to_string().contains("notes.md"));
    let lines = [3, 4].map(|case| format!("{{\"case\": \"{case}\", \"answer\": {right}}}"));
    put(&folder, "answers.jsonl", lines.join("\n{broken\n\n"));
    let scores = json(&folder, "rca score answers.jsonl cases --no-sql");
    check(&scores, "exact_match=2/10");
    assert!(
        scores["warnings"]
            .to_string()
            .contains("line 2 is not JSON")
    );
    for copies in [1, 2] {
        put(
            &folder,
            "answers.jsonl",
            vec![&*lines[0]; copies].join("\n"),
        );
        let scores = json(&folder, "rca score answers.jsonl cases --no-sql");
        check(&scores, "exact_match=1/10");
        let warnings = scores["warnings"].to_string();
        assert_eq!(warnings.contains("1 further answer"), copies == 2);
    }
}

#[test]
fn a_truth_that_cannot_be_read_is_an_error_and_not_a_zero() {
    let folder = with_truth("pay:CPUStress", "pay>web", "web");
    put(&folder, "answer.json", answer("pay:cpu_stress", ""));
    refused(&folder, "rca score absent.json case", "absent.json");
    refused(
        &folder,
        "rca score answer.json answer.json",
        "not a true graph",
    );
    put(&folder, "other/notes.txt", "");
    refused(&folder, "rca score answer.json other", "no injection.json");
    put(&folder, "other/causal_graph.json", graph("", "", ""));
    refused(&folder, "rca score answer.json other", "no root cause");
    put(&folder, "case/causal_graph.json", "{\"edges\": [");
    refused(&folder, "rca score answer.json case", "not JSON");
}

/// The paths are checked against Warshall's closure of a matrix.
#[test]
fn on_random_graphs_the_measures_match_plain_counting() {
    const SERVICES: usize = 5;
    type Matrix = [[bool; SERVICES]; SERVICES];
    let cells = || (0..SERVICES).flat_map(|a| (0..SERVICES).map(move |b| (a, b)));
    let written = |matrix: &Matrix| -> String {
        cells()
            .filter(|&(a, b)| matrix[a][b])
            .map(|(a, b)| format!("s{a}>s{b} "))
            .collect()
    };
    let reaches = |has: &dyn Fn(usize, usize) -> bool| {
        let mut closure: Matrix = std::array::from_fn(|a| std::array::from_fn(|b| has(a, b)));
        for (via, (a, b)) in (0..SERVICES).flat_map(|via| cells().map(move |it| (via, it))) {
            closure[a][b] |= closure[a][via] && closure[via][b];
        }
        u8::from(closure[0][SERVICES - 1])
    };
    let (mut random, folder) = (StdRng::seed_from_u64(7), tempfile::tempdir().unwrap());
    let mut wanted = Vec::new();
    for case in 100..400 {
        let [mut real, mut claimed] = [Matrix::default(); 2];
        for (a, b) in cells().filter(|(a, b)| a != b) {
            real[a][b] = (a, b) == (0, 1) || random.random_bool(0.3);
            claimed[a][b] = random.random_bool(if real[a][b] { 0.6 } else { 0.1 });
        }
        put_truth(
            &folder,
            &format!("cases/{case}"),
            "s0:CPUStress",
            &written(&real),
            "s4",
        );
        put(
            &folder,
            &format!("answers/{case}.json"),
            answer("s0:cpu_stress", &written(&claimed)),
        );
        let count =
            |has: &dyn Fn(usize, usize) -> bool| cells().filter(|&(a, b)| has(a, b)).count();
        wanted.push(format!(
            "edge_f1={}/{} path_reachability={} path_reachability_undirected={} verified_path={}",
            2 * count(&|a, b| real[a][b] && claimed[a][b]),
            count(&|a, b| real[a][b]) + count(&|a, b| claimed[a][b]),
            reaches(&|a, b| claimed[a][b]),
            reaches(&|a, b| claimed[a][b] || claimed[b][a]),
            reaches(&|a, b| claimed[a][b] && real[a][b]),
        ));
    }
    let scores = json(&folder, "rca score answers cases --no-sql");
    for (case, wanted) in wanted.iter().enumerate() {
        check(&scores["setups"][0]["cases"][case], wanted);
    }
}

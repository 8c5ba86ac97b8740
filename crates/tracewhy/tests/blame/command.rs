//! The command as users run it.

use std::fs;

use serde_json::{Value, json};

use crate::blame::log::{Folder, faulty, log, sound};

fn empty_search() -> Value {
    faulty(|calls| calls[1].2 = "[]".into())
}

fn document(folder: &Folder, line: &str) -> Value {
    let done = folder.run(line);
    assert_eq!(done.status, 0, "{}", done.err);
    serde_json::from_str(&done.out).unwrap()
}

#[test]
fn json_has_the_fixed_keys() {
    let document = document(&Folder::of(&empty_search()), "blame run.json --json");
    let run = &document["runs"][0];
    assert_eq!(
        (&document["schema"], &document["warnings"]),
        (&json!("tracewhy.blame/1"), &json!([]))
    );
    assert_eq!(
        [&run["id"], &run["step"], &run["agent"]],
        [&json!("hold"), &json!(4), &json!("agent")]
    );
    let first = &run["candidates"][0];
    assert!(first["step"] == 4 && first["score"].is_f64() && first["reason"].is_string());
    assert_eq!(run["region"][0], 4);
}

#[test]
fn a_run_that_passed_or_has_one_step_gets_a_plain_statement() {
    let one_step = json!({"score": 0, "messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "No"}]});
    for (log, words) in [
        (log(&sound(), 1), "The run passed"),
        (one_step, "took one step"),
    ] {
        let folder = Folder::of(&log);
        let done = folder.run("blame run.json");
        assert!(
            done.status == 0 && done.out.contains(words) && done.out.lines().count() == 1,
            "{}",
            done.out
        );
        assert!(document(&folder, "blame run.json --json")["runs"][0]["step"].is_null());
    }
}

#[test]
fn many_runs_are_grouped_by_cause() {
    let line = |task: usize| {
        let mut run = match task {
            0..4 => empty_search(),
            4 | 5 => faulty(|calls| calls[0].2.truncate(24)),
            _ => log(&sound(), 1),
        };
        run["task_id"] = task.into();
        format!("{run}\n")
    };
    let folder = Folder::of(&json!(null));
    folder.write("runs.jsonl", (0..7).map(line).collect::<String>());
    assert_eq!(
        document(&folder, "blame runs.jsonl --json")["groups"],
        json!([
            {"cause": "empty_result", "component": "search", "runs": [0, 1, 2, 3]},
            {"cause": "malformed_result", "component": "get_member", "runs": [4, 5]},
        ])
    );
    assert!(
        folder
            .run("blame runs.jsonl")
            .out
            .contains("empty result      search      4 runs")
    );
    assert!(
        folder
            .run("blame runs.jsonl --task 4")
            .out
            .starts_with("Step 2 ")
    );
    assert_eq!(folder.run("blame runs.jsonl --task 9").status, 2);
}

#[test]
fn text_from_a_trace_stays_text() {
    let folder = Folder::of(&faulty(|calls| {
        calls[1].2 = "Error: <script>\u{1b}[2J\u{202e}".into()
    }));
    for line in [
        "blame run.json --html page.html",
        "blame run.json --print-prompt",
    ] {
        let out = folder.run(line).out;
        assert!(
            out.contains("<script>") && !out.contains(['\u{1b}', '\u{202e}']),
            "{out}"
        );
    }
    let page = fs::read_to_string(folder.0.path().join("page.html")).unwrap();
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
    assert!(page.contains("node cause") && page.contains("node region"));
}

fn chain(errors: [Value; 4], last: &str) -> Value {
    let nodes = ["a", "b", "c", "d"]
        .into_iter()
        .zip(errors)
        .map(|(id, error)| json!({"id": id, "error": error}));
    json!({"nodes": nodes.collect::<Vec<_>>(), "edges": [["a", "b"], ["b", "c"], ["c", last]]})
}

#[test]
fn in_a_graph_file_the_amplifier_is_blamed_and_not_the_loudest_node() {
    let folder = Folder::of(&chain([0.0, 0.3, 0.6, 0.9].map(Value::from), "d"));
    for method in ["horizon", "wm-sar"] {
        let run = &document(
            &folder,
            &format!("blame run.json --json --budget 2 --method {method}"),
        )["runs"][0];
        assert_eq!(
            [&run["step"], &run["agent"], &run["region"]],
            [&json!(1), &json!("b"), &json!([1, 2])]
        );
    }
}

#[test]
fn a_bad_graph_is_refused_with_its_place() {
    let sound = || [0.0, 0.3, 0.6, 0.9].map(Value::from);
    let mut infinite = sound();
    infinite[2] = "NaN".into();
    for (graph, place) in [
        (chain(sound(), "nowhere"), "nowhere"),
        (chain(infinite, "d"), "`c`"),
    ] {
        let done = Folder::of(&graph).run("blame run.json");
        assert!(done.status == 2 && done.err.contains(place), "{}", done.err);
    }
}

#[test]
fn a_runs_graph_can_be_given_back_as_a_graph_file() {
    let folder = Folder::of(&empty_search());
    folder.write(
        "graph.json",
        &document(&folder, "blame run.json --json --graph")["runs"][0]["graph"],
    );
    assert_eq!(
        document(&folder, "blame graph.json --json")["runs"][0]["step"],
        4
    );
}

#[test]
fn one_command_compares_wm_sar_with_its_baselines() {
    let document = document(
        &Folder::of(&json!(null)),
        "blame --compare --graphs 5 --json",
    );
    for comparison in document["comparisons"].as_array().unwrap() {
        let methods = comparison["methods"].as_array().unwrap();
        assert!(methods.len() > 10 && methods[0]["root_held"] == 5);
    }
}

//! Every kind of input gives the same table.

use std::fs;

use serde_json::{Value, json};

use crate::causal::{EXAMPLES, json, near, run};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/causal/stored");

/// The rows of the stored workbook and Parquet file: whether the cache is on, the wait, and whether the run passed.
fn rows() -> impl Iterator<Item = (bool, f64, bool)> {
    (0..40).map(|it| {
        (
            it % 2 == 0,
            f64::from(it * 7 % 11) + 0.5,
            it % 3 == 0 || it % 4 == 0,
        )
    })
}

#[test]
fn every_format_and_spelling_gives_one_answer() {
    let folder = tempfile::tempdir().unwrap();
    let text = |header: &str, line: fn((bool, f64, bool)) -> String| {
        Vec::from_iter([header.to_owned()].into_iter().chain(rows().map(line))).join("\r\n")
    };
    let files = [
        (
            "plain.csv",
            text("cache,wait,passed", |(cache, wait, passed)| {
                format!("{},{wait},{}", u8::from(cache), u8::from(passed))
            }),
        ),
        (
            "report.csv",
            text("cache,wait,passed", |(cache, wait, passed)| {
                let outcome = if passed { "resolved" } else { "unresolved" };
                format!("{},{wait},{outcome}", u8::from(cache))
            }),
        ),
        (
            "words.tsv",
            text("Cache\tWait\tPassed", |(cache, wait, passed)| {
                format!(
                    "{}\t{wait}\t{}",
                    if cache { "Yes" } else { "no" },
                    if passed { "PASS" } else { "fail" }
                )
            }),
        ),
        (
            "saved.csv",
            text(
                "\u{feff}Runs of May;;\r\n;;\r\ncache;wait;passed",
                |(cache, wait, passed)| format!("{cache};{wait};{passed}").replace('.', ","),
            ),
        ),
        (
            "lines.jsonl",
            text("", |(cache, wait, passed)| {
                json!({"cache": cache, "wait": wait, "passed": passed}).to_string()
            }),
        ),
    ];
    files
        .iter()
        .for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let estimate = |name: &str| {
        let effect = json(
            &folder,
            "effect --treatment cache --outcome passed --adjust wait",
            &[name],
        );
        [&effect["estimate"], &effect["se"], &effect["n"]].map(Value::clone)
    };
    let stored = ["xlsx", "parquet"].map(|it| format!("{FIXTURES}/runs.{it}"));
    for name in files
        .iter()
        .map(|it| it.0)
        .chain(stored.iter().map(String::as_str))
    {
        assert_eq!(estimate(name), estimate("plain.csv"), "{name}");
    }
    let done = run(
        &folder,
        "effect plain.csv --treatment cahce --outcome passed",
        &[],
    );
    assert_eq!(
        (done.status, &*done.err),
        (
            2,
            "error: plain.csv: there is no column `cahce`\nhint: did you mean `cache`?\n"
        )
    );
}

#[test]
fn an_experiments_trials_are_a_table_with_dotted_names() {
    let folder = tempfile::tempdir().unwrap();
    let trial = |at: usize| {
        let (task, is_json) = (at / 4, at.is_multiple_of(2));
        let call = json!({"id": "1", "type": "function", "function": {"name": if is_json { "parse" } else { "guess" }, "arguments": "{}"}});
        let messages = json!([{"role": "user", "content": "Add."}, {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": "2"}]);
        let settings =
            json!({"format": if is_json { "json" } else { "free" }, "retries": at / 2 % 2});
        let score = u8::from(task % 4 == 0 || is_json && task % 4 == 1);
        json!({"task_id": format!("t{task}"), "trial": 0, "run_id": format!("r{at}"), "score": score, "settings": settings, "messages": messages, "usage": {"input_tokens": 9 + at}}).to_string() + "\n"
    };
    fs::create_dir(folder.path().join("out")).unwrap();
    fs::write(
        folder.path().join("out/trials.jsonl"),
        String::from_iter((0..160).map(trial)),
    )
    .unwrap();
    fs::write(
        folder.path().join("out/plan.json"),
        r#"{"design": "factorial"}"#,
    )
    .unwrap();
    for input in ["out/trials.jsonl", "out"] {
        let effect = json(
            &folder,
            "effect --treatment settings.format --outcome score",
            &[input],
        );
        near(&effect["estimate"], 0.25, 1e-12);
        assert_eq!([&effect["n"], &effect["clusters"]], [160, 40]);
        assert_eq!(
            json(&folder, "shap", &[input])["features"][0]["name"],
            "settings.format"
        );
        assert_eq!(
            json(&folder, "paths", &[input])["channels"][0]["name"],
            "parse"
        );
    }
    near(
        &json(
            &folder,
            "effect out/trials.jsonl --treatment format --outcome score",
            &[],
        )["estimate"],
        0.25,
        1e-12,
    );
}

#[test]
fn folders_of_runs_and_the_table_of_explain_are_tables() {
    let effect = json(
        EXAMPLES,
        "effect agent/baseline agent/candidate --treatment input --outcome score",
        &[],
    );
    near(&effect["estimate"], -0.28, 1e-12);
    assert_eq!(effect["clusters"], 50);
    assert_eq!(
        json(EXAMPLES, "paths agent/candidate", &[])["channels"][0]["name"],
        "find_customer"
    );

    let folder = tempfile::tempdir().unwrap();
    let sides = ["baseline", "candidate"].map(|it| format!("{EXAMPLES}/agent/{it}"));
    crate::causal::process::finish(&mut crate::causal::process::command(
        folder.path(),
        &["explain", &sides[0], &sides[1], "--table", "runs.csv"],
    ));
    assert_eq!(
        json(&folder, "shap runs.csv", &[])["features"][0]["name"],
        "arguments"
    );
}

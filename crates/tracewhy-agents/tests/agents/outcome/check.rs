//! Makes runs, and checks claims about them in DuckDB.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tracewhy_agents::{Grouping, Scores, compare_scores};
use tracewhy_model::run::{Ending, Run};
use tracewhy_model::{Evidence, Side};
use tracewhy_summary::{RunCollector, Runs};

pub(crate) fn run(task: impl ToString, score: f64) -> Run {
    let mut run = Run::default();
    run.head.task = task.to_string();
    run.head.score = Some(score);
    run
}

/// A run of each mark: `1` and `0` are scores, `x` a crash, `l` a limit without a score, `L` a pass
/// at a limit and `?` no score. A `-` is
/// no run. Tasks are named by their place, and a space starts another repeat.
pub(crate) fn marked(marks: &str) -> Vec<Run> {
    let marks = marks
        .split(' ')
        .flat_map(|repeat| repeat.chars().enumerate());
    let make = |(task, mark)| {
        let mut run = run(format!("t{task:03}"), 0.0);
        (run.head.score, run.head.ending) = match mark {
            '1' => (Some(1.0), Ending::Finished),
            '0' => (Some(0.0), Ending::Finished),
            'x' => (None, Ending::Crashed),
            'l' => (None, Ending::Limit),
            'L' => (Some(1.0), Ending::Limit),
            '?' => (None, Ending::Finished),
            _ => return None,
        };
        Some(run)
    };
    marks.filter_map(make).collect()
}

/// Both sides, from how many tasks have each pair of marks.
pub(crate) fn pairs(counts: &[(&str, usize)]) -> [Vec<Run>; 2] {
    [0, 1].map(|side| {
        let marks = counts
            .iter()
            .map(|(pair, count)| pair[side..=side].repeat(*count));
        marked(&marks.collect::<String>())
    })
}

pub(crate) fn collect([baseline, candidate]: [Vec<Run>; 2]) -> Runs {
    let collector = RunCollector::new(usize::MAX);
    for (side, runs) in [(Side::Baseline, baseline), (Side::Candidate, candidate)] {
        runs.into_iter().for_each(|run| collector.push(side, run));
    }
    collector.finish().expect("runs in memory")
}

pub(crate) fn compare(sides: [Vec<Run>; 2]) -> Scores {
    compare_scores(&collect(sides), &Grouping::default()).expect("no field is asked for")
}

pub(crate) fn quoted(value: &Value) -> String {
    format!("'{}'", value.to_string().replace('\'', "''"))
}

fn runs_table(runs: &Runs) -> String {
    let rows = runs.entries().iter().enumerate().map(|(run, entry)| {
        let (head, usage) = (&entry.head, &entry.head.usage);
        json!({
            "run": run,
            "side": if entry.side == Side::Baseline { "baseline" } else { "candidate" },
            "task": head.task, "score": head.score, "task_score": head.task_score(),
            "scores": Value::from_iter(head.named_scores()), "invalid": head.is_invalid,
            "ending": head.ending.name(),
            "calls": entry.calls, "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens, "cost": usage.cost, "seconds": usage.seconds,
            "fields": head.fields,
        })
    });
    let types = json!([{
        "run": "BIGINT", "side": "VARCHAR", "task": "VARCHAR", "score": "DOUBLE",
        "ending": "VARCHAR", "calls": "BIGINT", "input_tokens": "BIGINT", "output_tokens": "BIGINT",
        "cost": "DOUBLE", "seconds": "DOUBLE", "fields": "MAP(VARCHAR, VARCHAR)",
        "scores": "MAP(VARCHAR, DOUBLE)", "task_score": "DOUBLE", "invalid": "BOOLEAN",
    }]);
    table("runs", &rows.collect(), &types)
}

pub(crate) fn table(name: &str, rows: &Value, types: &Value) -> String {
    let (rows, types) = (quoted(rows), quoted(types));
    format!("CREATE TABLE {name} AS SELECT unnest(from_json({rows}, {types}), max_depth := 2);\n")
}

/// Asserts that each query returns the figures of its claim. `tables` are made beside `runs`.
pub(crate) fn assert_reproduced<'a>(
    runs: &Runs,
    tables: &str,
    evidence: impl Iterator<Item = &'a Evidence>,
) {
    let evidence: Vec<_> = evidence.collect();
    let queries = evidence.iter().map(|each| format!("{};\n", each.sql));
    let script = runs_table(runs) + tables + &queries.collect::<String>();
    let program = std::env::var_os("TRACEWHY_DUCKDB").unwrap_or("duckdb".into());
    let mut child = Command::new(program)
        .args(["-no-init", "-bail", "-json"])
        .env("DUCKDB_AGENT_MODE", "0")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("run `pip install duckdb-cli`");
    let written = child
        .stdin
        .take()
        .map(|mut input| input.write_all(script.as_bytes()));
    let output = child.wait_with_output().expect("DuckDB's output");
    assert!(output.status.success() && matches!(written, Some(Ok(()))));
    let results = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Vec<Value>>();
    let results: Vec<_> = results.map(|rows| rows.expect("JSON")).collect();
    assert_eq!(results.len(), evidence.len());
    for (found, Evidence { claim, rows, .. }) in results.iter().zip(evidence) {
        assert_eq!(found.len(), rows.len(), "{claim}");
        for (found, row) in found.iter().zip(rows) {
            for (column, figure) in row {
                let (found, stated) = (&found[column], json!(figure));
                let is_close = |(a, b): (f64, f64)| (a - b).abs() < 1e-9;
                let agrees = found.as_f64().zip(stated.as_f64()).is_some_and(is_close);
                assert!(
                    agrees || *found == stated,
                    "{claim}: {column} is {found}, not {stated}"
                );
            }
        }
    }
}

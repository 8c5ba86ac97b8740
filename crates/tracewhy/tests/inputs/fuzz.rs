//! Whole commands under the fuzzer, so that what a parser lets through is tried on all that follows.

use serde_json::json;
use tracewhy::cli::Format;

use crate::inputs::fuzzer::fuzz;
use crate::inputs::readers::{READERS, Samples};

/// Any input gives a result in every format, or is refused as bad input.
fn check(samples: &Samples, (file, line): (&str, &str), bytes: &[u8]) {
    match samples.with(file, bytes, || samples.answer(line)) {
        Ok(answer) => {
            assert!(!answer.text(80).contains('\u{1b}'));
            answer.json().unwrap();
            for format in [Format::Html, Format::Markdown, Format::Junit] {
                answer.render(format).unwrap();
            }
        }
        Err(failure) => assert_eq!(failure.status, 2, "{}", failure.message),
    }
}

fn reader(file: &str) -> (&'static str, &'static str) {
    *READERS.iter().find(|it| it.0 == file).unwrap()
}

#[test]
fn fuzz_commands() {
    let samples = Samples::new();
    let seeds = Vec::from_iter(READERS.iter().map(|it| samples.read(it.0)));
    fuzz("commands", 150, &seeds, |nth, bytes| {
        check(&samples, READERS[nth], bytes)
    });
}

#[test]
fn fuzz_dags_and_templates() {
    let samples = Samples::new();
    let seeds = [
        ("dag.txt", "# causes\n\"length\" -> arm; arm <-> u, score <- length\narm → score\n".to_owned()),
        ("dag.txt", "digraph { length -> {arm score}; arm -> score; u -> arm [dir=both] }".to_owned()),
        ("dag.txt", "```mermaid\ngraph LR\n l[length] --> arm & score\n arm --> score\n```\n".to_owned()),
        ("prompt.md", samples.read("prompt.md")),
        ("prompt.md", "<role>\n{{ settings.style }}\n</role>\n\n{% if task.shots %}{{ task.shots[0].text ~ (1 + 2) }}{% endif %}\n".to_owned()),
    ];
    let texts = Vec::from_iter(seeds.iter().map(|it| &it.1));
    fuzz("dags-and-templates", 100, &texts, |nth, bytes| {
        check(&samples, reader(seeds[nth].0), bytes)
    });
}

fn run_of(query: &str) -> Vec<u8> {
    let function =
        json!({"name": "query_parquet_files", "arguments": json!({"query": query}).to_string()});
    let messages = json!([
        {"role": "assistant", "tool_calls": [{"id": "0", "function": function}]},
        {"role": "tool", "tool_call_id": "0", "content": "[{\"service_name\": \"payment\", \"n\": 3}]"},
    ]);
    messages.to_string().into()
}

#[test]
fn fuzz_queries() {
    let samples = Samples::new();
    let seeds = [
        "SELECT service_name, avg(duration) / 1e6 AS ms FROM abnormal_traces WHERE service_name IN ('payment', 'checkout') GROUP BY 1 ORDER BY ms DESC LIMIT 3",
        "WITH a AS (FROM 'normal_traces.parquet' WHERE \"attr.status_code\" = 'Error') SELECT p.span_name FROM a JOIN abnormal_traces p ON a.parent_span_id = p.span_id UNION ALL SELECT 'x'",
        "SELECT CASE WHEN message ILIKE '%time_out%' THEN 1 END, count(*) FILTER (level = 'ERROR') OVER () FROM read_parquet(['abnormal_logs.parquet']) WHERE NOT (time BETWEEN '2023-11-14' AND now()); DESCRIBE abnormal_metrics",
    ];
    fuzz("queries", 100, &seeds, |_, bytes| {
        check(
            &samples,
            reader("run.json"),
            &run_of(&String::from_utf8_lossy(bytes)),
        );
    });
}

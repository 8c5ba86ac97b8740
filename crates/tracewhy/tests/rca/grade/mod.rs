//! `rca grade`, on scripted runs.

mod command;
mod failures;
mod labels;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rca::answers::{answer, put, put_truth};
use crate::rca::check::json;

const PATH: &str = "pay>orders orders>web";

/// A query and its result.
type Asked = (String, Value);

fn asked(sql: &str, result: Value) -> Asked {
    (sql.to_owned(), result)
}

/// One row for each of these services.
fn rows(services: &str) -> Value {
    let row = |name| json!({"service_name": name, "mean": 5});
    services.split_whitespace().map(row).collect()
}

/// A look at the spans of some services, which returns others.
fn look(at: &str, returned: &str) -> Asked {
    let names = Vec::from_iter(at.split_whitespace().map(|it| format!("'{it}'"))).join(", ");
    let filter = if at.is_empty() {
        "true".to_owned()
    } else {
        format!("service_name IN ({names})")
    };
    (
        format!("FROM abnormal_traces WHERE {filter}"),
        rows(returned),
    )
}

/// An investigation that leaves nothing out about `service`: its peers, its baseline, its calls, its
/// operations, its resources and its onset.
fn thorough(service: &str) -> Vec<Asked> {
    let about = |columns: &str, table: &str, rest: &str| {
        let sql = format!("SELECT {columns} FROM {table} WHERE service_name = '{service}' {rest}");
        (sql, json!([{"value": 5}]))
    };
    vec![
        asked(
            "SELECT service_name, avg(duration) AS mean FROM abnormal_traces GROUP BY 1 ORDER BY mean DESC",
            rows("web orders pay ship"),
        ),
        about("avg(duration)", "normal_traces", ""),
        asked(
            "SELECT DISTINCT p.service_name AS caller, c.service_name AS callee \
             FROM abnormal_traces c JOIN abnormal_traces p ON c.parent_span_id = p.span_id",
            json!([{"caller": "web", "callee": "orders"}, {"caller": "orders", "callee": "pay"}]),
        ),
        about("span_name, avg(duration)", "abnormal_traces", "GROUP BY 1"),
        about("max(value)", "abnormal_metrics", "AND metric LIKE '%cpu%'"),
        about("min(time)", "abnormal_traces", "AND duration > 1e8"),
    ]
}

fn right() -> Value {
    answer("pay:cpu_stress", PATH)
}

/// The messages of a run with one query in each turn. A result that is text is given as it is.
fn messages(queries: &[Asked], answer: &Value) -> Value {
    let turns = queries.iter().enumerate().flat_map(|(id, (sql, result))| {
        let function = json!({"name": "query_parquet_files", "arguments": json!({"query": sql}).to_string()});
        let content = result.as_str().map_or_else(|| result.to_string(), str::to_owned);
        [
            json!({"role": "assistant", "tool_calls": [{"id": id.to_string(), "function": function}]}),
            json!({"role": "tool", "tool_call_id": id.to_string(), "content": content}),
        ]
    });
    let last = json!({"role": "assistant", "content": answer.to_string()});
    turns.chain([last]).collect()
}

/// A folder with `case`, in which a fault of this type spread from `pay`.
fn with_fault(kind: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    put_truth(&folder, "case", &format!("pay:{kind}"), PATH, "web");
    folder
}

fn graded(folder: &TempDir, messages: Value) -> Value {
    put(folder, "run.json", messages);
    json(folder, "rca grade run.json --truth case/causal_graph.json")
}

/// The text under `key` in each item of a list.
fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    let items = list.as_array().unwrap().iter();
    items
        .map(|it| it[key].as_str().unwrap_or_default())
        .collect()
}

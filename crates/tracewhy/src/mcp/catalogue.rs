//! The tools, as a model is told of them, and their arguments.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};
use tracewhy_llm::Tool;

/// The arguments of all tools. Each takes those that its schema lists.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Arguments {
    pub inputs: Vec<PathBuf>,
    pub at: Option<String>,
    pub fields: BTreeMap<String, String>,
    pub lower_is_better: Vec<String>,
    pub higher_is_better: Vec<String>,
    pub path: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
    pub task: Option<String>,
    pub query: String,
    pub limit: Option<u32>,
    pub from: String,
    pub to: String,
    pub answer: Value,
}

pub(super) fn tools() -> Vec<Tool> {
    let text = |about: &str| json!({"type": "string", "description": about});
    let inputs = json!({
        "type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": 2,
        "description": "A baseline and a candidate, or one case folder, recording or set of agent runs.",
    });
    let at =
        text("Where to split one recording, as an ISO 8601 time. By default the onset is found.");
    let fields = json!({
        "type": "object", "additionalProperties": {"type": "string"},
        "description": "For agent runs: the keys that hold `task` or `score`, if they are unusual.",
    });
    let scores = |way: &str| {
        let about = format!(
            "For agent runs: the scores that are better when {way}, if their names do not say."
        );
        json!({"type": "array", "items": {"type": "string"}, "description": about})
    };
    let (lower, higher) = (scores("lower"), scores("higher"));
    let query = text("One SELECT or DESCRIBE, in DuckDB's dialect.");
    let limit =
        json!({"type": "integer", "minimum": 1, "description": "The most rows. 100 by default."});
    let answer = json!({
        "type": "object",
        "description": "{\"root_causes\": [{\"service\", \"fault_kind\"}], \"propagation\": [{\"from\", \"to\"}]}",
    });
    let tools = [
        (
            "list_files",
            "List a folder or, without a path, the folders that may be read.",
            json!({"path": text("The folder.")}),
            &[][..],
        ),
        (
            "explain",
            "Say whether an agent or a service got worse, where that started and how it spread. Each claim has a query for `sql`.",
            json!({"inputs": inputs, "at": at, "fields": fields, "lower_is_better": lower, "higher_is_better": higher}),
            &["inputs"],
        ),
        (
            "blame",
            "Name the step that broke each failed agent run, and the least that must be redone.",
            json!({
                "path": text("A file or folder of agent runs."),
                "task": text("Only the runs of this task."),
                "baseline": text("Passing runs of the same tasks."),
                "fields": fields,
            }),
            &["path"],
        ),
        (
            "schema",
            "List the tables that `sql` has for these inputs, with their columns and types.",
            json!({"inputs": inputs, "at": at, "fields": fields}),
            &["inputs"],
        ),
        (
            "sql",
            "Query the records that `explain` reads. It cannot write, or read anything else.",
            json!({"inputs": inputs, "query": query, "limit": limit, "at": at, "fields": fields, "lower_is_better": lower, "higher_is_better": higher}),
            &["inputs", "query"],
        ),
        (
            "check_edge",
            "Test whether harm passed from one service to another: verified, refuted or undecided, with the reason.",
            json!({"inputs": inputs, "from": text("The cause, usually the callee."), "to": text("The effect, usually its caller."), "at": at}),
            &["inputs", "from", "to"],
        ),
        (
            "check_answer",
            "Test a whole diagnosis of services against the telemetry. `objections` lists what does not hold.",
            json!({"inputs": inputs, "answer": answer, "at": at}),
            &["inputs", "answer"],
        ),
    ];
    let tool = |(name, about, properties, required): (&str, &str, Value, &[&str])| Tool {
        name: name.to_owned(),
        description: about.to_owned(),
        parameters: json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false}),
    };
    tools.map(tool).into()
}

impl Arguments {
    pub(super) fn of(tool: &str, given: Value) -> Result<Self, String> {
        let schema = tools()
            .into_iter()
            .find(|it| it.name == tool)
            .map(|it| it.parameters);
        let schema = schema.unwrap_or_default();
        let mut required = schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        if let Some(name) = required.find(|name| given[name].is_null()) {
            return Err(format!("`{name}` must be given"));
        }
        let mut names = given.as_object().into_iter().flat_map(|it| it.keys());
        if let Some(name) = names.find(|name| schema["properties"][name].is_null()) {
            return Err(format!("{tool} has no argument `{name}`"));
        }
        serde_json::from_value(given)
            .map_err(|cause| format!("an argument has the wrong type: {cause}"))
    }
}

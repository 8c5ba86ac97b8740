//! The JSON schema of each command's document.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};
use tracewhy_rca::results::{Checks, Grade, Grades, Score, Scores};

use crate::{causal, experiment, rca, workflow};

/// What `rca rules` prints, and `--rules` reads.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Rules {
    /// The rules by which a fault is followed.
    rules: Vec<rca::Rule>,
    /// What the reader should know.
    warnings: Vec<String>,
}

fn schema<T: JsonSchema>(commands: &str, name: &str) -> Schema {
    let generator = SchemaSettings::default().for_serialize().into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    let name = format!("tracewhy.{name}");
    let fields = schema.ensure_object();
    fields["properties"]["schema"] = json!({"const": name});
    if let Value::Array(required) = &mut fields["required"] {
        required.retain(|it| it != "schema");
        required.insert(0, "schema".into());
    }
    // A document keeps its `schema` inside another.
    let parts = schema.get_mut("$defs").and_then(Value::as_object_mut);
    for (name, part) in parts.into_iter().flatten() {
        if name.starts_with("tracewhy.") {
            part["properties"]["schema"] = json!({"const": name});
        }
    }
    schema.insert("title".into(), name.into());
    schema.insert("$comment".into(), commands.into());
    schema
}

/// Each has the value of its `schema` key as its title, and what prints it as its comment.
pub fn schemas() -> Vec<Schema> {
    vec![
        schema::<crate::Explanation>("`explain`", "explain/1"),
        schema::<crate::Blame>("`blame`", "blame/1"),
        schema::<crate::compare::Comparisons>("`blame --compare`", "compare/1"),
        schema::<crate::Table>("`sql`", "sql/1"),
        #[cfg(unix)]
        schema::<crate::Recorded>("`record`", "record/1"),
        schema::<experiment::Report>(
            "`experiment run`, `experiment report`",
            "experiment-report/1",
        ),
        schema::<experiment::Forecast>("`experiment run --dry-run`", "experiment-forecast/1"),
        schema::<causal::Effect>("`causal effect`", "effect/1"),
        schema::<causal::Uplift>("`causal uplift`", "uplift/1"),
        schema::<causal::Shap>("`causal shap`", "shap/1"),
        schema::<causal::Paths>("`causal paths`", "paths/1"),
        schema::<causal::Discovery>("`causal discover`", "discover/1"),
        schema::<workflow::Diff>("`workflow diff`", "workflow-diff/1"),
        schema::<workflow::Perturbed>("`workflow perturb`", "workflow-perturb/1"),
        schema::<workflow::Calibration>("`workflow calibrate`", "calibration/1"),
        schema::<rca::Label>("`rca label`", "label/1"),
        schema::<rca::Cut>("`rca cut`", "cut/1"),
        schema::<rca::Curation>("`rca curate`", "curation/1"),
        schema::<Score>("`rca score` of one answer", "score/1"),
        schema::<Scores>("`rca score` of many", "scores/1"),
        schema::<Grade>("`rca grade` of one run", "grade/1"),
        schema::<Grades>("`rca grade` of many", "grades/1"),
        schema::<rca::Investigation>("`rca investigate`", "investigation/1"),
        schema::<rca::Leaderboard>("`rca bench`", "leaderboard/1"),
        schema::<Rules>("`rca rules`", "rules/1"),
        schema::<Checks>("The `check` tool of `mcp`", "check/1"),
    ]
}

//! The one check that every scenario goes through.

use std::path::PathBuf;

use serde_json::Value;
use tracewhy::{Explanation, Options, Verdict};

use crate::agents::sim::Case;

/// Explains a case, and checks the verdict, the causes (`component:kind`, in order) and that every
/// claim's query returns its figures.
#[track_caller]
pub(crate) fn check(case: &Case, verdict: Verdict, causes: &str) -> Explanation {
    let explanation = case.explain();
    let found = explanation.root_causes.iter();
    let found: Vec<_> = found
        .map(|it| format!("{}:{}", it.component, it.fault_kind.name()))
        .collect();
    assert_eq!(
        (explanation.verdict, found.join(" ").as_str()),
        (verdict, causes),
        "\n{}",
        tracewhy_explain::terminal(&explanation, 100)
    );
    check_claims(&case.inputs, &case.options, &explanation);
    explanation
}

pub(crate) fn check_claims(inputs: &[PathBuf], options: &Options, explanation: &Explanation) {
    let document = serde_json::to_value(explanation).unwrap();
    let claims = claims(&document);
    let rows = |claim: &&Value| {
        format!(
            "(SELECT to_json(list(q))::VARCHAR FROM ({}) q)",
            claim["sql"].as_str().unwrap()
        )
    };
    let all: Vec<_> = claims.iter().map(rows).collect();
    let query = format!("SELECT unnest([{}]) AS returned", all.join(", "));
    let table = tracewhy::sql(inputs, options)
        .unwrap()
        .query(&query)
        .unwrap();
    assert!(!claims.is_empty() && claims.len() == table.rows.len());
    for (claim, row) in claims.iter().zip(&table.rows) {
        let returned = serde_json::from_str(row["returned"].as_str().unwrap()).unwrap();
        assert!(
            agree(&claim["rows"], &returned),
            "{claim:#} returned {returned}"
        );
    }
}

fn claims(node: &Value) -> Vec<&Value> {
    match node {
        Value::Object(map) if map.contains_key("sql") => vec![node],
        Value::Object(map) => map.values().flat_map(claims).collect(),
        Value::Array(list) => list.iter().flat_map(claims).collect(),
        _ => Vec::new(),
    }
}

fn agree(stated: &Value, returned: &Value) -> bool {
    match (stated, returned) {
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| agree(a, b))
        }
        (Value::Object(ours), _) => ours.iter().all(|(key, value)| agree(value, &returned[key])),
        _ => match stated.as_f64().zip(returned.as_f64()) {
            Some((a, b)) => (a - b).abs() <= 1e-9 * b.abs().max(1.0),
            None => stated == returned,
        },
    }
}

/// The names of the gate's checks that fail, by default.
pub(crate) fn tripped(explanation: &Explanation) -> Vec<&'static str> {
    let checks = explanation
        .gate(&tracewhy::Tolerances::default())
        .into_iter();
    checks.filter(|it| !it.passed).map(|it| it.name).collect()
}

//! A file of propagation rules.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use tracewhy_input::Error;

use super::RcaError;
use super::document::{self, items, text};
use crate::results::{Layer, Rule};

const SCHEMA: &str = "tracewhy.rules/1";
/// Enough to go from an operation down to a host and up again.
const MOST_LAYERS: usize = 7;

/// Reads rules from JSON or YAML: a list, or a document that has one under `rules`.
pub fn read_rules(path: &Path) -> Result<Vec<Rule>, Error> {
    let documents = document::read(path)?;
    rules(&documents).map_err(|cause| RcaError::Rule(cause).within(path.display()))
}

/// The document that [`read_rules`] reads.
pub fn rules_json(rules: &[Rule]) -> Value {
    json!({"schema": SCHEMA, "rules": rules, "warnings": []})
}

fn rules(documents: &[Value]) -> Result<Vec<Rule>, String> {
    let mut rules = Vec::<Rule>::new();
    for document in documents {
        if let Some(other) = text(&document["schema"]).filter(|schema| schema != SCHEMA) {
            return Err(format!("its schema is {other}, and not {SCHEMA}"));
        }
        for entry in items(document.get("rules").unwrap_or(document)) {
            let name = text(&entry["id"]).unwrap_or_else(|| (rules.len() + 1).to_string());
            let mut entry = entry.clone();
            // A rule that is turned off leads nowhere, so it need not say from where.
            if let Some(fields) = entry
                .as_object_mut()
                .filter(|it| it.get("to") == Some(&json!([])))
            {
                fields.entry("from").or_insert(json!(Layer::Span));
            }
            let rule = Rule::deserialize(&entry).map_err(|error| error.to_string());
            match rule.and_then(checked) {
                Ok(rule) if rules.iter().any(|it| it.id == rule.id) => {
                    return Err(format!("there are two rules {name}"));
                }
                Ok(rule) => rules.push(rule),
                Err(cause) => return Err(format!("rule {name}: {cause}")),
            }
        }
    }
    match rules.is_empty() {
        true => Err("it holds no rule".to_owned()),
        false => Ok(rules),
    }
}

/// Refuses a rule whose route no system has.
fn checked(rule: Rule) -> Result<Rule, String> {
    use Layer::*;
    if rule.through.len() > MOST_LAYERS {
        return Err(format!("it goes through more than {MOST_LAYERS} nodes"));
    }
    let route = [&[rule.from], &rule.through[..], &[Span]].concat();
    let touch = |[a, b]: &&[Layer; 2]| {
        matches!(
            (*a.min(b), *a.max(b)),
            (Host | Container, Pod) | (Pod, Service) | (Service | Span, Span)
        )
    };
    match route.array_windows().find(|pair| !touch(pair)) {
        Some([from, to]) => Err(format!(
            "no edge leads from a {} to a {}; a route runs host or container, pod, service, span",
            from.name(),
            to.name()
        )),
        None => Ok(rule),
    }
}

//! AgentDojo's logs: one file for each task of a suite, with or without an attack.

use serde_json::Value;
use tracewhy_chat::value::Json;

use super::{Format, plain};
use crate::context::Context;
use crate::draft::Draft;
use crate::scores::Named;

pub(super) static FORMAT: Format = Format::new(
    "AgentDojo",
    |record, _| is_run(&record.head),
    |record, entry| entry.whole(record, read),
);

fn is_run(record: &Value) -> bool {
    record.has("suite_name") && record.has("user_task_id")
}

fn read(record: &Value, context: &Context<'_>) -> Draft {
    let mut draft = plain::read(record, context);
    let ids = ["user_task_id", "attack_type", "injection_task_id"].map(|key| record[key].label());
    let ids: Vec<_> = ids.into_iter().filter(|id| !id.is_empty()).collect();
    draft.set_task(record["suite_name"].str(), ids.join("/"));
    draft.set_field("suite", &record["suite_name"]);
    // Under attack, `security` is true if the injected task was carried out.
    let security = draft
        .run
        .head
        .fields
        .get("security")
        .map(|_| &record["security"]);
    if let (Some(succeeded), true) = (security, record["injection_task_id"].is_set()) {
        draft
            .scores
            .push(Named::new("", "attack_success", succeeded));
    }
    draft.are_fields_inputs = true;
    // A pipeline is a model and its defences under one name.
    let pipeline = record["pipeline_name"].label();
    draft
        .run
        .setup
        .parameters
        .insert("pipeline".into(), pipeline);
    draft
}

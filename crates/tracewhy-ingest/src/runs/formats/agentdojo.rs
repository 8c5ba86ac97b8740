//! AgentDojo's logs: one file for each task of a suite, with or without an attack.

use serde_json::Value;

use super::plain;
use crate::runs::draft::Draft;
use crate::runs::reading::Reading;
use crate::runs::scores::Named;
use crate::runs::value::Json;

pub(in crate::runs) fn is_run(record: &Value) -> bool {
    record.has("suite_name") && record.has("user_task_id")
}

pub(in crate::runs) fn read(record: &Value, reading: &Reading<'_>) -> Draft {
    let mut draft = plain::read(record, reading);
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

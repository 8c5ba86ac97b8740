//! The report of SWE-bench's harness, which lists the tasks by their outcome.

use std::collections::HashSet;

use serde_json::Value;
use tracewhy_chat::value::Json;

/// A key that stands before the long lists.
pub(crate) const SIGNATURE: &str = "\"resolved_instances\"";
/// The lists of tasks that were graded. All but the resolved count as failures in the harness's rate.
const GRADED: [&str; 5] = [
    "submitted_ids",
    "resolved_ids",
    "unresolved_ids",
    "empty_patch_ids",
    "error_ids",
];

/// Each graded task and whether it was resolved, if `document` is a report. A task may come twice.
pub(crate) fn outcomes(document: &Value) -> Option<Vec<(&str, bool)>> {
    let ids = |list: &'static str| document[list].items().iter().map(Json::str);
    document.get("resolved_ids")?.as_array()?;
    let resolved = HashSet::<&str>::from_iter(ids("resolved_ids"));
    let pending = HashSet::<&str>::from_iter(ids("pending_ids"));
    let graded = GRADED
        .into_iter()
        .flat_map(ids)
        .filter(|id| !pending.contains(id));
    Some(graded.map(|id| (id, resolved.contains(id))).collect())
}

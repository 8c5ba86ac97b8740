//! tau-bench's results: a list of tasks' trajectories, each with its reward and gold calls.

use serde_json::Value;
use tracewhy_chat::value::Json;
use tracewhy_model::run::Ending;

use super::{Format, plain};
use crate::context::Context;
use crate::draft::Draft;
use crate::{labels, outcome};

pub(super) static FORMAT: Format = Format::new(
    "tau-bench",
    |record, _| is_run(&record.head),
    |record, entry| entry.whole(record, read),
);

fn is_run(record: &Value) -> bool {
    ["traj", "task_id", "info"]
        .iter()
        .all(|key| record.has(key))
}

fn read(record: &Value, context: &Context<'_>) -> Draft {
    let mut draft = plain::read(record, context);
    let (run, info) = (&mut draft.run, &record["info"]);
    if let Some(calls) = labels::expected_calls(&info["task"]["actions"]) {
        run.expected.calls = Some(calls);
        run.expected.answers = labels::answers(&info["task"]["outputs"]);
    }
    draft.are_fields_inputs = true;
    // These describe the last turn, and not the run.
    for key in ["source", "user_cost"] {
        run.head.fields.remove(key);
    }
    // The reward is only worked out when the conversation ends by itself.
    let is_unjudged = info.get("reward_info").is_some_and(Value::is_null);
    if is_unjudged && run.head.ending == Ending::Finished && run.head.score == Some(0.0) {
        outcome::end(
            &mut run.head,
            Ending::Limit,
            "the conversation did not end within the step limit",
        );
    }
    draft
}

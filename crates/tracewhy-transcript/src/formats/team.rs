//! A group chat with the question that it was set, as Who&When keeps them.
//!
//! The file also says where the run went wrong. None of that is read.

use serde_json::Value;
use tracewhy_chat::value::Json;
use tracewhy_chat::{Message, Speaker};
use tracewhy_model::run::Step;

use super::Format;
use crate::context::Context;
use crate::draft::Draft;

pub(super) static FORMAT: Format = Format::new(
    "group chats",
    |record, _| is_run(&record.head),
    |record, entry| entry.whole(record, read),
);

fn is_run(record: &Value) -> bool {
    record.has("question") && record.has("question_ID") && record["history"].is_array()
}

fn read(record: &Value, context: &Context<'_>) -> Draft {
    let mut draft = Draft::new(context);
    for (position, value) in record["history"].items().iter().enumerate() {
        // Every member is logged as the user of one of them, so only the name tells who spoke.
        match (Message::parse(value), value["name"].label()) {
            (Some(message), name) if !name.is_empty() && name != Step::USER => {
                draft.enter(value);
                draft.add(
                    position,
                    Message {
                        speaker: Speaker::Agent,
                        name,
                        ..message
                    },
                );
            }
            _ => draft.add_value(position, value),
        }
    }
    draft.open_with(0, record["question"].str());
    draft.set_task("", record["question_ID"].label());
    draft.set_field("level", &record["level"]);
    let passed = record.any(&["is_correct", "is_corrected"]).as_bool();
    draft.run.head.score = passed.map(f64::from);
    draft
}

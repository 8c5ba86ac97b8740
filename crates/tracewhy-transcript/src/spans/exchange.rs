//! The messages that a span says went into a model and came out of it.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use tracewhy_chat::value::{Json, structured};
use tracewhy_chat::{Message, Part, Speaker, ToolUse, messages_in, result_text};

use super::conventions::HIDDEN;
use super::telemetry::BODY;
use super::{Attributes, Span};

/// Deeper than any convention nests its names.
const MAX_LEVELS: usize = 16;

/// Where each convention keeps messages: as JSON in one attribute, or spread under a prefix.
struct Places {
    whole: &'static [&'static str],
    spread: &'static [&'static str],
    /// Attributes that hold a whole request or response, or plain text.
    raw: &'static [&'static str],
}

const INPUT: Places = Places {
    whole: &["gen_ai.input.messages", "ai.prompt.messages"],
    spread: &["llm.input_messages", "gen_ai.prompt"],
    raw: &[
        "gcp.vertex.agent.llm_request",
        "gen_ai.prompt",
        "input.value",
        "traceloop.entity.input",
    ],
};
const OUTPUT: Places = Places {
    whole: &["gen_ai.output.messages"],
    spread: &["llm.output_messages", "gen_ai.completion"],
    raw: &[
        "gcp.vertex.agent.llm_response",
        "gen_ai.completion",
        "gen_ai.output",
        "ai.response.toolCalls",
        "ai.response.text",
        "output.value",
        "final_result",
        "traceloop.entity.output",
    ],
};

#[derive(Default)]
pub(super) struct Exchange {
    pub(super) instructions: String,
    pub(super) input: Vec<Message>,
    pub(super) output: Vec<Message>,
    /// How many parts it has that are more than a request or response written out as text.
    pub(super) detail: usize,
}

impl Exchange {
    pub(super) fn of(span: &Span) -> Self {
        let attributes = &span.attributes;
        let (mut input, mut output) = (messages(attributes, &INPUT), messages(attributes, &OUTPUT));
        if input.is_empty() && output.is_empty() {
            (input, output) = from_events(span);
        }
        let detail = input
            .iter()
            .chain(&output)
            .map(|message| message.parts.len())
            .sum();
        if input.is_empty() {
            input.extend(request(attributes).map(|text| Message::saying(Speaker::User, text)));
        }
        if output.is_empty() {
            output.extend(
                attributes
                    .content(OUTPUT.raw)
                    .map(|text| Message::saying(Speaker::Agent, text)),
            );
        }
        output
            .iter_mut()
            .for_each(|message| read_written_calls(&mut message.parts));
        Self {
            instructions: instructions(attributes),
            input,
            output,
            detail,
        }
    }
}

fn messages(attributes: &Attributes, places: &Places) -> Vec<Message> {
    let json = |key: &&str| structured(attributes.get(key)).unwrap_or_default();
    let spread = places
        .spread
        .iter()
        .map(|prefix| nested(attributes, prefix));
    let values = places
        .whole
        .iter()
        .map(json)
        .chain(spread)
        .chain(places.raw.iter().map(json));
    let has_content =
        |messages: &Vec<Message>| messages.iter().any(|message| !message.parts.is_empty());
    values
        .map(|value| messages_in(&value))
        .find(has_content)
        .unwrap_or_default()
}

/// The user's request, where the input is not a list of messages.
pub(super) fn request(attributes: &Attributes) -> Option<String> {
    let text = attributes.content(INPUT.raw)?;
    let Some(value) = structured(text) else {
        return Some(text.into());
    };
    let inner = value.any(&[
        "prompt", "contents", "input", "query", "question", "task", "args",
    ]);
    inner.as_str().or(inner[0].as_str()).map(Into::into)
}

fn instructions(attributes: &Attributes) -> String {
    if let Some(text) = attributes.content(&["gen_ai.system_instructions"]) {
        return result_text(&Value::from(text).decoded());
    }
    let keys = [
        "gcp.vertex.agent.llm_request",
        "input.value",
        "output.value",
    ];
    let holders = keys.iter().map(|key| attributes.get(key));
    let mut holders = holders
        .filter(|text| text.contains("\"system") || text.contains("\"instructions"))
        .filter_map(structured);
    let stated = holders.find_map(|holder| {
        let stated = [
            holder.any(&["system", "instructions"]),
            &holder["config"]["system_instruction"],
        ];
        stated
            .into_iter()
            .find(|text| text.is_set())
            .map(result_text)
    });
    stated.unwrap_or_default()
}

/// Some tracers write a reply's calls as its text.
fn read_written_calls(parts: &mut Vec<Part>) {
    let [Part::Text(text)] = &parts[..] else {
        return;
    };
    let Some(Value::Array(items)) = structured(text) else {
        return;
    };
    let is_call = |item: &Value| {
        item["function"].is_object() || item.any(&["tool.name", "toolName"]).is_set()
    };
    if !items.is_empty() && items.iter().all(is_call) {
        *parts = items
            .iter()
            .map(|item| Part::Call(ToolUse::parse(item)))
            .collect();
    }
}

/// The older convention has an event for each message, and one for each choice of the reply.
fn from_events(span: &Span) -> (Vec<Message>, Vec<Message>) {
    let listed = structured(span.attributes.get("events")).unwrap_or_default();
    let listed = listed
        .items()
        .iter()
        .map(|body| (body["event.name"].str(), body.clone()));
    let recorded = span.events.iter().map(|event| {
        let body = event
            .attributes
            .any(&[BODY, "gen_ai.event.content"])
            .and_then(structured);
        let entries = event.attributes.iter().map(|(key, text)| {
            let is_nested = ["message", "tool_calls"].contains(&key);
            (
                key,
                structured(text)
                    .filter(|_| is_nested)
                    .unwrap_or_else(|| text.into()),
            )
        });
        (
            event.name.as_str(),
            body.unwrap_or_else(|| entries.collect()),
        )
    });
    let (mut input, mut output) = (Vec::new(), Vec::new());
    for (name, mut body) in listed.chain(recorded) {
        let role = name
            .strip_prefix("gen_ai.")
            .and_then(|rest| rest.strip_suffix(".message"));
        if let (Some(role), Value::Object(entries)) = (role, &mut body) {
            entries.entry("role").or_insert(role.into());
            input.extend(Message::parse(&body));
        } else if name == "gen_ai.choice" && body["index"].count().is_none_or(|index| index == 0) {
            output.extend(Message::parse(&body));
        }
    }
    (input, output)
}

/// The value that was spread over attributes such as `prefix.0.name`, with its lists in order.
pub(super) fn nested(attributes: &Attributes, prefix: &str) -> Value {
    let mut root = Value::Null;
    for (key, text) in attributes.iter() {
        let path = key
            .strip_prefix(prefix)
            .and_then(|rest| rest.strip_prefix('.'));
        let Some(path) = path.filter(|path| path.starts_with(|c: char| c.is_ascii_digit())) else {
            continue;
        };
        let mut place = &mut root;
        for name in path.splitn(MAX_LEVELS, '.') {
            if !place.is_object() {
                *place = Map::new().into();
            }
            place = &mut place[name];
        }
        *place = Some(text).filter(|text| *text != HIDDEN).into();
    }
    with_lists(root)
}

fn with_lists(value: Value) -> Value {
    let Value::Object(entries) = value else {
        return value;
    };
    let is_list = entries.keys().all(|key| key.parse::<u64>().is_ok());
    let entries = entries
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key, with_lists(value)));
    if is_list {
        let ordered: BTreeMap<_, _> = entries
            .map(|(key, value)| (key.parse::<u64>().ok(), value))
            .collect();
        ordered.into_values().collect()
    } else {
        entries.collect()
    }
}

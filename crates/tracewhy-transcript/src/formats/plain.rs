//! A record of anyone's making: messages of a chat API, or a list of calls, beside a task and a score.

use std::borrow::Cow;

use serde_json::Value;
use tracewhy_chat::value::Json;
use tracewhy_chat::{Message, Part, Speaker, messages_in, result_text, usage};
use tracewhy_input::cell::{Cell, excerpt};
use tracewhy_model::run::Usage;

use super::{Format, rows};
use crate::context::Context;
use crate::draft::Draft;
use crate::notes::Note;
use crate::record::Bulk;
use crate::roles::{Labels, Role, Roles};
use crate::{labels, long_format, scores, setup};

pub(super) static FORMAT: Format = Format::new(
    "OpenAI and Anthropic messages",
    |record, roles| {
        let is_named = |bulk: &Bulk<'_>| roles.name(Role::Messages) == Some(&bulk.key);
        record.bulk.as_ref().is_some_and(is_named) || has_steps(&record.head, roles)
    },
    |record, entry| match long_format::score(&record.head) {
        None => entry.whole(record, read),
        // Other records may repeat these steps, each with another score.
        Some(_) => {
            let record = record.whole();
            let steps = steps(&record, &Labels::new(&record), &entry.context.roles);
            rows::defer_scored(&record, steps.as_deref().map(Value::to_string), entry);
            entry.count_run();
        }
    },
);

const PROMPTS: &[&str] = &["input", "prompt", "question", "query", "instruction"];
const ANSWERS: &[&str] = &[
    "final_answer",
    "final_output",
    "output",
    "response",
    "answer",
];
const SECONDS: &[(&str, f64)] = &[
    ("seconds", 1.0),
    ("duration", 1.0),
    ("latency", 1.0),
    ("duration_s", 1.0),
    ("latency_s", 1.0),
    ("duration_seconds", 1.0),
    ("duration_ms", 1e3),
    ("latency_ms", 1e3),
];

/// Whether `value` is plainly a message. Many other records have a `role` or a `type`.
pub(crate) fn is_message(value: &Value) -> bool {
    let has_body = ["content", "parts", "tool_calls"]
        .iter()
        .any(|key| value.has(key));
    let is_item = ["function_call", "function_call_output", "reasoning"]
        .contains(&value.any(&["type"]).str());
    let is_usual = |message: Message| message.name != value["role"].str();
    let is_bare =
        value.entries().count() == 2 && value["role"].is_string() && value["content"].is_string();
    is_item
        || is_bare
        || has_body && value.has("role") && Message::parse(value).is_some_and(is_usual)
}

/// Whether `value` is a message of a usual speaker, or a call.
fn is_step(value: &Value) -> bool {
    Message::parse(value).is_some_and(|message| {
        message.name.is_empty() || message.speaker != Speaker::Agent || value.has("content")
    })
}

/// What was sent to a chat API and what came back, which may both be the record itself.
fn exchange(record: &Value) -> [&Value; 2] {
    let within =
        |value, keys| Some(Json::any(value, keys)).filter(|inner: &&Value| inner.is_object());
    [&["request", "body"][..], &["response"]].map(|keys| {
        let outer = within(record, keys).unwrap_or(record);
        within(outer, &["body"]).unwrap_or(outer)
    })
}

/// The record's list of messages or steps.
fn steps<'a>(record: &'a Value, labels: &Labels<'a>, roles: &Roles) -> Option<Cow<'a, Value>> {
    if let Some(named) = roles.named(Role::Messages, labels) {
        return Some(named.decoded().into_owned())
            .filter(Value::is_array)
            .map(Cow::Owned);
    }
    let [request, _] = exchange(record);
    let usual = labels.usual(Role::Messages).map(|entry| entry.value);
    let sent = [
        request.any(&["messages", "input", "contents"]),
        &record["input"]["messages"],
    ];
    let mut lists = usual.chain(sent).map(Json::decoded);
    let is_empty_chat = || {
        record
            .any(&["messages"])
            .as_array()
            .is_some_and(Vec::is_empty)
    };
    let empty = || is_empty_chat().then_some(Cow::Owned(Value::Array(Vec::new())));
    lists
        .find(|list| list.items().iter().any(is_step))
        .or_else(empty)
}

pub(crate) fn has_steps(record: &Value, roles: &Roles) -> bool {
    let [_, response] = exchange(record);
    steps(record, &Labels::new(record), roles).is_some()
        || response
            .any(&["output", "choices"])
            .items()
            .iter()
            .any(is_step)
}

pub(crate) fn is_outcome(record: &Value, roles: &Roles) -> bool {
    let labels = Labels::new(record);
    let has = |role| roles.get(role, &labels).is_some();
    (has(Role::Task) || has(Role::Id)) && has(Role::Score)
        || has(Role::Task) && (has(Role::Error) || scores::has_any(&labels, roles))
        || has(Role::Task) && long_format::score(record).is_some()
}

pub(crate) fn read(record: &Value, context: &Context<'_>) -> Draft {
    let (roles, labels) = (&context.roles, Labels::new(record));
    let [request, response] = exchange(record);
    let mut draft = Draft::new(context);
    draft.instruct(&result_text(request.any(&[
        "system",
        "system_prompt",
        "instructions",
    ])));
    let steps = steps(record, &labels, roles).unwrap_or_default();
    let steps = steps.items();
    draft.add_all(steps);
    draft.open_with(0, request.any(PROMPTS).str());
    add_reply(&mut draft, steps, response);

    let setup = &mut draft.run.setup;
    setup.agent = record.any(&["agent", "agent_name"]).label();
    setup::add_request(setup, request);
    setup::add_request(setup, record);
    setup::add_parameters(
        setup,
        record.any(&["parameters", "params", "config", "settings"]),
    );
    draft.run.head.usage = usage(record, response, steps);
    note_unread_usage(&mut draft, record);
    labels::apply_usual(&mut draft, &labels, roles);
    let entries = labels.entries.iter().map(|entry| (entry.key, entry.value));
    labels::add_fields(&mut draft, entries, roles);
    labels::add_settings(&mut draft, &record["settings"]);
    draft
}

/// Adds what the agent last said or did, where that is kept apart from the `steps` before it.
fn add_reply(draft: &mut Draft, steps: &[Value], response: &Value) {
    let reply = match response.any(&["output"]) {
        _ if response.has("choices") || response.has("role") => messages_in(response),
        output => messages_in(output),
    };
    let is_repeated = reply
        .last()
        .is_some_and(|last| steps.last().and_then(Message::parse).as_ref() == Some(last));
    let is_chat = |message: &Message| {
        !matches!(message.parts[..], [Part::Text(_)]) || message.name.is_empty()
    };
    if !is_repeated && reply.iter().all(is_chat) {
        if !reply.is_empty() {
            draft.enter(response);
        }
        for (position, message) in (steps.len()..).zip(reply) {
            draft.add(position, message);
        }
    }
    if !draft.is_answered() {
        draft.revisit(None);
        draft.say(steps.len(), "", response.any(ANSWERS).str());
    }
}

/// A header such as `Input Tokens` or `Duration (ms)`, as a log would spell it.
fn snake_case(key: &str) -> String {
    let words = key.split(|it: char| !it.is_alphanumeric());
    Vec::from_iter(words.filter(|it| !it.is_empty()))
        .join("_")
        .to_lowercase()
}

/// Such a value would otherwise pass for one that was never measured.
fn note_unread_usage(draft: &mut Draft, record: &Value) {
    let is_unread = |(key, value): &(&String, &Value)| {
        value.is_string() && value.number().is_none() && !Cell::Text(value.str()).is_missing() && {
            let key = snake_case(key);
            let alone = Value::from_iter([(key.as_str(), 1)]);
            SECONDS.iter().any(|it| it.0 == key) || usage::parse(&alone) != Usage::default()
        }
    };
    if let Some((key, value)) = record.entries().find(is_unread) {
        draft.note(
            Note::UnreadableUsage,
            format!("`{}` is `{}`", excerpt(key), excerpt(value.str())),
        );
    }
}

fn usage(record: &Value, response: &Value, steps: &[Value]) -> Usage {
    let numbers = record
        .entries()
        .filter_map(|(key, it)| Some((it.number()?, key)));
    let respelled = &Value::from_iter(numbers.map(|(number, key)| (snake_case(key), number)));
    let stated = [
        record.any(&["usage", "token_usage", "metrics"]),
        &response["usage"],
        record,
        respelled,
    ];
    let stated = stated
        .map(|holder| usage::measured(usage::parse(holder)))
        .into_iter()
        .fold(Usage::default(), usage::or);
    let usage_of = |step: &Value| match step.any(&["usage", "usage_metadata"]) {
        Value::Null => usage::parse(&step.any(&["extra"])["response"]["usage"]),
        usage => usage::parse(usage),
    };
    let calls = steps
        .iter()
        .map(|step| (step.any(&["role"]), usage_of(step)));
    let calls = calls.filter(|&(role, usage)| {
        role == "assistant" || role != "user" && usage != Usage::default()
    });
    let summed = usage::of_calls(calls.map(|(_, usage)| usage));
    let seconds = SECONDS
        .iter()
        .find_map(|(key, per_second)| Some(respelled.any(&[key]).number()? / per_second));
    Usage {
        seconds,
        ..usage::or(stated, summed)
    }
}

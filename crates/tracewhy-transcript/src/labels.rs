//! What a record says about its run: task, score, expectations and fields to group by.

use serde_json::Value;
use tracewhy_chat::value::{Json, structured};
use tracewhy_chat::{ToolUse, error_text, one_or_many};
use tracewhy_input::cell::excerpt;
use tracewhy_io::mask::is_secret_name;
use tracewhy_model::run::{Arguments, ChosenBy, ExpectedCall};

use crate::draft::Draft;
use crate::notes::Note;
use crate::roles::{Labels, Role, Roles, plain_name};
use crate::{outcome, scores};

/// Every run's fields are held in memory at once.
const MAX_FIELDS: usize = 32;
/// Keys that hold a run's content or its measurements, and so are no use for grouping.
const NOT_FIELDS: &[&str] = &[
    "input",
    "output",
    "prompt",
    "question",
    "query",
    "answer",
    "finalanswer",
    "finaloutput",
    "finalresult",
    "response",
    "content",
    "system",
    "systemprompt",
    "instructions",
    "instruction",
    "timestamp",
    "createdat",
    "starttime",
    "endtime",
    "duration",
    "seconds",
    "latency",
    "cost",
    "inputtokens",
    "outputtokens",
    "prompttokens",
    "completiontokens",
    "totaltokens",
    "traceback",
];

/// Sets each role from its usual names.
pub(crate) fn apply_usual(draft: &mut Draft, labels: &Labels<'_>, roles: &Roles) {
    draft.scores.splice(..0, scores::in_record(labels));
    for role in Role::all() {
        let Some((name, value)) = roles.get(role, labels) else {
            continue;
        };
        // An object of several scores is among the named ones.
        if role != Role::Score
            || scores::within(&name, &value)
                .iter()
                .all(|it| it.group.is_empty())
        {
            apply(draft, role, &name, &value);
        }
    }
}

/// Gives `role` the `value` that was found under `name`.
pub(crate) fn apply(draft: &mut Draft, role: Role, name: &str, value: &Value) {
    let run = &mut draft.run;
    match role {
        Role::Id => {
            let former = std::mem::replace(&mut run.head.id, value.label());
            draft.other_ids.push(former);
        }
        Role::Task => draft.set_task("", value.label()),
        Role::Trial => run.head.trial = value.label(),
        Role::Score => scores::set_headline(draft, name, value, ChosenBy::Name),
        Role::Expected | Role::Answer if !fits(role, name, value) => {}
        Role::Expected => {
            run.expected.calls = expected_calls(value);
            if run.expected.calls.is_none() && value.is_set() {
                draft.note(
                    Note::UnreadableExpected,
                    format!("`{}`", excerpt(&value.text())),
                );
            }
        }
        Role::Answer => run.expected.answers = answers(value),
        Role::Error => outcome::end_with_error(&mut run.head, &error_text(value)),
        Role::Status => outcome::end_with_status(&mut run.head, value.str()),
        Role::Messages | Role::Side => {}
    }
}

/// Whether `value` can play `role`. A bare `expected` is an answer unless it lists calls.
pub(crate) fn fits(role: Role, name: &str, value: &Value) -> bool {
    let value = value.decoded();
    let lists_calls = value.is_array() && value.items().iter().all(Value::is_object);
    name != "expected"
        || (role == Role::Expected) == (lists_calls && expected_calls(&value).is_some())
}

pub(crate) fn answers(value: &Value) -> Vec<String> {
    let list = structured(value.str()).filter(Value::is_array);
    let texts = one_or_many(list.as_ref().unwrap_or(value))
        .iter()
        .map(Json::text);
    texts.filter(|text| !text.trim().is_empty()).collect()
}

/// A list of calls or of tool names, which may be written as text. None if it is neither.
pub(crate) fn expected_calls(value: &Value) -> Option<Vec<ExpectedCall>> {
    let is_name = |name: &str| {
        !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "_-.:/".contains(c))
    };
    let by_name = |name: &str| {
        let tool = name.trim().trim_matches(['\'', '"']);
        is_name(tool).then(|| ExpectedCall {
            tool: tool.into(),
            arguments: "{}".into(),
        })
    };
    let call = |item: &Value| {
        let item = item.decoded();
        if let Some(name) = item.as_str() {
            return by_name(name);
        }
        let ToolUse {
            tool, arguments, ..
        } = ToolUse::parse(&item);
        let arguments = match arguments {
            Arguments::Json(text) => text,
            Arguments::Unrecorded => "{}".into(),
            Arguments::Unparsed(_) => return None,
        };
        (!tool.is_empty()).then_some(ExpectedCall { tool, arguments })
    };
    match &*value.decoded() {
        Value::Null => None,
        Value::String(names) => names
            .trim()
            .trim_matches(['[', ']'])
            .split([',', ';', '|'])
            .map(by_name)
            .collect(),
        calls => one_or_many(calls).iter().map(call).collect(),
    }
}

/// Keeps the short values that play no role as fields.
pub(crate) fn add_fields<'a>(
    draft: &mut Draft,
    entries: impl IntoIterator<Item = (&'a str, &'a Value)>,
    roles: &Roles,
) {
    for (key, value) in entries {
        let fields = &draft.run.head.fields;
        if value.is_array()
            || value.is_object()
            || fields.len() >= MAX_FIELDS
            || fields.contains_key(key)
        {
            continue;
        }
        let name = plain_name(key);
        if !(roles.is_role(&name)
            || NOT_FIELDS.contains(&name.as_str())
            || holds_secret(key, value))
        {
            draft.set_field(key, value);
        }
    }
}

/// Keeps what an experiment varied as fields, whatever their names mean elsewhere.
pub(crate) fn add_settings(draft: &mut Draft, settings: &Value) {
    for (key, value) in settings.entries() {
        let fields = &draft.run.head.fields;
        let has_room = fields.len() < MAX_FIELDS && !fields.contains_key(key);
        if has_room && !value.is_array() && !value.is_object() && !is_secret_name(key) {
            draft.set_field(key, value);
        }
    }
}

/// A check may be named after what it guards, as `hides_password` is, and its result is no secret.
fn holds_secret(key: &str, value: &Value) -> bool {
    let is_result = |score: f64| (0.0..=1.0).contains(&score);
    is_secret_name(key) && !outcome::score(value).is_ok_and(|it| it.is_some_and(is_result))
}

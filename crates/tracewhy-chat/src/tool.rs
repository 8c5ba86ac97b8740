//! Calls of tools and their results, in the shape of any chat API or framework.

use serde_json::Value;
use tracewhy_input::cell::Cell;
use tracewhy_input::json::parse;
use tracewhy_model::run::{Arguments, Reply};

use crate::message::{is_blocks, result_text};
use crate::value::{Json, canonical, structured};

const CALL_IDS: &[&str] = &["call_id", "tool_call_id", "tool_use_id", "toolCallId", "id"];
pub(crate) const TOOL_NAMES: &[&str] = &[
    "tool",
    "tool_name",
    "toolName",
    "tool.name",
    "function_name",
    "function",
    "name",
];
pub(crate) const ARGUMENTS: &[&str] = &[
    "arguments",
    "args",
    "kwargs",
    "input",
    "tool.args",
    "tool_input",
    "tool_args",
    "parameters",
    "params",
    "action_input",
    "action",
];
pub(crate) const RESULTS: &[&str] = &[
    "response",
    "result",
    "output",
    "observation",
    "tool_output",
    "content",
];

/// A call as the model asked for it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolUse<A = Arguments> {
    /// Pairs it with its result. It may be empty.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// What it is given.
    pub arguments: A,
}

/// What a call gave.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolResult {
    /// The call's id, which may be empty.
    pub id: String,
    /// The tool's name, which may be empty.
    pub tool: String,
    /// What came back.
    pub reply: Reply,
    /// Whether the log says that the call failed.
    pub flagged: bool,
}

/// A form in which arguments are kept: [`Arguments`] to compare them, or a [`Value`] to send them on.
pub trait Kept {
    /// From the value in a message. None if the message leaves it out.
    fn of(written: Option<&Value>) -> Self;
}

impl Kept for Arguments {
    fn of(written: Option<&Value>) -> Self {
        match written {
            None => Self::Unrecorded,
            Some(Value::Null) => written_arguments(""),
            Some(Value::String(text)) => written_arguments(text),
            Some(other) => Self::Json(canonical(other)),
        }
    }
}

/// An object in the order of its keys or, if the model wrote broken JSON, that text as a string.
impl Kept for Value {
    fn of(written: Option<&Value>) -> Self {
        match written {
            Some(Self::String(text)) if !text.trim().is_empty() => {
                serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into())
            }
            None | Some(Self::Null | Self::String(_)) => Self::Object(Default::default()),
            Some(other) => other.clone(),
        }
    }
}

/// An id goes back to the server that gave it, and may carry a signature, so it is never shortened.
fn id(holder: &Value) -> String {
    match holder.any(CALL_IDS) {
        Value::String(id) => id.trim().into(),
        other => other.label(),
    }
}

impl<A: Kept> ToolUse<A> {
    /// Reads a call, with any wrapper that an API puts around it.
    pub fn parse(call: &Value) -> Self {
        let inner = |value: &'_ Value, key| value.any(&[key]).is_object();
        let call = if inner(call, "tool_call") {
            &call["tool_call"]
        } else {
            call
        };
        let function = if inner(call, "function") {
            &call["function"]
        } else {
            call
        };
        let is_written = function
            .entries()
            .any(|(key, _)| ARGUMENTS.contains(&key.as_str()));
        Self {
            id: id(call),
            tool: function.any(TOOL_NAMES).label(),
            arguments: A::of(is_written.then(|| function.any(ARGUMENTS))),
        }
    }
}

/// Arguments that are written as text, which should be JSON.
pub fn written_arguments(text: &str) -> Arguments {
    match parse(text) {
        _ if text.trim().is_empty() => Arguments::Json("{}".into()),
        Ok(value) => Arguments::Json(canonical(&value.decoded())),
        Err(_) => Arguments::Unparsed(text.into()),
    }
}

impl ToolResult {
    /// Reads a result, or the result within a call.
    pub fn parse(result: &Value) -> Self {
        let content = result.any(RESULTS);
        let error = result.any(&["error"]);
        let flagged = !error_text(error).is_empty()
            || [result, content]
                .iter()
                .any(|v| v.any(&["is_error", "isError"]).is_set())
            || result.any(&["status"]) == "error";
        let mut text = result_text(content);
        if flagged && text.is_empty() && !error.is_boolean() {
            text = error.get("message").unwrap_or(error).text();
        }
        let is_recorded = !text.is_empty() || RESULTS.iter().any(|key| result.has(key));
        let tool = match result.any(TOOL_NAMES) {
            Value::Null => result.any(&["tool_call"]).any(TOOL_NAMES),
            tool => tool,
        };
        Self {
            id: id(result),
            tool: tool.label(),
            reply: if is_recorded {
                Reply::Text(text)
            } else {
                Reply::Unrecorded
            },
            flagged,
        }
    }

    /// A result that a span holds as text, which may be JSON that wraps it.
    pub fn written(text: &str) -> Self {
        let wrapper = text
            .contains("\"content\"")
            .then(|| structured(text))
            .flatten();
        let wrapper = wrapper.map(|value| value.get("kwargs").cloned().unwrap_or(value));
        match wrapper {
            Some(wrapper) if is_blocks(&wrapper["content"]) || wrapper.has("tool_call_id") => {
                Self::parse(&wrapper)
            }
            _ => Self {
                reply: Reply::Text(serde_json::from_str(text).unwrap_or_else(|_| text.into())),
                ..Self::default()
            },
        }
    }
}

/// The words of an error, which may be an object. Empty if `error` says that there was none.
pub fn error_text(error: &Value) -> String {
    let kind = error
        .any(&["type", "exception_type", "code", "name"])
        .text();
    let message = error.any(&["message", "exception_message"]).text();
    let cell = Cell::Text(error.str());
    match (kind.is_empty(), message.is_empty()) {
        _ if !error.is_set() => String::new(),
        _ if error.is_string() && (cell.is_missing() || cell.flag() == Some(false)) => {
            String::new()
        }
        (true, true) => error.text(),
        (false, false) => format!("{kind}: {message}"),
        _ => kind + &message,
    }
}

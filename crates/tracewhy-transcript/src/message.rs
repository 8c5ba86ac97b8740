//! One message, in the shape of any chat API or framework.
//!
//! Logs mix these shapes freely, so a message is recognised by its own keys and not by its file.

use serde_json::Value;
use tracewhy_input::cell::is_one_of;
use tracewhy_input::json::parse;
use tracewhy_model::run::{Arguments, Reply};

use crate::outcome::error_text;
use crate::value::{Json, canonical, structured};

const CALL_IDS: &[&str] = &["call_id", "tool_call_id", "tool_use_id", "toolCallId", "id"];
const TOOL_NAMES: &[&str] = &[
    "tool",
    "tool_name",
    "toolName",
    "tool.name",
    "function_name",
    "function",
    "name",
];
const ARGUMENTS: &[&str] = &[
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
const RESULTS: &[&str] = &[
    "response",
    "result",
    "output",
    "observation",
    "tool_output",
    "content",
];

const CALL_TYPES: &[&str] = &[
    "tool_use",
    "tool_call",
    "tool-call",
    "server_tool_use",
    "mcp_tool_use",
];
const TEXT_TYPES: &[&str] = &["text", "input_text", "output_text", "refusal"];
const MEDIA_TYPES: &[&str] = &[
    "image",
    "image_url",
    "input_image",
    "audio",
    "input_audio",
    "video",
    "file",
    "input_file",
    "document",
    "blob",
    "uri",
    "resource",
];
const SPEAKERS: &[(Speaker, &[&str])] = &[
    (Speaker::System, &["system", "developer", "SystemMessage"]),
    (Speaker::User, &["user", "human", "HumanMessage"]),
    (
        Speaker::Agent,
        &[
            "assistant",
            "ai",
            "model",
            "agent",
            "gpt",
            "AIMessage",
            "AIMessageChunk",
        ],
    ),
    (
        Speaker::Tool,
        &[
            "tool",
            "function",
            "ipython",
            "tool-response",
            "ToolMessage",
        ],
    ),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Speaker {
    System,
    User,
    Agent,
    Tool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Message {
    pub(crate) speaker: Speaker,
    /// The agent's name, where the log gives one.
    pub(crate) name: String,
    pub(crate) parts: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Part {
    Text(String),
    Call(Request),
    Result(Response),
}

/// A call as the model asked for it. The id may be empty.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Request {
    pub(crate) id: String,
    pub(crate) tool: String,
    pub(crate) arguments: Arguments,
}

/// What a call gave. The id and the tool may be empty.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Response {
    pub(crate) id: String,
    pub(crate) tool: String,
    pub(crate) reply: Reply,
    pub(crate) flagged: bool,
}

impl Message {
    pub(crate) fn new(speaker: Speaker, parts: Vec<Part>) -> Self {
        Self {
            speaker,
            name: String::new(),
            parts,
        }
    }

    pub(crate) fn saying(speaker: Speaker, text: impl Into<String>) -> Self {
        Self::new(speaker, vec![Part::Text(text.into())])
    }

    /// None if `value` has the shape of no message.
    pub(crate) fn parse(value: &Value) -> Option<Self> {
        let kind = value.any(&["type"]).str();
        let role = value.any(&["role", "from", "speaker"]).str().trim();
        if !role.is_empty() {
            return Some(Self::spoken(role, value));
        }
        // LangChain's two serialisations, and the wrapper of a choice or of OpenInference.
        if kind == "constructor" {
            return Some(Self::spoken(
                value["id"].items().last()?.str(),
                &value["kwargs"],
            ));
        }
        if let wrapped @ Value::Object(_) = value.any(&["message"]) {
            return Self::parse(wrapped).or_else(|| Some(Self::spoken("assistant", wrapped)));
        }
        let body = Some(value.any(&["data"]))
            .filter(|data| data.is_object())
            .unwrap_or(value);
        if speaker(kind).is_some() && body.has("content") {
            return Some(Self::spoken(kind, body));
        }
        let mut parts = Vec::new();
        (kind == "reasoning" || push_item(value, &mut parts)).then(|| {
            let is_result = matches!(parts.first(), Some(Part::Result(_)));
            Self::new(
                if is_result {
                    Speaker::Tool
                } else {
                    Speaker::Agent
                },
                parts,
            )
        })
    }

    /// A role that is none of the usual ones is the name of an agent.
    fn spoken(role: &str, value: &Value) -> Self {
        let known =
            speaker(role).or_else(|| value["tool_call_id"].is_set().then_some(Speaker::Tool));
        let mut message = Self::new(known.unwrap_or(Speaker::Agent), Vec::new());
        if message.speaker == Speaker::Agent {
            message.name = if known.is_some() {
                value.any(&["name"]).label()
            } else {
                // A note in brackets says how or to whom the agent speaks.
                let noted = role.split_once(" (").filter(|_| role.ends_with(')'));
                noted.map_or(role, |(name, _)| name).into()
            };
        }
        let content = value.any(&["content", "parts", "contents", "text", "value", "refusal"]);
        let parts = &mut message.parts;
        if message.speaker == Speaker::Tool {
            let results = content
                .items()
                .iter()
                .filter(|part| is_result(part["type"].str()));
            let results = results.chain(value.any(&["tool_messages"]).items());
            parts.extend(results.map(|result| Part::Result(Response::parse(result))));
            if parts.is_empty() {
                let mut response = Response::parse(value);
                if response.reply == Reply::Unrecorded && !content.is_null() {
                    response.reply = Reply::Text(result_text(content));
                }
                parts.push(Part::Result(response));
            }
            return message;
        }
        push_content(content, parts);
        let calls = match value.any(&["tool_calls", "toolCalls", "function_call"]) {
            calls if calls.is_set() => calls,
            _ => &value.any(&["additional_kwargs"])["tool_calls"],
        };
        let listed = !parts.iter().any(|part| matches!(part, Part::Call(_)));
        for call in one_or_many(&calls.decoded()).iter().filter(|_| listed) {
            push_call(call, parts);
        }
        for call in value.any(&["invalid_tool_calls"]).items() {
            push_call(call, parts);
        }
        message
    }

    /// All that it says.
    pub(crate) fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

fn speaker(role: &str) -> Option<Speaker> {
    let known = SPEAKERS.iter().find(|(_, roles)| is_one_of(role, roles));
    known.map(|(speaker, _)| *speaker)
}

/// The items of a list, or any other value but null as a list of one.
pub(crate) fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

fn is_result(kind: &str) -> bool {
    let endings = [
        "tool_result",
        "tool-result",
        "_call_response",
        "_call_output",
    ];
    endings.iter().any(|ending| kind.ends_with(ending))
}

/// Adds an entry that has no speaker: an item of the Responses API, or a call with its result.
fn push_item(item: &Value, parts: &mut Vec<Part>) -> bool {
    let kind = item.any(&["type"]).str();
    if is_result(kind) {
        parts.push(Part::Result(Response::parse(item)));
        return true;
    }
    let has_tool = item.any(&TOOL_NAMES[..TOOL_NAMES.len() - 1]).is_set()
        || item.has("name") && ARGUMENTS.iter().any(|key| item.has(key));
    if !(has_tool || CALL_TYPES.contains(&kind) || kind.ends_with("_call")) {
        return false;
    }
    let count = parts.len();
    push_call(item, parts);
    // A tool that the provider hosts has no call id, and its result is not shown.
    if let (Some(hosted), [Part::Call(request)]) = (kind.strip_suffix("_call"), &mut parts[count..])
        && request.tool.is_empty()
    {
        request.tool = hosted.into();
        if !item.has("call_id") {
            let (id, reply) = (request.id.clone(), Reply::Unrecorded);
            let flagged = item["status"] == "failed";
            parts.push(Part::Result(Response {
                id,
                reply,
                flagged,
                tool: hosted.into(),
            }));
        }
    }
    true
}

/// Adds a call, and its result if that is written in the same place.
fn push_call(call: &Value, parts: &mut Vec<Part>) {
    let request = Request::parse(call);
    let is_answered =
        RESULTS.iter().any(|key| !call.any(&[key]).is_null()) || call.any(&["error"]).is_set();
    let response = is_answered.then(|| Response {
        id: request.id.clone(),
        tool: request.tool.clone(),
        ..Response::parse(call)
    });
    parts.push(Part::Call(request));
    parts.extend(response.map(Part::Result));
}

fn push_content(content: &Value, parts: &mut Vec<Part>) {
    for part in one_or_many(content) {
        let part = Some(part.any(&["message_content"]))
            .filter(|p| p.is_object())
            .unwrap_or(part);
        let kind = part.any(&["type"]).str();
        let text = part.any(&["text", "content", "refusal"]);
        if !part.is_object() {
            parts.push(Part::Text(part.text()));
        } else if let call @ Value::Object(_) =
            part.any(&["function_call", "functionCall", "toolUse"])
        {
            parts.push(Part::Call(Request::parse(call)));
        } else if let result @ Value::Object(_) =
            part.any(&["function_response", "functionResponse", "toolResult"])
        {
            parts.push(Part::Result(Response::parse(result)));
        } else if TEXT_TYPES.contains(&kind) || kind.is_empty() && text.is_string() {
            let is_thought = part.any(&["thought"]).is_set();
            parts.extend((!is_thought).then(|| Part::Text(text.text())));
        } else if MEDIA_TYPES.contains(&kind) {
            parts.push(Part::Text(format!("[{kind}]")));
        } else if !kind.is_empty() {
            push_item(part, parts);
        } else if content.is_object() {
            parts.push(Part::Text(canonical(part)));
        }
    }
}

impl Request {
    pub(crate) fn parse(call: &Value) -> Self {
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
        Self {
            id: call.any(CALL_IDS).label(),
            tool: function.any(TOOL_NAMES).label(),
            arguments: match function.any(ARGUMENTS) {
                Value::Null if ARGUMENTS.iter().any(|key| function.has(key)) => {
                    written_arguments("")
                }
                given => arguments(given),
            },
        }
    }
}

pub(crate) fn arguments(value: &Value) -> Arguments {
    match value {
        Value::Null => Arguments::Unrecorded,
        Value::String(text) => written_arguments(text),
        other => Arguments::Json(canonical(other)),
    }
}

pub(crate) fn written_arguments(text: &str) -> Arguments {
    match parse(text) {
        _ if text.trim().is_empty() => Arguments::Json("{}".into()),
        Ok(value) => Arguments::Json(canonical(&value.decoded())),
        Err(_) => Arguments::Unparsed(text.into()),
    }
}

impl Response {
    pub(crate) fn parse(result: &Value) -> Self {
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
            id: result.any(CALL_IDS).label(),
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
    pub(crate) fn written(text: &str) -> Self {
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

/// Whether `value` is a list of text and media, rather than data.
fn is_blocks(value: &Value) -> bool {
    let is_block = |item: &Value| {
        let kind = item["type"].str();
        TEXT_TYPES.contains(&kind) && item.any(&["text", "content"]).is_string()
            || MEDIA_TYPES[..3].contains(&kind)
    };
    !value.items().is_empty() && value.items().iter().all(is_block)
}

/// The text of a result or of a prompt, without the blocks that wrap it.
pub(crate) fn result_text(content: &Value) -> String {
    let Some(blocks) = [content, content.any(&["content"])]
        .into_iter()
        .find(|v| is_blocks(v))
    else {
        return content.text();
    };
    let mut message = Message::new(Speaker::Tool, Vec::new());
    push_content(blocks, &mut message.parts);
    message.text()
}

/// The messages of a request or a response, or of a bare list.
pub(crate) fn messages_in(value: &Value) -> Vec<Message> {
    let lists = [
        "messages",
        "contents",
        "choices",
        "candidates",
        "generations",
        "output",
        "input",
    ];
    let parse = |item: &Value| Message::parse(item).or_else(|| Message::parse(&item["content"]));
    match value.any(&lists) {
        // Further choices are alternatives that the agent did not take.
        Value::Array(items) if value.has("choices") || value.has("candidates") => {
            items.iter().take(1).filter_map(parse).collect()
        }
        Value::Array(items) if !value.has("role") => items
            .iter()
            .flat_map(one_or_many)
            .filter_map(parse)
            .collect(),
        _ => one_or_many(value).iter().filter_map(parse).collect(),
    }
}

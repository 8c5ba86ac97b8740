//! One message, in the shape of any chat API or framework.
//!
//! Logs mix these shapes freely, so a message is recognised by its own keys and not by its file.

use serde_json::Value;
use tracewhy_input::cell::is_one_of;
use tracewhy_model::run::{Arguments, Reply};

use crate::tool::{ARGUMENTS, Kept, RESULTS, TOOL_NAMES, ToolResult, ToolUse};
use crate::value::{Json, canonical};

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

/// Who a message is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaker {
    /// Whoever instructs the model.
    System,
    /// A person, or a simulated one.
    User,
    /// The model.
    Agent,
    /// A tool that it called.
    Tool,
}

/// One turn of a conversation. `A` is the [form](Kept) of its calls' arguments.
#[derive(Debug, Clone, PartialEq)]
pub struct Message<A = Arguments> {
    /// Who it is from.
    pub speaker: Speaker,
    /// The agent's name, where the log gives one.
    pub name: String,
    /// What it holds, without hidden reasoning.
    pub parts: Vec<Part<A>>,
}

/// A part of a message.
#[derive(Debug, Clone, PartialEq)]
pub enum Part<A = Arguments> {
    /// Words, or a mark such as `[image]`.
    Text(String),
    /// A call of a tool.
    Call(ToolUse<A>),
    /// The result of one.
    Result(ToolResult),
}

impl Message {
    /// None if `value` has the shape of no message.
    pub fn parse(value: &Value) -> Option<Self> {
        Self::parse_as(value)
    }
}

impl<A: Kept> Message<A> {
    /// A message without a name.
    pub fn new(speaker: Speaker, parts: Vec<Part<A>>) -> Self {
        Self {
            speaker,
            name: String::new(),
            parts,
        }
    }

    /// A message of words alone.
    pub fn saying(speaker: Speaker, text: impl Into<String>) -> Self {
        Self::new(speaker, vec![Part::Text(text.into())])
    }

    /// As [`Message::parse`], for any form of arguments.
    pub(crate) fn parse_as(value: &Value) -> Option<Self> {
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
            return Self::parse_as(wrapped).or_else(|| Some(Self::spoken("assistant", wrapped)));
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
    pub(crate) fn spoken(role: &str, value: &Value) -> Self {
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
            parts.extend(results.map(|result| Part::Result(ToolResult::parse(result))));
            if parts.is_empty() {
                let mut response = ToolResult::parse(value);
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
    pub fn text(&self) -> String {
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
pub fn one_or_many(value: &Value) -> &[Value] {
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
fn push_item<A: Kept>(item: &Value, parts: &mut Vec<Part<A>>) -> bool {
    let kind = item.any(&["type"]).str();
    if is_result(kind) {
        parts.push(Part::Result(ToolResult::parse(item)));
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
            parts.push(Part::Result(ToolResult {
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
fn push_call<A: Kept>(call: &Value, parts: &mut Vec<Part<A>>) {
    let request = ToolUse::parse(call);
    let is_answered =
        RESULTS.iter().any(|key| !call.any(&[key]).is_null()) || call.any(&["error"]).is_set();
    let response = is_answered.then(|| ToolResult {
        id: request.id.clone(),
        tool: request.tool.clone(),
        ..ToolResult::parse(call)
    });
    parts.push(Part::Call(request));
    parts.extend(response.map(Part::Result));
}

fn push_content<A: Kept>(content: &Value, parts: &mut Vec<Part<A>>) {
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
            parts.push(Part::Call(ToolUse::parse(call)));
        } else if let result @ Value::Object(_) =
            part.any(&["function_response", "functionResponse", "toolResult"])
        {
            parts.push(Part::Result(ToolResult::parse(result)));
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

/// Whether `value` is a list of text and media, rather than data.
pub(crate) fn is_blocks(value: &Value) -> bool {
    let is_block = |item: &Value| {
        let kind = item["type"].str();
        TEXT_TYPES.contains(&kind) && item.any(&["text", "content"]).is_string()
            || MEDIA_TYPES[..3].contains(&kind)
    };
    !value.items().is_empty() && value.items().iter().all(is_block)
}

/// The text of a result or of a prompt, without the blocks that wrap it.
pub fn result_text(content: &Value) -> String {
    let Some(blocks) = [content, content.any(&["content"])]
        .into_iter()
        .find(|v| is_blocks(v))
    else {
        return content.text();
    };
    let mut message = <Message>::new(Speaker::Tool, Vec::new());
    push_content(blocks, &mut message.parts);
    message.text()
}

/// The messages of a request or a response, or of a bare list.
pub fn messages_in(value: &Value) -> Vec<Message> {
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

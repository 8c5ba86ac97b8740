//! Requests to JSON and JSON to replies, one module a protocol.

mod anthropic;
mod openai;

use serde_json::Value;

use crate::endpoint::Target;
use crate::{Protocol, Reply, Request, ToolCall};

pub(crate) fn encode(target: &Target, request: &Request) -> Value {
    let mut body = match target.protocol {
        Protocol::OpenAi => openai::encode(request, target.is_openai),
        Protocol::Anthropic => anthropic::encode(request),
    };
    body["model"] = target.model.as_str().into();
    if let Some(temperature) = request.temperature {
        body["temperature"] = temperature.into();
    }
    body
}

/// None if `body` is not a reply of the protocol.
pub(crate) fn decode(protocol: Protocol, body: &Value, request: &Request) -> Option<Reply> {
    let mut reply = match protocol {
        Protocol::OpenAi => openai::decode(body),
        Protocol::Anthropic => anthropic::decode(body, request),
    }?;
    // Some servers give calls no id, and a result needs one.
    for (index, call) in reply.calls.iter_mut().enumerate() {
        if call.id.is_empty() {
            call.id = format!("call_{}_{index}", request.messages.len());
        }
    }
    Some(reply)
}

fn call(id: &Value, name: &Value, arguments: &Value) -> Option<ToolCall> {
    let none = || Value::Object(Default::default());
    Some(ToolCall {
        id: id.as_str().unwrap_or_default().into(),
        name: name.as_str()?.into(),
        arguments: match arguments {
            Value::Null => none(),
            Value::String(text) if text.trim().is_empty() => none(),
            Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| arguments.clone()),
            _ => arguments.clone(),
        },
    })
}

/// A call's arguments as an object. A server refuses a conversation that has any others in it.
fn arguments(call: &ToolCall) -> Value {
    match &call.arguments {
        Value::Object(_) => call.arguments.clone(),
        broken => serde_json::json!({ "invalid_json": broken }),
    }
}

/// The words of a list of blocks, without reasoning.
fn text_of(blocks: &[Value]) -> String {
    let texts = blocks.iter().filter(|block| block["type"] == "text");
    texts.filter_map(|block| block["text"].as_str()).collect()
}

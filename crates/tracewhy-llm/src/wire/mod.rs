//! Requests to JSON, one module a protocol, and replies from it.

mod anthropic;
mod openai;

use serde_json::Value;
use tracewhy_chat::{Completion, Part, ToolUse};

use crate::endpoint::Target;
use crate::{Protocol, Reply, Request, Tokens, ToolCall};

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
    let has_shape = match protocol {
        Protocol::OpenAi => body["choices"].is_array(),
        Protocol::Anthropic => body["content"].is_array(),
    };
    let Completion {
        message,
        stop,
        usage,
    } = Completion::parse(body).filter(|_| has_shape)?;
    let has_answer_tool = protocol == Protocol::Anthropic && request.schema.is_some();
    let (mut text, mut calls, mut answers) = (String::new(), Vec::new(), Vec::new());
    for part in message.parts {
        match part {
            Part::Text(words) => text += &words,
            Part::Call(call) if call.tool.is_empty() => return None,
            Part::Call(call) if has_answer_tool && call.tool == anthropic::ANSWER_TOOL => {
                answers.push(call.arguments.to_string());
            }
            Part::Call(ToolUse {
                mut id,
                tool: name,
                arguments,
            }) => {
                // Some servers give calls no id, and a result needs one.
                if id.is_empty() {
                    id = format!("call_{}_{}", request.messages.len(), calls.len());
                }
                calls.push(ToolCall {
                    id,
                    name,
                    arguments,
                });
            }
            Part::Result(_) => {}
        }
    }
    answers.dedup();
    let counts = usage.input_tokens.zip(usage.output_tokens);
    let reused_input = usage.cached_tokens.unwrap_or(0);
    Some(Reply {
        text: if answers.is_empty() {
            text
        } else {
            answers.join("\n")
        },
        calls,
        stop,
        tokens: counts.map(|(input, output)| Tokens {
            input,
            reused_input,
            output,
        }),
        cached: false,
    })
}

/// A call's arguments as an object. A server refuses a conversation that has any others in it.
fn arguments(call: &ToolCall) -> Value {
    match &call.arguments {
        Value::Object(_) => call.arguments.clone(),
        broken => serde_json::json!({ "invalid_json": broken }),
    }
}

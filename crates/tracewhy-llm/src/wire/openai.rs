//! Chat completions.

use serde_json::{Value, json};

use super::arguments;
use crate::{Message, Request};

/// OpenAI's own service has renamed `max_tokens`, and most of those that follow it have not.
pub(super) fn encode(request: &Request, is_openai: bool) -> Value {
    let limit = if is_openai {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    let messages = Vec::from_iter(request.messages.iter().map(message));
    let mut body = json!({ "messages": messages, limit: request.max_tokens });
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
            json!({"type": "function", "function": function})
        });
        body["tools"] = tools.collect();
        if request.must_call {
            body["tool_choice"] = "required".into();
        }
    }
    if let Some(schema) = &request.schema {
        let format = json!({"name": "answer", "schema": schema, "strict": is_closed(schema)});
        body["response_format"] = json!({"type": "json_schema", "json_schema": format});
    }
    if let Some(seed) = request.seed {
        body["seed"] = seed.into();
    }
    body
}

fn message(message: &Message) -> Value {
    match message {
        Message::System(text) => json!({"role": "system", "content": text}),
        Message::User(text) => json!({"role": "user", "content": text}),
        Message::Assistant { text, calls } => {
            let mut message = json!({"role": "assistant", "content": text});
            if !calls.is_empty() {
                let calls = calls.iter().map(|call| {
                    let function =
                        json!({"name": call.name, "arguments": arguments(call).to_string()});
                    json!({"id": call.id, "type": "function", "function": function})
                });
                message["tool_calls"] = calls.collect();
            }
            message
        }
        Message::Tool { call_id, text, .. } => {
            json!({"role": "tool", "tool_call_id": call_id, "content": text})
        }
    }
}

/// Whether every object requires all its properties and allows no others, as strict mode demands.
fn is_closed(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().all(is_closed),
        Value::Object(entries) => {
            let names = schema["properties"].as_object();
            let is_required = |name: &String| {
                let mut required = schema["required"].as_array().into_iter().flatten();
                required.any(|it| it == name)
            };
            let is_object = schema["type"] == "object" || names.is_some();
            let is_shut = schema["additionalProperties"] == false
                && names.is_none_or(|names| names.keys().all(is_required));
            (!is_object || is_shut) && entries.values().all(is_closed)
        }
        _ => true,
    }
}

//! Anthropic's messages.

use serde_json::{Value, json};

use super::arguments;
use crate::{Message, Request};

/// A schema is sent as a tool that must be called, which needs no newer feature of the protocol.
pub(super) const ANSWER_TOOL: &str = "give_answer";

pub(super) fn encode(request: &Request) -> Value {
    let mut system = Vec::new();
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    // An empty block of text is refused.
    let words =
        |text: &str| (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}));
    for message in &request.messages {
        let (role, blocks): (_, Vec<_>) = match message {
            Message::System(text) => {
                system.push(text.as_str());
                continue;
            }
            Message::User(text) => ("user", words(text).into_iter().collect()),
            Message::Assistant { text, calls } => {
                let calls = calls.iter().map(|call| {
                    json!({"type": "tool_use", "id": call.id, "name": call.name, "input": arguments(call)})
                });
                ("assistant", words(text).into_iter().chain(calls).collect())
            }
            Message::Tool {
                call_id,
                text,
                is_error,
            } => {
                let result = json!({"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error});
                ("user", vec![result])
            }
        };
        // The results of parallel calls must come in one turn.
        match turns.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => turns.push((role, blocks)),
        }
    }
    let turns = turns
        .iter()
        .map(|(role, blocks)| json!({"role": role, "content": blocks}));
    let mut body = json!({"messages": Vec::from_iter(turns), "max_tokens": request.max_tokens});
    if !system.is_empty() {
        body["system"] = system.join("\n\n").into();
    }
    let tool = |name: &str, description: &str, schema: &Value| json!({"name": name, "description": description, "input_schema": schema});
    let offered = request
        .tools
        .iter()
        .map(|it| tool(&it.name, &it.description, &it.parameters));
    let may_answer = !request.must_call || request.tools.is_empty();
    let answer = request.schema.iter().filter(|_| may_answer);
    let answer = answer.map(|schema| tool(ANSWER_TOOL, "Gives the final answer.", schema));
    let tools: Vec<_> = offered.chain(answer).collect();
    if !tools.is_empty() {
        body["tools"] = tools.into();
        if request.must_call || request.schema.is_some() {
            body["tool_choice"] = json!({"type": "any"});
        }
    }
    body
}

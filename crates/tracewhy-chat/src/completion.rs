//! A model's reply to one request, as chat completions and Anthropic's messages give it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tracewhy_model::run::Usage;

use crate::value::Json;
use crate::{Message, usage};

/// The body of a response.
#[derive(Debug, Clone, PartialEq)]
pub struct Completion {
    /// What the model said, with the arguments of its calls as it wrote them.
    pub message: Message<Value>,
    /// Why it ended. A reply with calls may say that it is done.
    pub stop: Stop,
    /// What it consumed.
    pub usage: Usage,
}

/// Why a reply ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The model had finished.
    Done,
    /// It waits for the results of its calls.
    ToolCalls,
    /// It was cut off, so its text and calls may be incomplete.
    Length,
    /// The model or a filter refused.
    Refused,
}

impl Completion {
    /// None if `body` is no reply, or says that the model failed.
    pub fn parse(body: &Value) -> Option<Self> {
        let choice = &body["choices"][0];
        let message = match &choice["message"] {
            Value::Null => Some(body).filter(|body| body["content"].is_array()),
            message => Some(message).filter(|message| message.is_object()),
        }?;
        let stop = match choice["finish_reason"]
            .as_str()
            .or(body["stop_reason"].as_str())
        {
            _ if !matches!(
                message["content"],
                Value::Null | Value::String(_) | Value::Array(_)
            ) =>
            {
                return None;
            }
            _ if !message["refusal"].str().is_empty() => Stop::Refused,
            Some("content_filter" | "refusal") => Stop::Refused,
            Some("length" | "model_length" | "max_tokens" | "model_context_window_exceeded") => {
                Stop::Length
            }
            Some("error") => return None,
            _ => Stop::Done,
        };
        Some(Self {
            message: Message::spoken("assistant", message),
            stop,
            usage: usage::parse(&body["usage"]),
        })
    }
}

//! An agent's tools and settings, and what it consumed, as the APIs write them.

use serde_json::Value;
use tracewhy_io::mask::is_secret_name;
use tracewhy_model::run::{Setup, ToolSchema, Usage};

use crate::message::one_or_many;
use crate::value::{Json, canonical, squeezed};

/// Settings that sit beside the messages of a request.
const SAMPLING: &[&str] = &[
    "temperature",
    "top_p",
    "top_k",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "reasoning_effort",
    "reasoning",
    "thinking",
    "tool_choice",
    "parallel_tool_calls",
    "max_steps",
    "max_turns",
    "frequency_penalty",
    "presence_penalty",
];
/// Keys among settings that are something else, or that differ between repeats by design.
const NOT_SETTINGS: &[&str] = &[
    "model",
    "modelname",
    "messages",
    "tools",
    "functions",
    "seed",
    "stream",
    "user",
    "id",
    "createdat",
    "completedat",
    "previousresponseid",
    "finishreason",
    "system",
    "systeminstruction",
    "instructions",
    "metadata",
    "continuationindex",
];

/// Adds tool definitions that the set-up does not have yet.
pub(crate) fn add_tools(setup: &mut Setup, tools: &Value) {
    for tool in one_or_many(&tools.decoded()) {
        let tool = tool.decoded();
        let inner = [
            "function",
            "function_declarations",
            "functionDeclarations",
            "tool",
            "json_schema",
        ];
        if tool.any(&inner).is_set() && !tool.has("name") {
            add_tools(setup, tool.any(&inner));
            continue;
        }
        let name = tool
            .as_str()
            .map_or_else(|| tool.any(&["name", "type"]).label(), Into::into);
        let schemas = [
            "parameters",
            "input_schema",
            "inputSchema",
            "parameters_json_schema",
            "params",
        ];
        if !name.is_empty() {
            setup.tools.entry(name).or_insert_with(|| ToolSchema {
                description: tool["description"].text(),
                parameters: match tool.any(&schemas) {
                    Value::Null => String::new(),
                    schema => canonical(&schema.decoded()),
                },
            });
        }
    }
}

/// Adds a setting. An object's entries become settings with dotted names.
pub(crate) fn add_parameter(setup: &mut Setup, name: &str, value: &Value) {
    if value.is_null() || is_secret_name(name) || NOT_SETTINGS.contains(&squeezed(name).as_str()) {
        return;
    }
    if value.is_object() {
        for (key, value) in value.entries() {
            add_parameter(setup, &format!("{name}.{key}"), value);
        }
    } else if value.items().iter().all(|item| !item.is_object()) {
        let text = value
            .number()
            .map_or_else(|| value.text(), |number| number.to_string());
        setup.parameters.entry(name.into()).or_insert(text);
    }
}

pub(crate) fn add_parameters(setup: &mut Setup, parameters: &Value) {
    for (name, value) in parameters.decoded().entries() {
        add_parameter(setup, name, value);
    }
}

/// Adds the model, tools and settings of a request to a chat API.
pub(crate) fn add_request(setup: &mut Setup, request: &Value) {
    if setup.model.is_empty() {
        setup.model = request.any(&["model", "model_name"]).label();
    }
    add_tools(
        setup,
        request.any(&["tools", "functions", "tool_definitions"]),
    );
    for (name, value) in request
        .entries()
        .filter(|(name, _)| SAMPLING.contains(&name.as_str()))
    {
        add_parameter(setup, name, value);
    }
}

/// The tokens in an API's or a harness's usage object, with cached ones inside the input.
pub(crate) fn usage(value: &Value) -> Usage {
    let count = |keys: &[&str]| value.any(keys).count();
    let inclusive = count(&[
        "prompt_tokens",
        "promptTokens",
        "total_prompt_tokens",
        "tokens_sent",
    ]);
    let input = count(&["input_tokens", "inputTokens"]);
    let output_tokens = count(&[
        "completion_tokens",
        "output_tokens",
        "completionTokens",
        "outputTokens",
        "total_completion_tokens",
        "tokens_received",
    ]);
    let read = count(&["cache_read_input_tokens", "input_tokens_cache_read"]);
    let written = count(&["cache_creation_input_tokens", "input_tokens_cache_write"]);
    // Anthropic and Inspect count the cache apart, but a total shows where a log did not.
    let is_inside =
        count(&["total_tokens"]).is_some_and(|total| Some(total) == sum(input, output_tokens));
    let details = value.any(&["prompt_tokens_details", "input_tokens_details"]);
    Usage {
        input_tokens: inclusive.or(if is_inside {
            input
        } else {
            sum(input, sum(read, written))
        }),
        cached_tokens: read
            .or_else(|| details["cached_tokens"].count())
            .or_else(|| count(&["cached_tokens", "total_cached_tokens"])),
        output_tokens,
        cost: value
            .any(&[
                "cost",
                "cost_usd",
                "total_cost_usd",
                "instance_cost",
                "total_cost",
            ])
            .number(),
        seconds: None,
    }
}

fn sum(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.into_iter().chain(b).reduce(u64::saturating_add)
}

/// The sum of the tokens and costs that are known.
pub(crate) fn total(parts: impl IntoIterator<Item = Usage>) -> Usage {
    parts.into_iter().fold(Usage::default(), |a, b| Usage {
        input_tokens: sum(a.input_tokens, b.input_tokens),
        cached_tokens: sum(a.cached_tokens, b.cached_tokens),
        output_tokens: sum(a.output_tokens, b.output_tokens),
        cost: a
            .cost
            .into_iter()
            .chain(b.cost)
            .reduce(|a, b| a + b)
            .filter(|cost| cost.is_finite()),
        seconds: None,
    })
}

/// `stated`, with what it lacks from `summed`.
pub(crate) fn or(stated: Usage, summed: Usage) -> Usage {
    Usage {
        input_tokens: stated.input_tokens.or(summed.input_tokens),
        cached_tokens: stated.cached_tokens.or(summed.cached_tokens),
        output_tokens: stated.output_tokens.or(summed.output_tokens),
        cost: stated.cost.or(summed.cost),
        seconds: stated.seconds.or(summed.seconds),
    }
}

/// The time between two instants in nanoseconds.
pub(crate) fn seconds(start: i64, end: i64) -> f64 {
    end.saturating_sub(start).max(0) as f64 / tracewhy_model::Nanos::SECOND as f64
}

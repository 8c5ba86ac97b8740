//! An agent's tools and settings, as the APIs write them.

use serde_json::Value;
use tracewhy_chat::one_or_many;
use tracewhy_chat::value::{Json, canonical, squeezed};
use tracewhy_io::mask::is_secret_name;
use tracewhy_model::run::{Setup, ToolSchema};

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

//! What a span's attributes mean under OpenTelemetry GenAI, OpenInference and their dialects.

use serde_json::Value;
use tracewhy_chat::value::{Json, structured};
use tracewhy_chat::{ToolResult, ToolUse, written_arguments};
use tracewhy_input::cell::is_one_of;
use tracewhy_model::run::{Arguments, Reply, Setup, Usage};

use super::exchange::nested;
use super::{Attributes, Span};
use crate::setup;

/// Under which Langfuse's type of observation is kept.
pub(super) const KIND_KEY: &str = "langfuse.observation.type";
pub(super) const EVALUATION: &str = "gen_ai.evaluation.result";

const KIND_KEYS: &[&str] = &[
    "gen_ai.operation.name",
    "openinference.span.kind",
    "traceloop.span.kind",
    "llm.request.type",
    "langsmith.span.kind",
    KIND_KEY,
];
const KINDS: &[(Kind, &[&str])] = &[
    (
        Kind::Model,
        &[
            "chat",
            "generate_content",
            "text_completion",
            "completion",
            "call_llm",
            "llm",
            "generation",
        ],
    ),
    (
        Kind::Tool,
        &["execute_tool", "tool", "retriever", "retrieval"],
    ),
    (Kind::Agent, &["invoke_agent", "agent"]),
    (Kind::Judge, &["evaluator"]),
    (Kind::Helper, &["embedding", "embeddings", "reranker"]),
    (Kind::Other, &["create_agent"]),
];
const TOOL_NAMES: &[&str] = &[
    "gen_ai.tool.name",
    "ai.toolCall.name",
    "tool.name",
    "traceloop.entity.name",
];
const TOOL_ARGUMENTS: &[&str] = &[
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.args",
    "tool_arguments",
    "gcp.vertex.agent.tool_call_args",
    "ai.toolCall.args",
    "traceloop.entity.input",
    "input.value",
];
const TOOL_RESULTS: &[&str] = &[
    "gen_ai.tool.call.result",
    "tool_response",
    "gen_ai.output",
    "gcp.vertex.agent.tool_response",
    "ai.toolCall.result",
    "traceloop.entity.output",
    "output.value",
];
const INPUT_TOKENS: &[&str] = &[
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.prompt_tokens",
    "llm.token_count.prompt",
    "gen_ai.aggregated_usage.input_tokens",
    "ai.usage.promptTokens",
    "ai.usage.inputTokens",
];
const OUTPUT_TOKENS: &[&str] = &[
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.completion_tokens",
    "llm.token_count.completion",
    "gen_ai.aggregated_usage.output_tokens",
    "ai.usage.completionTokens",
    "ai.usage.outputTokens",
];
const CACHED_TOKENS: &[&str] = &[
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_read_input_tokens",
    "gen_ai.usage.details.cache_read_tokens",
    "llm.token_count.prompt_details.cache_read",
];
pub(super) const MODELS: &[&str] = &[
    "gen_ai.request.model",
    "llm.model_name",
    "gen_ai.response.model",
    "ai.model.id",
];
/// What OpenInference writes in place of content that it was told to hide.
pub(super) const HIDDEN: &str = "__REDACTED__";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A request to a language model.
    Model,
    Tool,
    Agent,
    /// The scoring of a run, which is no part of it.
    Judge,
    /// A model that does not converse.
    Helper,
    Other,
}

impl Attributes {
    /// The first of `keys` whose content is recorded.
    pub(super) fn content(&self, keys: &[&str]) -> Option<&str> {
        keys.iter()
            .find_map(|key| self.any(&[key]).filter(|text| *text != HIDDEN))
    }

    fn number(&self, keys: &[&str]) -> Option<f64> {
        self.any(keys)?
            .trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite() && *number >= 0.0)
    }

    /// The name and value of the score that these attributes state.
    pub(super) fn scores(&self) -> Vec<(String, Value)> {
        let name = self
            .any(&["gen_ai.evaluation.name", "evaluation.name"])
            .unwrap_or("score");
        let value = self.any(&[
            "gen_ai.evaluation.score.value",
            "evaluation.score",
            "gen_ai.evaluation.score.label",
            "evaluation.label",
        ]);
        let by_key = self.iter().filter_map(|(key, value)| {
            let name = key.strip_prefix("eval.")?;
            let is_bare =
                || !name.contains('.') && name != "score" && tracewhy_model::names_a_score(name);
            Some((
                name.strip_suffix(".score")
                    .or_else(|| is_bare().then_some(name))?,
                value,
            ))
        });
        let scores = value.map(|value| (name, value)).into_iter().chain(by_key);
        scores
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }
}

impl Span {
    pub(super) fn kind(&self) -> Kind {
        let attributes = &self.attributes;
        let mut words = KIND_KEYS.iter().filter_map(|key| attributes.any(&[key]));
        let stated = words.find_map(|word| KINDS.iter().find(|(_, words)| is_one_of(word, words)));
        let has = |keys: &[&str]| attributes.any(keys).is_some();
        match stated.map(|(kind, _)| *kind) {
            Some(Kind::Tool)
                if self
                    .emitted_event()
                    .is_some_and(|(_, event)| !["success", "error"].contains(&event)) =>
            {
                Kind::Other
            }
            Some(kind) => kind,
            None if has(&TOOL_NAMES[..2]) => Kind::Tool,
            None if has(&KIND_KEYS[..3]) => Kind::Other,
            None if has(MODELS) => Kind::Model,
            None if has(&["agent_name", "pydantic_ai.all_messages"]) => Kind::Agent,
            None => Kind::Other,
        }
    }

    /// BeeAI writes a span for each event in the life of one call. This gives the tool and the event.
    fn emitted_event(&self) -> Option<(&str, &str)> {
        let (tool, event) = self
            .attributes
            .get("target")
            .strip_prefix("tool.")?
            .rsplit_once('.')?;
        (event == self.attributes.get("name")).then_some((tool, event))
    }

    /// The name that the span gives to its agent.
    pub(super) fn agent(&self, kind: Kind) -> Option<&str> {
        /// A name with as many digits holds an id, which would differ between runs.
        const ID_DIGITS: usize = 8;
        let own = Some(self.name.trim_start_matches("invoke_agent").trim());
        let own = own.filter(|name| kind == Kind::Agent && !name.is_empty());
        let stated = self
            .attributes
            .any(&["gen_ai.agent.name", "agent.name", "agent_name"]);
        stated
            .or(own)
            .filter(|name| name.bytes().filter(u8::is_ascii_digit).count() < ID_DIGITS)
    }

    /// The error that ended it, which may be without words.
    pub(super) fn error(&self) -> Option<String> {
        let event = self.events.iter().rfind(|event| event.name == "exception");
        let stated = event.map_or(&self.attributes, |event| &event.attributes);
        let kind = stated
            .any(&["exception.type"])
            .or(self.attributes.any(&["error.type"]));
        let message = stated.any(&["exception.message"]).unwrap_or(&self.message);
        (self.failed || event.is_some() || kind.is_some()).then(|| match kind {
            Some(kind) if !message.is_empty() => format!("{kind}: {message}"),
            kind => kind.unwrap_or(message).into(),
        })
    }

    /// The call that a tool's span stands for, and its result.
    pub(super) fn call(&self) -> (ToolUse, ToolResult) {
        let attributes = &self.attributes;
        let emitted = self.emitted_event();
        let own_name = self.name.trim_start_matches("execute_tool").trim();
        let tool = attributes
            .any(TOOL_NAMES)
            .or(emitted.map(|(tool, _)| tool))
            .unwrap_or(own_name);
        // Elsewhere `tool.parameters` is the schema.
        let text = attributes
            .content(TOOL_ARGUMENTS)
            .or(emitted.and(attributes.any(&["tool.parameters"])));
        let arguments = match text.map(written_arguments) {
            // OpenInference passes a lone argument as plain text.
            Some(Arguments::Unparsed(text)) if !text.trim_start().starts_with(['{', '[']) => {
                Arguments::Json(Value::from(text).to_string())
            }
            arguments => arguments.unwrap_or_default(),
        };
        let error = self.error();
        let message = || {
            let event = self.events.iter().rfind(|event| event.name == "exception");
            let message = event.and_then(|event| event.attributes.any(&["exception.message"]));
            message
                .map(Into::into)
                .or(error.clone())
                .filter(|text: &String| !text.is_empty())
        };
        let mut response = match attributes.content(TOOL_RESULTS) {
            Some(text) => ToolResult::written(text),
            None => ToolResult {
                reply: message().map_or(Reply::Unrecorded, Reply::Text),
                ..ToolResult::default()
            },
        };
        response.flagged |= error.is_some();
        let id = attributes.any(&[
            "gen_ai.tool.call.id",
            "ai.toolCall.id",
            "tool_call.id",
            "tool.id",
        ]);
        (
            ToolUse {
                id: id.unwrap_or_default().into(),
                tool: tool.into(),
                arguments,
            },
            response,
        )
    }

    pub(super) fn usage(&self) -> Usage {
        let number = |keys: &[&str]| self.attributes.number(keys);
        let count = |keys| number(keys).map(|number| number as u64);
        let parts =
            ["gen_ai.usage.input_cost", "gen_ai.usage.output_cost"].map(|key| number(&[key]));
        Usage {
            input_tokens: count(INPUT_TOKENS),
            cached_tokens: count(CACHED_TOKENS),
            output_tokens: count(OUTPUT_TOKENS),
            cost: number(&["gen_ai.usage.cost", "llm.cost.total", "operation.cost"])
                .or_else(|| parts.into_iter().flatten().reduce(|a, b| a + b)),
            seconds: None,
        }
    }

    /// Adds what the span says of the set-up, and `setup` does not have yet.
    pub(super) fn describe(&self, setup: &mut Setup) {
        let attributes = &self.attributes;
        if setup.model.is_empty() {
            setup.model = attributes.any(MODELS).unwrap_or_default().into();
        }
        for (key, value) in attributes.iter() {
            if let Some(name) = key.strip_prefix("gen_ai.request.") {
                setup::add_parameter(setup, name, &value.into());
            } else if [
                "gen_ai.agent.version",
                "gen_ai.prompt.name",
                "gen_ai.prompt.version",
            ]
            .contains(&key)
            {
                setup::add_parameter(setup, &key["gen_ai.".len()..], &value.into());
            }
        }
        let json = |key| structured(attributes.get(key)).unwrap_or_default();
        let parameters = json("llm.invocation_parameters");
        setup::add_parameters(setup, &parameters);
        let listed = [
            json("gen_ai.tool.definitions"),
            nested(attributes, "llm.tools"),
            nested(attributes, "llm.request.functions"),
            json("ai.prompt.tools"),
        ];
        if let Some(tools) = listed.iter().find(|tools| tools.is_set()) {
            return setup::add_tools(setup, tools);
        }
        let requests = [
            parameters,
            json("model_request_parameters"),
            json("gcp.vertex.agent.llm_request"),
            json("input.value"),
        ];
        for request in &requests {
            for holder in [request, &request["config"]] {
                setup::add_tools(setup, holder.any(&["tools", "function_tools"]));
            }
        }
    }
}

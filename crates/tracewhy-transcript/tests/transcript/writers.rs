//! The same runs, as each format writes them.

use std::io::{Cursor, Write};

use serde_json::{Value, json};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::lines;
use super::span_writers::{Span, chat_span, console, jaeger, otlp, protobuf, span, tool_span};
use crate::T0;

/// A request, some calls with their results, and an answer.
#[derive(Debug, Clone)]
pub(super) struct Episode {
    pub(super) number: u64,
    pub(super) passed: bool,
    pub(super) calls: Vec<(String, Value, String)>,
}

const REQUEST: &str = "Where is it?";
const ANSWER: &str = "On its way.";
/// Ids repeat within a run, as they do in real logs.
const CALL_ID: &str = "call_1";

pub(super) fn episodes(count: u64) -> Vec<Episode> {
    let call = |n: u64| {
        (
            "find".to_owned(),
            json!({"order": n}),
            format!("parcel {n}"),
        )
    };
    (1..=count)
        .map(|number| Episode {
            number,
            passed: number % 2 == 1,
            calls: (0..number % 3).map(call).collect(),
        })
        .collect()
}

impl Episode {
    pub(super) fn task(&self) -> String {
        format!("t{}", self.number)
    }

    pub(super) fn story(&self) -> Vec<String> {
        let calls = self
            .calls
            .iter()
            .map(|(tool, arguments, result)| format!("{tool}({arguments}) -> {result}"));
        [format!("user: {REQUEST}")]
            .into_iter()
            .chain(calls)
            .chain([ANSWER.into()])
            .collect()
    }

    fn messages(
        &self,
        say: fn(&str, &str) -> Value,
        call: fn(&str, &Value, &str) -> [Value; 2],
    ) -> Vec<Value> {
        let calls = self
            .calls
            .iter()
            .flat_map(|(tool, arguments, result)| call(tool, arguments, result));
        [say("user", REQUEST)]
            .into_iter()
            .chain(calls)
            .chain([say("assistant", ANSWER)])
            .collect()
    }

    pub(super) fn chat(&self) -> Vec<Value> {
        self.messages(said, |tool, arguments, result| {
            let function = json!({"name": tool, "arguments": arguments.to_string()});
            [
                json!({"role": "assistant", "content": null, "tool_calls": [{"id": CALL_ID, "type": "function", "function": function}]}),
                json!({"role": "tool", "tool_call_id": CALL_ID, "content": result}),
            ]
        })
    }

    fn anthropic(&self) -> Vec<Value> {
        self.messages(said, |tool, arguments, result| {
            let blocks = json!([{"type": "thinking", "thinking": "Hm."}, {"type": "tool_use", "id": CALL_ID, "name": tool, "input": arguments}]);
            let result = json!({"type": "tool_result", "tool_use_id": CALL_ID, "content": [{"type": "text", "text": result}]});
            [json!({"role": "assistant", "content": blocks}), json!({"role": "user", "content": [result]})]
        })
    }

    fn responses(&self) -> Vec<Value> {
        let say = |role: &str, text: &str| json!({"type": "message", "role": role, "content": [{"type": "output_text", "text": text}]});
        self.messages(say, |tool, arguments, result| {
            [
                json!({"type": "function_call", "id": "fc_1", "call_id": CALL_ID, "name": tool, "arguments": arguments.to_string()}),
                json!({"type": "function_call_output", "id": "fc_2", "call_id": CALL_ID, "output": result}),
            ]
        })
    }

    fn parts(&self) -> Vec<Value> {
        let say = |role: &str, text: &str| json!({"role": role, "parts": [{"type": "text", "content": text}]});
        self.messages(say, |tool, arguments, result| {
            [
                json!({"role": "assistant", "parts": [{"type": "tool_call", "id": CALL_ID, "name": tool, "arguments": arguments}]}),
                json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": CALL_ID, "response": result}]}),
            ]
        })
    }

    pub(super) fn record(&self) -> Value {
        json!({"task_id": self.task(), "passed": self.passed, "messages": self.chat()})
    }

    pub(super) fn sample(&self) -> Value {
        let messages = self.messages(said, |tool, arguments, result| {
            [
                json!({"role": "assistant", "content": "", "tool_calls": [{"id": CALL_ID, "function": tool, "arguments": arguments}]}),
                json!({"role": "tool", "tool_call_id": CALL_ID, "function": tool, "content": result}),
            ]
        });
        let value = if self.passed { "C" } else { "I" };
        json!({"id": self.task(), "epoch": 1, "messages": messages, "scores": {"match": {"value": value}}})
    }

    pub(super) fn simulation(&self) -> Value {
        let messages = self.messages(said, |tool, arguments, result| {
            [
                json!({"role": "assistant", "tool_calls": [{"id": CALL_ID, "name": tool, "arguments": arguments}]}),
                json!({"role": "tool", "id": CALL_ID, "content": result, "error": false}),
            ]
        });
        let messages = [vec![said("assistant", "Hello!")], messages].concat();
        json!({"task_id": self.task(), "termination_reason": "user_stop", "reward_info": {"reward": u8::from(self.passed)}, "messages": messages})
    }

    pub(super) fn trajectory(&self) -> Value {
        let calls = self.calls.iter().map(|(tool, arguments, result)| {
            json!({
                "source": "agent", "message": "",
                "tool_calls": [{"tool_call_id": CALL_ID, "function_name": tool, "arguments": arguments}],
                "observation": {"results": [{"source_call_id": CALL_ID, "content": result}]},
            })
        });
        let steps = [json!({"source": "user", "message": REQUEST})]
            .into_iter()
            .chain(calls);
        let steps: Value = steps
            .chain([json!({"source": "agent", "message": ANSWER})])
            .collect();
        let extra = json!({"task_id": self.task(), "passed": self.passed});
        json!({"schema_version": "ATIF-v1.5", "agent": {"name": "shop"}, "steps": steps, "extra": extra})
    }

    /// A harness's span, and under it a span for each request and, `with_tools`, for each call.
    fn spans(&self, with_tools: bool, request: impl Fn(usize) -> Value) -> Vec<Span> {
        let mut spans = vec![span(
            1,
            0,
            json!({"task.id": self.task(), "score": u8::from(self.passed)}),
        )];
        for turn in 0..=self.calls.len() {
            spans.push(span(2 * turn as u64 + 2, 1, request(2 * turn + 1)));
            if let Some((tool, arguments, result)) = self.calls.get(turn).filter(|_| with_tools) {
                let mut attributes = tool_span(tool, arguments, result);
                attributes["gen_ai.tool.call.id"] = CALL_ID.into();
                spans.push(span(2 * turn as u64 + 3, 1, attributes));
            }
        }
        spans
            .into_iter()
            .map(|span| Span {
                trace: self.number,
                ..span
            })
            .collect()
    }

    pub(super) fn genai(&self) -> Vec<Span> {
        let parts = self.parts();
        self.spans(true, |at| chat_span(&parts[..at], &parts[at..=at]))
    }

    fn openinference(&self) -> Vec<Span> {
        let chat = self.chat();
        self.spans(false, |at| {
            let wrapped = |messages: &[Value]| -> Value {
                let mut messages = messages.to_vec();
                for call in messages
                    .iter_mut()
                    .filter_map(|message| message.pointer_mut("/tool_calls/0"))
                {
                    *call = json!({"tool_call": call});
                }
                messages
                    .iter()
                    .map(|message| json!({"message": message}))
                    .collect()
            };
            let mut attributes = json!({"openinference.span.kind": "LLM"});
            spread("llm.input_messages", &wrapped(&chat[..at]), &mut attributes);
            spread(
                "llm.output_messages",
                &wrapped(&chat[at..=at]),
                &mut attributes,
            );
            attributes
        })
    }

    fn openllmetry(&self) -> Vec<Span> {
        let mut chat = self.chat();
        for call in chat
            .iter_mut()
            .filter_map(|message| message.pointer_mut("/tool_calls/0"))
        {
            *call = json!({"id": CALL_ID, "name": call["function"]["name"], "arguments": call["function"]["arguments"]});
        }
        self.spans(false, |at| {
            let mut attributes = json!({"llm.request.type": "chat", "gen_ai.system": "openai"});
            spread("gen_ai.prompt", &chat[..at].into(), &mut attributes);
            spread("gen_ai.completion", &chat[at..=at].into(), &mut attributes);
            attributes
        })
    }

    fn langfuse(&self) -> Value {
        let chat = self.chat();
        let observation = |at: usize| {
            json!({
                "id": format!("o{at}"), "traceId": self.task(), "type": "GENERATION", "startTime": T0 + at as i64,
                "input": Value::from(&chat[..at]).to_string(), "output": chat[at].to_string(),
            })
        };
        let observations: Value = (1..chat.len()).step_by(2).map(observation).collect();
        let trace = json!({
            "id": self.task(), "metadata": json!({"task_id": self.task()}).to_string(), "observations": observations,
            "scores": [{"name": "toxicity", "value": 0.5}, {"name": "correctness", "value": u8::from(self.passed)}],
        });
        json!({"trace": trace, "observations": observations})
    }
}

pub(super) fn said(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn spread(key: &str, value: &Value, attributes: &mut Value) {
    match value {
        Value::Null => {}
        Value::Array(items) => items
            .iter()
            .zip(0..)
            .for_each(|(item, n)| spread(&format!("{key}.{n}"), item, attributes)),
        Value::Object(entries) => entries
            .iter()
            .for_each(|(name, item)| spread(&format!("{key}.{name}"), item, attributes)),
        scalar => attributes[key] = scalar.clone(),
    }
}

pub(super) fn inspect_header() -> Value {
    json!({"version": 2, "status": "success", "eval": {"task": "shop", "model": "m"}})
}

pub(super) fn eval(episodes: &[Episode], method: CompressionMethod) -> Vec<u8> {
    let samples = episodes
        .iter()
        .map(|e| (format!("samples/{}_epoch_1.json", e.task()), e.sample()));
    let entries = [("_journal/start.json".into(), inspect_header())]
        .into_iter()
        .chain(samples);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, value) in entries.chain([("header.json".into(), inspect_header())]) {
        archive
            .start_file(
                name,
                SimpleFileOptions::default().compression_method(method),
            )
            .expect("an entry");
        archive
            .write_all(value.to_string().as_bytes())
            .expect("its bytes");
    }
    archive.finish().expect("an archive").into_inner()
}

/// `episodes` in every format that has a task and a score.
pub(super) fn all_formats(episodes: &[Episode]) -> Vec<(&'static str, Vec<u8>)> {
    let each = |write: fn(&Episode) -> Value| episodes.iter().map(write).collect::<Vec<_>>();
    let spans =
        |write: fn(&Episode) -> Vec<Span>| episodes.iter().flat_map(write).collect::<Vec<_>>();
    let mut inspect = inspect_header();
    inspect["samples"] = each(Episode::sample).into();
    let tau = each(
        |e| json!({"task_id": e.task(), "reward": u8::from(e.passed), "info": {}, "traj": e.chat()}),
    );
    let texts = [
        ("chat", lines(each(Episode::record))),
        ("wrapped", json!({"runs": each(Episode::record)}).to_string()),
        ("anthropic", lines(each(|e| json!({"task": e.task(), "score": e.passed, "messages": e.anthropic()})))),
        ("responses", lines(each(|e| json!({"metadata": {"case_id": e.task(), "correct": e.passed}, "input": e.responses()})))),
        ("tau", format!("{:#}", Value::from(tau))),
        ("tau2", json!({"info": {"agent_info": {}}, "tasks": [], "simulations": each(Episode::simulation)}).to_string()),
        ("agentdojo", lines(each(|e| json!({"suite_name": "s", "user_task_id": e.task(), "messages": e.chat(), "utility": e.passed})))),
        ("inspect", format!("{inspect:#}")),
        ("atif", lines(each(Episode::trajectory))),
        ("langfuse", lines(each(Episode::langfuse))),
        ("genai", otlp(&spans(Episode::genai))),
        ("console", console(&spans(Episode::genai))),
        ("openinference", otlp(&spans(Episode::openinference))),
        ("openllmetry", jaeger(&spans(Episode::openllmetry))),
    ];
    let compressed = zstd::encode_all(texts[0].1.as_bytes(), 1).expect("zstd");
    let binary = [
        ("protobuf", protobuf(&spans(Episode::genai))),
        ("eval, deflate", eval(episodes, CompressionMethod::Deflated)),
        ("eval, zstd", eval(episodes, CompressionMethod::Zstd)),
        ("chat, zstd", compressed),
    ];
    texts
        .into_iter()
        .map(|(name, text)| (name, text.into_bytes()))
        .chain(binary)
        .collect()
}

//! An agent's spans, as each exporter writes them.

use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1 as proto;
use prost::Message;
use serde_json::{Value, json};

use super::lines;
use crate::T0;

pub(super) fn chat_span(input: &[Value], output: &[Value]) -> Value {
    json!({
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": Value::from(input).to_string(),
        "gen_ai.output.messages": Value::from(output).to_string(),
    })
}

pub(super) fn tool_span(tool: &str, arguments: &Value, result: &str) -> Value {
    json!({
        "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool,
        "gen_ai.tool.call.arguments": arguments.to_string(), "gen_ai.tool.call.result": result,
    })
}

/// A span that starts as many seconds in as its id says.
#[derive(Debug, Clone)]
pub(super) struct Span {
    pub(super) trace: u64,
    pub(super) id: u64,
    pub(super) parent: u64,
    pub(super) attributes: Value,
    pub(super) events: Vec<(&'static str, Value)>,
    pub(super) failed: bool,
    pub(super) dropped: u32,
}

pub(super) fn span(id: u64, parent: u64, attributes: Value) -> Span {
    Span {
        trace: 1,
        id,
        parent,
        attributes,
        events: Vec::new(),
        failed: false,
        dropped: 0,
    }
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

pub(super) fn key_values(object: &Value) -> Value {
    let pair = |(key, value): (&String, &Value)| match value {
        Value::Number(number) if number.is_i64() => {
            json!({"key": key, "value": {"intValue": number.to_string()}})
        }
        other => json!({"key": key, "value": {"stringValue": text(other)}}),
    };
    entries(object).map(pair).collect()
}

impl Span {
    pub(super) fn raising(mut self, kind: &str, message: &str) -> Self {
        self.events.push((
            "exception",
            json!({"exception.type": kind, "exception.message": message}),
        ));
        Self {
            failed: true,
            ..self
        }
    }

    fn start(&self) -> i64 {
        T0 + self.id as i64 * 1_000_000_000
    }

    fn end(&self) -> i64 {
        self.start() + 500_000_000
    }

    pub(super) fn otlp(&self) -> Value {
        let events = self
            .events
            .iter()
            .map(|(name, attributes)| json!({"name": name, "attributes": key_values(attributes)}));
        json!({
            "traceId": format!("{:032x}", self.trace), "spanId": format!("{:016x}", self.id),
            "parentSpanId": format!("{:016x}", self.parent), "name": "work",
            "startTimeUnixNano": self.start().to_string(), "endTimeUnixNano": self.end().to_string(),
            "attributes": key_values(&self.attributes), "events": events.collect::<Value>(),
            "droppedAttributesCount": self.dropped, "status": {"code": if self.failed { 2 } else { 0 }},
        })
    }
}

pub(super) fn otlp(spans: &[Span]) -> String {
    lines(
        spans
            .iter()
            .map(|span| json!({"resourceSpans": [{"scopeSpans": [{"spans": [span.otlp()]}]}]})),
    )
}

pub(super) fn protobuf(spans: &[Span]) -> Vec<u8> {
    let attributes = |object| {
        let pair = |(key, value): (&String, &Value)| KeyValue {
            key: key.clone(),
            value: Some(AnyValue {
                value: Some(any_value::Value::StringValue(text(value))),
            }),
            ..KeyValue::default()
        };
        entries(object).map(pair).collect()
    };
    let resource = |span| {
        let span: &Span = span;
        let events = span.events.iter().map(|(name, object)| proto::span::Event {
            name: (*name).into(),
            attributes: attributes(object),
            ..Default::default()
        });
        let spans = vec![proto::Span {
            trace_id: u128::from(span.trace).to_be_bytes().into(),
            span_id: span.id.to_be_bytes().into(),
            parent_span_id: span.parent.to_be_bytes().into(),
            name: "work".into(),
            start_time_unix_nano: span.start() as u64,
            end_time_unix_nano: span.end() as u64,
            attributes: attributes(&span.attributes),
            events: events.collect(),
            dropped_attributes_count: span.dropped,
            status: span.failed.then(|| proto::Status {
                code: 2,
                message: String::new(),
            }),
            ..Default::default()
        }];
        proto::ResourceSpans {
            scope_spans: vec![proto::ScopeSpans {
                spans,
                ..Default::default()
            }],
            ..Default::default()
        }
    };
    proto::TracesData {
        resource_spans: spans.iter().map(resource).collect(),
    }
    .encode_to_vec()
}

pub(super) fn jaeger(spans: &[Span]) -> String {
    let tags = |object| {
        entries(object)
            .map(|(key, value)| json!({"key": key, "value": value}))
            .collect::<Vec<_>>()
    };
    let trace = |span| {
        let span: &Span = span;
        let logs = span.events.iter().map(|(name, object)| {
            let fields = [tags(object), vec![json!({"key": "event", "value": name})]].concat();
            json!({"fields": fields})
        });
        let tags = [
            tags(&span.attributes),
            Vec::from_iter(span.failed.then(|| json!({"key": "error", "value": true}))),
        ]
        .concat();
        let span = json!({
            "traceID": format!("{:032x}", span.trace), "spanID": format!("{:016x}", span.id), "operationName": "work",
            "references": [{"refType": "CHILD_OF", "spanID": format!("{:016x}", span.parent)}],
            "startTime": span.start() / 1000, "duration": 500_000, "processID": "p", "tags": tags, "logs": logs.collect::<Value>(),
        });
        json!({"spans": [span], "processes": {"p": {"serviceName": "shop"}}})
    };
    json!({"data": spans.iter().map(trace).collect::<Value>()}).to_string()
}

pub(super) fn console(spans: &[Span]) -> String {
    let record = |span: &Span| {
        let events = span
            .events
            .iter()
            .map(|(name, attributes)| json!({"name": name, "attributes": attributes}));
        let record = json!({
            "name": "work", "context": {"trace_id": format!("0x{:032x}", span.trace), "span_id": format!("0x{:016x}", span.id)},
            "parent_id": (span.parent != 0).then(|| format!("0x{:016x}", span.parent)),
            "start_time": span.start(), "end_time": span.end(), "status": {"status_code": if span.failed { "ERROR" } else { "UNSET" }},
            "attributes": span.attributes, "events": events.collect::<Value>(),
        });
        format!("{record:#}\n")
    };
    spans.iter().map(record).collect()
}

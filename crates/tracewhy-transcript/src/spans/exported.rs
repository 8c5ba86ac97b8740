//! Spans as flat records: the console exporter's, any-agent's, and the rows of Phoenix's exports.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tracewhy_chat::value::Json;
use tracewhy_input::cell::Cell;
use tracewhy_input::{Damage, time};
use tracewhy_telemetry::Status;

use super::{Attributes, DROPPED, Event, Span};
use crate::formats::Format;
use crate::sniff::mentions_agent;

const TRACE_IDS: &[&str] = &["trace_id", "context.trace_id", "traceId"];
const SPAN_IDS: &[&str] = &["span_id", "context.span_id", "spanId"];
const PREFIXES: &[&str] = &["attributes.", "attr."];
/// Last words of the attributes whose value is data, and not a further level of names.
const DATA: &[&str] = &[
    "value",
    "arguments",
    "args",
    "result",
    "response",
    "parameters",
    "invocation_parameters",
    "json_schema",
    "content",
    "output",
];

pub(crate) static FORMAT: Format = Format::new(
    "GenAI and OpenInference spans",
    |record, _| is_span(&record.head),
    |record, entry| super::take(entry, span(&record.head, entry.frame.bytes)),
)
.showing_agent_if(|record, _| mentions_agent(record.head.to_string().as_bytes()));

fn context(record: &Value) -> &Value {
    Some(record.any(&["context"]))
        .filter(|context| context.is_object())
        .unwrap_or(record)
}

fn is_span(record: &Value) -> bool {
    let has = |keys: &[&str]| keys.iter().any(|key| context(record).has(key));
    has(SPAN_IDS) && has(TRACE_IDS) && !record.has("messages")
}

/// any-agent writes 128-bit ids as numbers, which parsing as usual would round.
fn exact_trace_id(text: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Record<'a> {
        #[serde(borrow)]
        context: Context<'a>,
    }
    #[derive(Deserialize)]
    struct Context<'a> {
        #[serde(borrow)]
        trace_id: &'a RawValue,
    }
    let record: Record<'_> = serde_json::from_slice(text).ok()?;
    Some(format!(
        "{:032x}",
        record.context.trace_id.get().parse::<u128>().ok()?
    ))
}

fn id(value: &Value) -> String {
    match value.as_u64() {
        Some(0) => String::new(),
        Some(number) => format!("{number:016x}"),
        None if value.is_string() && Cell::Text(value.str()).is_missing() => String::new(),
        None => value.label().trim_start_matches("0x").into(),
    }
}

pub(super) fn nanos(value: &Value, what: &str) -> Result<i64, Damage> {
    let text = value.text();
    time::time(Cell::Text(&text), None, what).map(|time| time.0)
}

fn span(record: &Value, text: &[u8]) -> Result<Span, Damage> {
    let trace = context(record).any(TRACE_IDS);
    let parent = record.any(&["parent_id", "parent_span_id", "parentSpanId", "parent"]);
    let start = nanos(
        record.any(&["start_time", "startTime", "startTimeUnixNano", "time"]),
        "start time",
    )?;
    let end = record.any(&["end_time", "endTime", "endTimeUnixNano"]);
    let status = Some(&record["status"])
        .filter(|status| status.is_object())
        .unwrap_or(record);
    let code = status.any(&["status_code", "code", "status"]).text();
    let mut span = Span {
        start,
        id: id(context(record).any(SPAN_IDS)),
        trace: trace
            .is_number()
            .then(|| exact_trace_id(text))
            .flatten()
            .unwrap_or_else(|| id(trace)),
        parent: id(parent.get("span_id").unwrap_or(parent)),
        end: nanos(end, "end time").unwrap_or(start),
        name: record.any(&["name", "span_name"]).text(),
        failed: Status::of(Cell::Text(&code)) == Status::Error,
        message: status
            .any(&["description", "status_message", "message"])
            .text(),
        ..Span::default()
    };
    if span.id.is_empty() || span.trace.is_empty() {
        return Err("the span has no trace id or no span id".into());
    }
    let attributes = &mut span.attributes;
    let nested = record["attributes"].decoded();
    let columns = record.entries().filter_map(|(key, value)| {
        Some((
            PREFIXES
                .iter()
                .find_map(|prefix| key.strip_prefix(prefix))?,
            value,
        ))
    });
    for (key, value) in nested
        .entries()
        .map(|(key, value)| (key.as_str(), value))
        .chain(columns)
    {
        flatten(key, value, attributes);
    }
    attributes.add("openinference.span.kind", &record["span_kind"]);
    attributes.add(DROPPED, &record["dropped_attributes"]);
    attributes
        .0
        .extend(Attributes::of(&record["resource"]["attributes"]).0);
    let event = |event: &Value| {
        let mut attributes = Attributes::default();
        event["attributes"]
            .entries()
            .for_each(|(key, value)| flatten(key, value, &mut attributes));
        Event {
            name: event["name"].text(),
            attributes,
        }
    };
    span.events = record["events"]
        .decoded()
        .items()
        .iter()
        .map(event)
        .collect();
    Ok(span)
}

/// Undoes the nesting that Phoenix gives to attributes with dots in their names.
fn flatten(key: &str, value: &Value, attributes: &mut Attributes) {
    let is_data = key == "metadata"
        || key
            .rsplit_once('.')
            .is_some_and(|(_, last)| DATA.contains(&last));
    let is_list =
        key.starts_with("llm.") && (key.ends_with("_messages") || key.ends_with(".tools"));
    match &*if is_list {
        value.decoded()
    } else {
        std::borrow::Cow::Borrowed(value)
    } {
        Value::Object(entries) if !is_data => {
            entries
                .iter()
                .for_each(|(name, inner)| flatten(&format!("{key}.{name}"), inner, attributes));
        }
        Value::Array(items) if !is_data && key.starts_with("llm.") => {
            items
                .iter()
                .enumerate()
                .for_each(|(index, item)| flatten(&format!("{key}.{index}"), item, attributes));
        }
        other => attributes.add(key, other),
    }
}

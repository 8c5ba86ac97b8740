//! Langfuse's traces and observations, as its UI downloads them and its API returns them.

use std::collections::HashSet;

use serde_json::Value;
use tracewhy_chat::value::Json;
use tracewhy_input::{Damage, Place};
use tracewhy_telemetry::Tally;

use super::conventions::{EVALUATION, KIND_KEY};
use super::exported::nanos;
use super::{Attributes, Event, Item, LooseEvent, Span, put, put_span};
use crate::context::Context;
use crate::formats::Format;
use crate::spill_buffer::Origin;

pub(crate) static TRACE: Format = Format::new(
    "Langfuse",
    |record, _| is_trace(&record.head),
    |record, entry| {
        take_trace(
            entry.context,
            entry.origin(),
            &record.whole(),
            entry.place,
            &mut entry.count.tally,
        );
    },
);

/// One observation, as a flat record.
pub(crate) static OBSERVATION: Format = Format::new(
    "",
    |record, _| is_observation(&record.head),
    |record, entry| super::take(entry, observation(&record.head, "")),
);

/// Parts of the metadata that are about the tracer.
const TRACER_METADATA: &[&str] = &["attributes", "resourceAttributes", "scope"];

fn trace(record: &Value) -> &Value {
    Some(record.any(&["trace"]))
        .filter(|trace| trace.is_object())
        .unwrap_or(record)
}

fn is_trace(record: &Value) -> bool {
    let is_listed = |list: &Value| list.items().first().is_some_and(is_observation);
    [record, trace(record)]
        .iter()
        .any(|holder| is_listed(holder.any(&["observations"])))
        || trace(record).has("projectId") && trace(record).has("timestamp")
}

fn is_observation(record: &Value) -> bool {
    let is_placed =
        record.has("parentObservationId") || record.has("traceId") && !record.has("spanId");
    is_placed && record.has("startTime") && record.has("type")
}

/// Values may be JSON inside a string, more than once over.
fn unwrapped(value: &Value) -> Value {
    match serde_json::from_str::<Value>(value.str()) {
        Ok(inner @ Value::String(_)) => inner,
        _ => value.clone(),
    }
}

fn add_metadata(attributes: &mut Attributes, metadata: &Value) {
    for (key, value) in metadata
        .entries()
        .filter(|(key, _)| !TRACER_METADATA.contains(&key.as_str()))
    {
        attributes.add(&format!("metadata.{key}"), value);
    }
}

fn take_trace(
    context: &Context<'_>,
    origin: Origin,
    record: &Value,
    place: Place,
    tally: &mut Tally,
) {
    let trace = trace(record);
    let id = trace["id"].label();
    let mut seen = HashSet::new();
    // A download has the observations both beside the trace and inside it.
    let observations = [record, trace]
        .into_iter()
        .flat_map(|holder| holder["observations"].items());
    let observations = observations
        .filter(|observation| observation.is_object() && seen.insert(observation["id"].label()));
    for (index, value) in observations.enumerate() {
        match observation(value, &id) {
            Ok(span) => {
                put_span(context, origin, span);
                tally.spans += 1;
            }
            Err(why) => tally
                .damaged
                .add(place, || format!("observation {}: {why}", index + 1)),
        }
    }
    let keep = |name: &str, attributes| {
        let event = Event {
            name: name.into(),
            attributes,
        };
        put(
            context,
            origin,
            &id,
            &Item::Event(LooseEvent {
                time: 0,
                span: String::new(),
                event,
            }),
        );
    };
    let mut about = Attributes::default();
    add_metadata(&mut about, &trace["metadata"].decoded());
    for (name, key) in [
        ("session.id", "sessionId"),
        ("trace_name", "name"),
        ("release", "release"),
        ("input.value", "input"),
    ] {
        about.add(name, &unwrapped(&trace[key]));
    }
    keep("", about);
    let scores = [record, trace]
        .into_iter()
        .flat_map(|holder| holder["scores"].items());
    for score in scores.filter(|score| score.is_object()) {
        let value = if score["dataType"] == "CATEGORICAL" {
            "stringValue"
        } else {
            "value"
        };
        let mut attributes = Attributes::default();
        attributes.add("gen_ai.evaluation.name", &score["name"]);
        attributes.add("gen_ai.evaluation.score.value", &score[value]);
        keep(EVALUATION, attributes);
    }
    tally.runs += 1;
}

fn observation(record: &Value, trace: &str) -> Result<Span, Damage> {
    let start = nanos(&record["startTime"], "start time")?;
    let metadata = record["metadata"].decoded();
    let mut attributes = Attributes::default();
    // These come first, and so overrule the attributes that Langfuse worked them out from.
    add_usage(&mut attributes, record);
    attributes
        .0
        .extend(Attributes::of(&metadata["attributes"].decoded()).0);
    for (name, key) in [
        (KIND_KEY, "type"),
        ("input.value", "input"),
        ("output.value", "output"),
        ("llm.model_name", "model"),
        ("llm.invocation_parameters", "modelParameters"),
    ] {
        attributes.add(name, &unwrapped(&record[key]));
    }
    add_metadata(&mut attributes, &metadata);
    let span = Span {
        start,
        id: record["id"].label(),
        trace: record["traceId"].as_str().unwrap_or(trace).into(),
        parent: record["parentObservationId"].label(),
        end: nanos(&record["endTime"], "end time").unwrap_or(start),
        name: record["name"].text(),
        failed: record["level"] == "ERROR",
        message: record["statusMessage"].text(),
        attributes,
        events: Vec::new(),
    };
    match span.id.is_empty() || span.trace.is_empty() {
        true => Err("the observation has no id or no trace id".into()),
        false => Ok(span),
    }
}

/// Langfuse takes cached and reasoning tokens out of `input` and `output`, and lists them beside.
fn add_usage(attributes: &mut Attributes, record: &Value) {
    let details = [&record["usageDetails"], &record["usage"]].map(Json::decoded);
    let Some(details) = details.iter().find(|details| details.is_set()) else {
        return;
    };
    let sum = |counts: fn(&str) -> bool| {
        let parts = details
            .entries()
            .filter(|(key, _)| counts(key) && !key.ends_with("Cost"));
        parts
            .filter_map(|(_, count)| count.count())
            .reduce(u64::saturating_add)
    };
    let mut input = sum(|key| key.starts_with("input") || key.starts_with("cache_"));
    let mut output = sum(|key| key.starts_with("output"));
    let all = input.unwrap_or(0).saturating_add(output.unwrap_or(0));
    if details["total"].count().is_some_and(|total| total < all) {
        (input, output) = (details["input"].count(), details["output"].count());
    }
    if all > 0 {
        let cached = sum(|key| key.contains("cache_read") || key.contains("cached"));
        attributes.add("gen_ai.usage.input_tokens", &input.into());
        attributes.add("gen_ai.usage.output_tokens", &output.into());
        attributes.add("gen_ai.usage.cache_read.input_tokens", &cached.into());
        let costs = [
            &record["costDetails"]["total"],
            record.any(&["totalCost", "calculatedTotalCost"]),
        ];
        attributes.add(
            "gen_ai.usage.cost",
            &costs
                .iter()
                .find(|cost| cost.is_set())
                .and_then(|cost| cost.number())
                .into(),
        );
    }
}

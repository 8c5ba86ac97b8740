//! A benchmark's `injection.json`, in both of its shapes.

use serde_json::{Map, Value, json};
use tracewhy_model::Nanos;

use super::document::{direction, items, text, time};
use super::{RcaError, fault_type};
use crate::results::{Fault, Injection};

pub(super) fn injection(record: &Value) -> Result<Injection, RcaError> {
    let display = unpacked(record, "display_config")?;
    let mut faults = match &record["engine_config"] {
        Value::Array(entries) => {
            let named = entries
                .iter()
                .filter_map(|entry| Some((text(&entry["app"])?, entry)));
            named
                .map(|(service, entry)| listed(service, entry))
                .collect::<Result<_, _>>()?
        }
        _ => Vec::new(),
    };
    if faults.is_empty() {
        faults.push(single(record, &display)?);
    }
    let (start, end) = (time(record, "start_time")?, time(record, "end_time")?);
    for fault in &mut faults {
        (fault.start, fault.end) = (fault.start.or(start), fault.end.or(end));
    }
    let namespaces = [&display, &record["engine_config"][0], record];
    let namespace = namespaces.iter().find_map(|it| text(&it["namespace"]));
    Ok(Injection { faults, namespace })
}

/// A value that may be JSON inside a string.
fn unpacked(record: &Value, key: &'static str) -> Result<Value, RcaError> {
    match &record[key] {
        Value::String(inner) if !inner.trim().is_empty() => {
            serde_json::from_str(inner).map_err(|error| RcaError::Value {
                key,
                cause: error.to_string(),
            })
        }
        other => Ok(other.clone()),
    }
}

/// An entry of the newer shape.
fn listed(service: String, entry: &Value) -> Result<Fault, RcaError> {
    let missing = || RcaError::NoFault(format!("the entry for {service} has no `chaos_type`"));
    let fault_type = fault_type(&text(&entry["chaos_type"]).ok_or_else(missing)?)?;
    let mut fault = Fault::new(service, fault_type);
    fault.peer = text(&entry["target_service"]);
    fault.direction = direction(entry);
    (fault.class, fault.method) = (text(&entry["class"]), text(&entry["method"]));
    (fault.start, fault.end) = (time(entry, "start_time")?, time(entry, "end_time")?);
    Ok(fault)
}

/// The one fault of the older shape.
fn single(record: &Value, display: &Value) -> Result<Fault, RcaError> {
    let missing =
        || RcaError::NoFault("it has no `fault_type`, and no `engine_config` with an `app`".into());
    let fault_type = fault_type(&text(&record["fault_type"]).ok_or_else(missing)?)?;
    let (point, truth) = (
        &display["injection_point"],
        unpacked(record, "ground_truth")?,
    );
    let stated = items(&truth)
        .first()
        .and_then(|it| items(&it["service"]).first());
    let names = [&point["source_service"], &point["app_name"]]
        .into_iter()
        .chain(stated);
    let service = names.filter_map(text).next();
    let service = service.ok_or_else(|| RcaError::NoTarget("its `injection_point`".into()))?;
    let mut fault = Fault::new(service, fault_type);
    fault.peer = text(&point["target_service"]).or_else(|| text(&point["server_address"]));
    fault.direction = direction(display);
    (fault.class, fault.method) = (text(&point["class_name"]), text(&point["method_name"]));
    let minutes = display["duration"]
        .as_f64()
        .filter(|&minutes| minutes > 0.0);
    fault.duration = minutes.map(|minutes| (minutes * 60.0 * Nanos::SECOND as f64) as i64);
    Ok(fault)
}

/// An injection as the text of an `injection.json` of the newer shape. A fault has times of its
/// own only where they differ from those of the whole.
pub fn injection_json(injection: &Injection) -> String {
    let (start, end) = (injection.start(), injection.end());
    let entry = |fault: &Fault| {
        let fields = [
            ("app", json!(fault.service)),
            ("chaos_type", json!(fault.fault_type)),
            ("target_service", json!(fault.peer)),
            ("direction", json!(fault.direction)),
            ("class", json!(fault.class)),
            ("method", json!(fault.method)),
            (
                "start_time",
                json!(fault.start.filter(|&own| Some(own) != start)),
            ),
            (
                "end_time",
                json!(fault.until().filter(|&own| Some(own) != end)),
            ),
        ];
        let given = fields.into_iter().filter(|(_, value)| !value.is_null());
        given
            .map(|(key, value)| (key.to_owned(), value))
            .collect::<Map<_, _>>()
    };
    let entries: Vec<_> = injection.faults.iter().map(entry).collect();
    let record = json!({"start_time": start, "end_time": end, "engine_config": entries});
    format!("{record:#}\n")
}

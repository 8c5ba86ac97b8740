//! Every layout of the document formats gives the same spans.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::harness::{Call, calls, check, file};
use crate::writers::{
    every_format, gzip, jaeger_trace, otlp, otlp_lines, otlp_span, otlp_with, prefixed, protobuf,
    zstd,
};

#[test]
fn every_format_is_read_plain_or_compressed() {
    let calls = calls(7);
    for (_, bytes) in every_format(&calls)
        .into_iter()
        .filter(|(name, _)| *name != "gzip")
    {
        check(&bytes, &calls);
        check(gzip(&bytes), &calls);
        check(zstd(&bytes), &calls);
    }
    check(
        [gzip(otlp_lines(&calls[..4])), gzip(otlp_lines(&calls[4..]))].concat(),
        &calls,
    );
}

#[test]
fn json_documents_may_be_laid_out_in_any_way() {
    let calls = calls(6);
    let (one, other) = (otlp(&calls[..3]), otlp(&calls[3..]));
    for text in [
        format!("{one:#}\n{other:#}"),
        format!("{one}{other}"),
        format!("{{}}\n\n{one}\r\n{other}"),
        format!("\u{feff}{one}\n\u{feff}{other}\n"),
        format!("\n{one}\n{other:#}\n").replace("\n  ", ""),
        format!("[\n{one},\n{other}\n]"),
        format!("{:#}", json!([one, other])),
    ] {
        check(text.replace("]\n}", "]}"), &calls);
    }
    let utf16 = format!("\u{feff}{:#}", otlp(&calls));
    check(
        utf16
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect::<Vec<_>>(),
        &calls,
    );
}

#[test]
fn the_collector_may_compress_each_message() {
    let calls = calls(5);
    check(prefixed(calls.chunks(2).map(protobuf).map(zstd)), &calls);
    check(
        prefixed(calls.chunks(2).map(|batch| zstd(otlp(batch).to_string()))),
        &calls,
    );
}

/// As protobuf's generic JSON mapping writes it: base64 ids and enums by name.
fn generic_span(call: &Call) -> Value {
    let mut span = otlp_span(call);
    span["traceId"] = STANDARD.encode(call.trace.to_be_bytes()).into();
    span["spanId"] = STANDARD.encode(call.id.to_be_bytes()).into();
    span["parentSpanId"] = call
        .parent
        .map(|id| STANDARD.encode(id.to_be_bytes()))
        .into();
    span["kind"] = format!("SPAN_KIND_{:?}", call.kind).to_uppercase().into();
    span["status"]["code"] = format!("STATUS_CODE_{}", call.status())
        .to_uppercase()
        .into();
    span["startTimeUnixNano"] = call.start.into();
    span
}

#[test]
fn base64_ids_are_the_same_ids() {
    let calls = calls(4);
    check(otlp_with(&calls, generic_span).to_string(), &calls);
}

#[test]
fn tempo_is_otlp_under_other_names() {
    let calls = calls(4);
    let request = otlp_with(&calls, generic_span);
    let first = request.to_string().replace("resourceSpans", "batches");
    check(&first, &calls);
    check(
        first.replace("scopeSpans", "instrumentationLibrarySpans"),
        &calls,
    );
    check(
        json!({"trace": request, "metrics": {"inspectedBytes": "9"}}).to_string(),
        &calls,
    );
}

#[test]
fn jaeger_comes_with_or_without_its_envelope() {
    let calls = calls(3);
    let trace = jaeger_trace(&calls);
    check(format!("{trace:#}"), &calls);
    check(
        format!("{:#}", json!({"data": [trace], "total": 0, "errors": null})),
        &calls,
    );
}

#[test]
fn a_field_that_is_not_used_may_hold_anything() {
    let calls = calls(2);
    let careless = |call: &Call| {
        let mut span = otlp_span(call);
        span["droppedAttributesCount"] = (-1).into();
        span["events"] = "none".into();
        span["attributes"] = Value::Null;
        span
    };
    check(otlp_with(&calls, careless).to_string(), &calls);
}

#[test]
fn attributes_tell_failures_databases_and_origins() {
    let with = |key: &str, value: Value| {
        let attribute = json!([{"key": key, "value": value}]);
        let span = |call: &Call| {
            let mut span = otlp_span(call);
            span["attributes"] = attribute.clone();
            span
        };
        file("input", otlp_with(&calls(1), span).to_string())
    };
    for (key, code, failed) in [
        ("http.response.status_code", "503", true),
        ("http.status_code", "404", false),
        ("rpc.grpc.status_code", "1", true),
        ("rpc.grpc.status_code", "0", false),
    ] {
        let seen = with(key, json!({"intValue": code}));
        assert_eq!(seen.calls[0].failed, failed, "{key} {code}");
        assert!(seen.attributes.contains(&format!("{key}=Int({code})")));
    }
    assert_eq!(
        with("db.system.name", json!({"stringValue": "redis"})).lines,
        ["||database=true"]
    );
    assert_eq!(
        with("k8s.pod.name", json!({"stringValue": "a-0"})).lines,
        ["a-0||database=false"]
    );
    let tags = with(
        "container.image.tags",
        json!({"arrayValue": {"values": [{"stringValue": "v2"}, {"intValue": 3}]}}),
    );
    assert_eq!(tags.lines, ["|v2|database=false"]);
    assert_eq!(
        tags.attributes[0],
        r#"container.image.tags=Text("[\"v2\",3]")"#
    );
}

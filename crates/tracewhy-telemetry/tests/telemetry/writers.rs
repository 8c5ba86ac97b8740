//! The same spans, written in each format.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, TimestampNanosecondArray, UInt64Array};
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1 as trace;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use prost::Message;
use serde_json::{Value, json};

use crate::harness::Call;

impl Call {
    pub(crate) fn trace_hex(&self) -> String {
        format!("{:032x}", self.trace)
    }
    pub(crate) fn id_hex(&self) -> String {
        format!("{:016x}", self.id)
    }
    pub(crate) fn parent_hex(&self) -> String {
        self.parent
            .map(|id| format!("{id:016x}"))
            .unwrap_or_default()
    }
    pub(crate) fn end(&self) -> i64 {
        self.start + self.duration as i64
    }
    pub(crate) fn status(&self) -> &'static str {
        if self.failed { "Error" } else { "Unset" }
    }
}

pub(crate) fn otlp_span(call: &Call) -> Value {
    json!({
        "traceId": call.trace_hex(), "spanId": call.id_hex(), "parentSpanId": call.parent_hex(),
        "name": call.name, "kind": call.kind as i32, "startTimeUnixNano": call.start.to_string(),
        "endTimeUnixNano": call.end().to_string(), "status": {"code": if call.failed { 2 } else { 0 }},
    })
}

pub(crate) fn otlp_with(calls: &[Call], span: impl Fn(&Call) -> Value) -> Value {
    let resources = calls.iter().map(|call| json!({
        "resource": {"attributes": [{"key": "service.name", "value": {"stringValue": call.service}}]},
        "scopeSpans": [{"scope": {"name": "test"}, "spans": [span(call)]}],
    }));
    json!({"resourceSpans": resources.collect::<Value>()})
}

pub(crate) fn otlp(calls: &[Call]) -> Value {
    otlp_with(calls, otlp_span)
}

pub(crate) fn otlp_lines(calls: &[Call]) -> String {
    calls
        .chunks(2)
        .map(|batch| format!("{}\n", otlp(batch)))
        .collect()
}

pub(crate) fn key_value(key: &str, text: &str) -> KeyValue {
    let value = Some(AnyValue {
        value: Some(any_value::Value::StringValue(text.into())),
    });
    KeyValue {
        key: key.into(),
        value,
        ..Default::default()
    }
}

pub(crate) fn resource(service: &str) -> Option<Resource> {
    Some(Resource {
        attributes: vec![key_value("service.name", service)],
        ..Default::default()
    })
}

pub(crate) fn protobuf(calls: &[Call]) -> Vec<u8> {
    let group = |call: &Call| {
        let span = trace::Span {
            trace_id: call.trace.to_be_bytes().into(),
            span_id: call.id.to_be_bytes().into(),
            parent_span_id: call
                .parent
                .map(|id| id.to_be_bytes().into())
                .unwrap_or_default(),
            name: call.name.clone(),
            kind: call.kind as i32,
            start_time_unix_nano: call.start as u64,
            end_time_unix_nano: call.end() as u64,
            status: call.failed.then(|| trace::Status {
                code: 2,
                ..Default::default()
            }),
            ..Default::default()
        };
        let scope_spans = vec![trace::ScopeSpans {
            spans: vec![span],
            ..Default::default()
        }];
        trace::ResourceSpans {
            resource: resource(&call.service),
            scope_spans,
            ..Default::default()
        }
    };
    trace::TracesData {
        resource_spans: calls.iter().map(group).collect(),
    }
    .encode_to_vec()
}

pub(crate) fn prefixed(messages: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let frame = |message: Vec<u8>| [&(message.len() as u32).to_be_bytes()[..], &message].concat();
    messages.into_iter().flat_map(frame).collect()
}

pub(crate) fn jaeger_trace(calls: &[Call]) -> Value {
    let spans = calls.iter().map(|call| json!({
        "traceID": format!("{:x}", call.trace), "spanID": format!("{:x}", call.id), "operationName": call.name,
        "references": call.parent.map(|_| json!([
            {"refType": "FOLLOWS_FROM", "traceID": call.trace_hex(), "spanID": "1"},
            {"refType": "CHILD_OF", "traceID": call.trace_hex(), "spanID": call.parent_hex()},
        ])),
        "startTime": call.start / 1000, "duration": call.duration / 1000, "processID": call.service,
        "tags": [
            {"key": "span.kind", "type": "string", "value": format!("{:?}", call.kind).to_lowercase()},
            {"key": "error", "type": "bool", "value": call.failed},
        ],
        "logs": [], "warnings": null,
    }));
    let processes = calls.iter().map(|call| {
        (
            &call.service,
            json!({"serviceName": call.service, "tags": null}),
        )
    });
    json!({"spans": spans.collect::<Value>(), "processes": processes.collect::<Value>()})
}

pub(crate) fn csv_of(
    delimiter: u8,
    header: &str,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut writer = csv::WriterBuilder::new()
        .delimiter(delimiter)
        .from_writer(Vec::new());
    writer.write_record(header.split(',')).expect("a header");
    rows.into_iter()
        .for_each(|row| writer.write_record(row).expect("a row"));
    String::from_utf8(writer.into_inner().expect("a flush")).expect("UTF-8")
}

/// The columns are the three ids, name, service, kind and status, and then the two of `times`.
pub(crate) fn csv_with(
    calls: &[Call],
    delimiter: u8,
    header: &str,
    times: impl Fn(&Call) -> [String; 2],
) -> String {
    let row = |call: &Call| {
        let ids = [call.trace_hex(), call.id_hex(), call.parent_hex()];
        let words = [
            call.name.clone(),
            call.service.clone(),
            format!("{:?}", call.kind),
            call.status().into(),
        ];
        [&ids[..], &words, &times(call)].concat()
    };
    csv_of(delimiter, header, calls.iter().map(row))
}

pub(crate) const COLUMNS: &str = "trace_id,span_id,parent_id,name,service,kind,status";

pub(crate) fn csv(calls: &[Call]) -> String {
    let times = |call: &Call| [call.start.to_string(), call.duration.to_string()];
    csv_with(calls, b',', &format!("{COLUMNS},start,duration_ns"), times)
}

pub(crate) type Columns = Vec<(&'static str, ArrayRef)>;

pub(crate) fn openrca(calls: &[Call]) -> Columns {
    let text = |get: fn(&Call) -> String| {
        Arc::new(StringArray::from_iter_values(calls.iter().map(get))) as ArrayRef
    };
    let times = TimestampNanosecondArray::from_iter_values(calls.iter().map(|call| call.start));
    vec![
        ("time", Arc::new(times.with_timezone("+00:00"))),
        ("trace_id", text(Call::trace_hex)),
        ("span_id", text(Call::id_hex)),
        ("parent_span_id", text(Call::parent_hex)),
        ("span_name", text(|call| call.name.clone())),
        ("attr.span_kind", text(|call| format!("{:?}", call.kind))),
        ("service_name", text(|call| call.service.clone())),
        (
            "duration",
            Arc::new(UInt64Array::from_iter_values(
                calls.iter().map(|call| call.duration),
            )),
        ),
        ("attr.status_code", text(|call| call.status().into())),
    ]
}

pub(crate) fn parquet_with(columns: Columns, compression: Compression) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).expect("columns of one length");
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_max_row_group_row_count(Some(100));
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build()))
        .expect("a writer");
    writer.write(&batch).expect("a batch");
    writer.into_inner().expect("a footer")
}

pub(crate) fn parquet(columns: Columns) -> Vec<u8> {
    parquet_with(columns, Compression::UNCOMPRESSED)
}

pub(crate) fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder
        .write_all(bytes.as_ref())
        .and_then(|()| encoder.finish())
        .expect("gzip")
}

pub(crate) fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(bytes.as_ref(), 1).expect("zstd")
}

/// `calls` in one layout of each format.
pub(crate) fn every_format(calls: &[Call]) -> [(&'static str, Vec<u8>); 8] {
    [
        ("OTLP JSON", format!("{:#}", otlp(calls)).into()),
        ("OTLP JSON lines", otlp_lines(calls).into()),
        ("bare protobuf", protobuf(calls)),
        ("prefixed protobuf", prefixed(calls.chunks(2).map(protobuf))),
        (
            "Jaeger",
            json!({"data": calls.chunks(3).map(jaeger_trace).collect::<Value>()})
                .to_string()
                .into(),
        ),
        ("CSV", csv(calls).into()),
        ("Parquet", parquet(openrca(calls))),
        ("gzip", gzip(otlp_lines(calls))),
    ]
}

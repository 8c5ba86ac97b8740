//! Answers, as the OTLP specification gives them.

use std::future::ready;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderValue};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use http_body_util::BodyExt;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use prost::Message;
use serde_json::json;
use tracewhy_input::recording::{Encoding, Signal};

use super::route::{GRPC, JSON, PROTOBUF, Protocol, Route};
use crate::refusal::{Code, Refusal};

/// Short, so that several tries fit in the ten seconds that SDKs give an export.
const RETRY_SECONDS: i64 = 1;
const RETRY_INFO: &str = "type.googleapis.com/google.rpc.RetryInfo";
/// What gRPC escapes in a message, beside all that is not ASCII.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// `Export*ServiceResponse`, which is the same on the wire for every signal.
#[derive(Message)]
struct ExportResponse {
    #[prost(message, tag = "1")]
    partial_success: Option<PartialSuccess>,
}

#[derive(Message)]
struct PartialSuccess {
    #[prost(uint64, tag = "1")]
    rejected: u64,
    #[prost(string, tag = "2")]
    error_message: String,
}

/// `google.rpc.Status`.
#[derive(Message)]
struct Status {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
    #[prost(message, repeated, tag = "3")]
    details: Vec<Any>,
}

#[derive(Message)]
struct Any {
    #[prost(string, tag = "1")]
    type_url: String,
    #[prost(bytes, tag = "2")]
    value: Vec<u8>,
}

#[derive(Message)]
struct RetryInfo {
    #[prost(message, tag = "1")]
    retry_delay: Option<Duration>,
}

#[derive(Message)]
struct Duration {
    #[prost(int64, tag = "1")]
    seconds: i64,
}

/// With `damaged` records, a partial success.
pub(super) fn accepted(route: Route, damaged: Option<(u64, String)>) -> Response {
    let partial_success = damaged.map(|(rejected, error_message)| PartialSuccess {
        rejected,
        error_message,
    });
    let response = ExportResponse { partial_success };
    match route.protocol {
        Protocol::Http(Encoding::Protobuf) => reply(PROTOBUF, response.encode_to_vec()),
        Protocol::Http(Encoding::Json) => {
            let key = match route.signal {
                Signal::Traces => "rejectedSpans",
                Signal::Metrics => "rejectedDataPoints",
                Signal::Logs => "rejectedLogRecords",
            };
            let document = response.partial_success.map_or(json!({}), |partial| {
                let (count, why) = (partial.rejected.to_string(), partial.error_message);
                json!({ "partialSuccess": { key: count, "errorMessage": why } })
            });
            reply(JSON, document.to_string().into())
        }
        Protocol::Grpc => {
            let message = response.encode_to_vec();
            let framed = [&[0], &(message.len() as u32).to_be_bytes()[..], &message].concat();
            let mut trailers = HeaderMap::new();
            set(&mut trailers, "grpc-status", 0);
            grpc_reply(framed).map(|body| Body::new(body.with_trailers(ready(Some(Ok(trailers))))))
        }
    }
}

pub(super) fn refused(protocol: Protocol, refusal: &Refusal) -> Response {
    let Refusal { reason, message } = refusal;
    let retry_delay = Some(Duration {
        seconds: RETRY_SECONDS,
    });
    let retry = (reason.code() == Code::Unavailable).then_some(RetryInfo { retry_delay });
    let detail = |retry: &RetryInfo| Any {
        type_url: RETRY_INFO.into(),
        value: retry.encode_to_vec(),
    };
    let status = Status {
        code: reason.code() as i32,
        message: message.clone(),
        details: retry.iter().map(detail).collect(),
    };
    let mut reply = match protocol {
        Protocol::Grpc => return grpc_refusal(&status, retry),
        Protocol::Http(Encoding::Protobuf) => reply(PROTOBUF, status.encode_to_vec()),
        Protocol::Http(Encoding::Json) => {
            let document = json!({ "code": status.code, "message": message });
            reply(JSON, document.to_string().into())
        }
    };
    *reply.status_mut() = reason.status();
    if retry.is_some() {
        set(reply.headers_mut(), "retry-after", RETRY_SECONDS);
    }
    reply
}

/// With no message, gRPC puts its trailers among the headers.
fn grpc_refusal(status: &Status, retry: Option<RetryInfo>) -> Response {
    let mut reply = grpc_reply(Vec::new());
    let headers = reply.headers_mut();
    set(headers, "grpc-status", status.code);
    set(
        headers,
        "grpc-message",
        utf8_percent_encode(&status.message, ESCAPED),
    );
    set(
        headers,
        "grpc-status-details-bin",
        STANDARD_NO_PAD.encode(status.encode_to_vec()),
    );
    if let Some(retry) = retry {
        // Python's exporter looks here, and not in the details.
        set(
            headers,
            "google.rpc.retryinfo-bin",
            STANDARD_NO_PAD.encode(retry.encode_to_vec()),
        );
    }
    reply
}

fn grpc_reply(body: Vec<u8>) -> Response {
    let mut reply = reply(GRPC, body);
    set(
        reply.headers_mut(),
        "grpc-accept-encoding",
        "identity,gzip,deflate",
    );
    reply
}

fn reply(content_type: &'static str, body: Vec<u8>) -> Response {
    ([(CONTENT_TYPE, content_type)], body).into_response()
}

fn set(headers: &mut HeaderMap, name: &'static str, value: impl ToString) {
    if let Ok(value) = HeaderValue::try_from(value.to_string()) {
        headers.insert(name, value);
    }
}

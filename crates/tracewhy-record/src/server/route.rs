//! The paths that are served, and what the head of a request asks for.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE, ORIGIN};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use tower_http::normalize_path::NormalizePath;
use tracewhy_input::recording::{Encoding, Signal};

use super::export::Exports;
use crate::refusal::{Reason, Refusal};

pub(super) const PROTOBUF: &str = "application/x-protobuf";
pub(super) const JSON: &str = "application/json";
pub(super) const GRPC: &str = "application/grpc";
/// How much of a path or a header a message quotes.
const QUOTED_CHARS: usize = 80;
/// Each signal's gRPC service, under `opentelemetry.proto.collector`.
const SERVICES: [(Signal, &str); 3] = [
    (Signal::Traces, "trace.v1.TraceService"),
    (Signal::Metrics, "metrics.v1.MetricsService"),
    (Signal::Logs, "logs.v1.LogsService"),
];

/// What the router found for a request's path and method.
#[derive(Debug, Clone, Copy)]
pub(super) enum Endpoint {
    Http(Signal),
    Grpc(Signal),
    WrongPath,
    WrongMethod,
}

pub(super) fn router(exports: Exports) -> NormalizePath<Router> {
    let handler = |endpoint| {
        move |State(exports): State<Arc<Exports>>, request: Request| async move {
            // In a task of its own, a request keeps its share of the budget if its sender goes.
            let answer = tokio::spawn(exports.answer(endpoint, request)).await;
            answer.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
        }
    };
    let mut router = Router::new();
    for (signal, service) in SERVICES {
        let http = format!("/v1/{}", signal.name());
        let grpc = format!("/opentelemetry.proto.collector.{service}/Export");
        router = router
            .route(&http, post(handler(Endpoint::Http(signal))))
            .route(&grpc, post(handler(Endpoint::Grpc(signal))));
    }
    let router = router
        .method_not_allowed_fallback(handler(Endpoint::WrongMethod))
        .fallback(handler(Endpoint::WrongPath));
    // An endpoint that ends in a slash makes some exporters double it, which this also undoes.
    NormalizePath::trim_trailing_slash(router.with_state(Arc::new(exports)))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    Http(Encoding),
    Grpc,
}

impl Protocol {
    /// A page can post only forms and plain text without asking first, and neither is taken.
    pub(super) fn of(headers: &HeaderMap) -> Option<Self> {
        match header(headers, CONTENT_TYPE.as_str())
            .split(';')
            .next()?
            .trim()
        {
            PROTOBUF | "application/protobuf" => Some(Self::Http(Encoding::Protobuf)),
            JSON => Some(Self::Http(Encoding::Json)),
            GRPC | "application/grpc+proto" => Some(Self::Grpc),
            _ => None,
        }
    }

    pub(super) fn encoding(self) -> Encoding {
        match self {
            Self::Http(encoding) => encoding,
            Self::Grpc => Encoding::Protobuf,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Compression {
    Gzip,
    Deflate,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Route {
    pub(super) protocol: Protocol,
    pub(super) signal: Signal,
    pub(super) compression: Option<Compression>,
}

impl Route {
    pub(super) fn of(endpoint: Endpoint, head: &Parts) -> Result<Self, Refusal> {
        // Browsers add it to every POST, even from a name that was rebound to this machine.
        if head.headers.contains_key(ORIGIN) {
            return Err(Reason::WebPage.because("it came from a web page, which may not send here"));
        }
        let protocol = Protocol::of(&head.headers);
        let is_grpc = protocol == Some(Protocol::Grpc);
        let signal =
            match (endpoint, is_grpc) {
                (Endpoint::Http(signal), false) | (Endpoint::Grpc(signal), true) => signal,
                (Endpoint::WrongMethod, _) => {
                    return Err(Reason::WrongMethod.because("its method is not POST"));
                }
                _ => return Err(Reason::WrongPath.because(format!(
                    "nothing is at {:.QUOTED_CHARS$}; send to /v1/traces, /v1/metrics or /v1/logs, \
                 or to OTLP's gRPC services",
                    head.uri.path()
                ))),
            };
        let protocol = protocol.ok_or_else(|| {
            Reason::Unsupported.because(format!("its Content-Type is not {PROTOBUF} or {JSON}"))
        })?;
        let name = match is_grpc {
            true => header(&head.headers, "grpc-encoding"),
            false => header(&head.headers, CONTENT_ENCODING.as_str()),
        };
        let compression = match name.trim() {
            "" | "identity" | "none" => None,
            "gzip" | "x-gzip" => Some(Compression::Gzip),
            "deflate" => Some(Compression::Deflate),
            other => {
                return Err(Reason::Unsupported.because(format!(
                    "it is compressed with {other:.QUOTED_CHARS$}; use gzip, deflate or none"
                )));
            }
        };
        Ok(Self {
            protocol,
            signal,
            compression,
        })
    }
}

fn header(headers: &HeaderMap, name: &str) -> String {
    let bytes = headers.get(name).map_or(&[][..], |value| value.as_bytes());
    String::from_utf8_lossy(bytes).to_ascii_lowercase()
}

//! What the head of a request asks for.

use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, ORIGIN};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method};
use tracewhy_ingest::recording::{Encoding, Signal};

use crate::refusal::{Reason, Refusal};

pub(super) const PROTOBUF: &str = "application/x-protobuf";
pub(super) const JSON: &str = "application/json";
pub(super) const GRPC: &str = "application/grpc";
/// How much of a path or a header a message quotes.
const QUOTED_CHARS: usize = 80;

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
    pub(super) fn of(head: &Parts) -> Result<Self, Refusal> {
        // Browsers add it to every POST, even from a name that was rebound to this machine.
        if head.headers.contains_key(ORIGIN) {
            return Err(Reason::WebPage.because("it came from a web page, which may not send here"));
        }
        let protocol = Protocol::of(&head.headers);
        let is_grpc = protocol == Some(Protocol::Grpc);
        let signal = signal(head.uri.path(), is_grpc).ok_or_else(|| {
            Reason::WrongPath.because(format!(
                "nothing is at {:.QUOTED_CHARS$}; send to /v1/traces, /v1/metrics or /v1/logs, or \
                 to OTLP's gRPC services",
                head.uri.path()
            ))
        })?;
        if head.method != Method::POST {
            return Err(Reason::WrongMethod.because("its method is not POST"));
        }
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

fn signal(path: &str, is_grpc: bool) -> Option<Signal> {
    if !is_grpc {
        // An endpoint that ends in a slash makes some exporters double it.
        let name = path.trim_matches('/').strip_prefix("v1/")?;
        return Signal::ALL.into_iter().find(|it| it.name() == name);
    }
    match path.strip_prefix("/opentelemetry.proto.collector.")? {
        "trace.v1.TraceService/Export" => Some(Signal::Traces),
        "metrics.v1.MetricsService/Export" => Some(Signal::Metrics),
        "logs.v1.LogsService/Export" => Some(Signal::Logs),
        _ => None,
    }
}

fn header(headers: &HeaderMap, name: &str) -> String {
    let bytes = headers.get(name).map_or(&[][..], |it| it.as_bytes());
    String::from_utf8_lossy(bytes).to_ascii_lowercase()
}

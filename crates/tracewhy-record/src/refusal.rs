//! Why a request is not stored, and the statuses that say so.

use axum::http::StatusCode;
use tracewhy_telemetry::Rejection;

/// The codes of `google.rpc.Code` that are used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Code {
    InvalidArgument = 3,
    PermissionDenied = 7,
    ResourceExhausted = 8,
    Unimplemented = 12,
    /// The only one on which a sender tries again.
    Unavailable = 14,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    Malformed,
    Unfinished,
    WebPage,
    WrongPath,
    WrongMethod,
    TooLarge,
    Unsupported,
    Stalled,
    Busy,
    Disk,
}

impl Reason {
    fn row(self) -> (&'static str, StatusCode, Code) {
        use Code::{
            InvalidArgument, PermissionDenied, ResourceExhausted, Unavailable, Unimplemented,
        };
        use StatusCode as Http;
        match self {
            Self::Malformed => ("malformed", Http::BAD_REQUEST, InvalidArgument),
            Self::Unfinished => ("unfinished", Http::BAD_REQUEST, InvalidArgument),
            Self::WebPage => ("web_page", Http::FORBIDDEN, PermissionDenied),
            Self::WrongPath => ("wrong_path", Http::NOT_FOUND, Unimplemented),
            Self::WrongMethod => ("wrong_method", Http::METHOD_NOT_ALLOWED, Unimplemented),
            Self::TooLarge => ("too_large", Http::PAYLOAD_TOO_LARGE, ResourceExhausted),
            Self::Unsupported => ("unsupported", Http::UNSUPPORTED_MEDIA_TYPE, Unimplemented),
            Self::Stalled => ("stalled", Http::SERVICE_UNAVAILABLE, Unavailable),
            Self::Busy => ("busy", Http::SERVICE_UNAVAILABLE, Unavailable),
            Self::Disk => ("disk", Http::SERVICE_UNAVAILABLE, Unavailable),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        self.row().0
    }

    pub(crate) fn status(self) -> StatusCode {
        self.row().1
    }

    pub(crate) fn code(self) -> Code {
        self.row().2
    }

    pub(crate) fn because(self, message: impl Into<String>) -> Refusal {
        Refusal {
            reason: self,
            message: message.into(),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Refusal {
    pub(crate) reason: Reason,
    pub(crate) message: String,
}

impl Refusal {
    pub(crate) fn busy() -> Self {
        Reason::Busy.because("the recorder has fallen behind; senders should try again")
    }

    pub(crate) fn too_large(limit: usize) -> Self {
        Reason::TooLarge.because(format!(
            "the request has more than {limit} bytes, as sent or once decompressed; send smaller \
             batches, or raise --max-request"
        ))
    }
}

impl From<Rejection> for Refusal {
    fn from(rejection: Rejection) -> Self {
        let reason = match rejection {
            Rejection::Malformed(_) => Reason::Malformed,
            Rejection::TooManyParts => Reason::TooLarge,
        };
        reason.because(rejection.to_string())
    }
}

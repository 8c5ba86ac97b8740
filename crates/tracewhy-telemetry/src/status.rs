//! How a span ended, from a code or from words.

use tracewhy_input::cell::{Cell, Pair, is_one_of};

use crate::facts::last_word;

/// The attribute under which a span's status is passed on, spelled `Unset`, `Ok` or `Error`.
pub const STATUS_KEY: &str = "status_code";

/// Words for a success, and for what is the client's fault, as HTTP's 4xx is.
#[rustfmt::skip]
const SOUND: &[&str] = &[
    "success", "successful", "succeeded", "completed", "complete", "done", "finished", "pass",
    "passed", "normal", "unknown", "info", "warn", "warning",
];
#[rustfmt::skip]
const ERRORS: &[&str] = &[
    "err", "errored", "fail", "failed", "failure", "fault", "timeout", "exception", "fatal",
    "critical", "ko",
];
/// gRPC's codes from 1 on, but `UNKNOWN`: elsewhere that is a status which nobody set.
#[rustfmt::skip]
const GRPC_ERRORS: &[&str] = &[
    "cancelled", "canceled", "invalidargument", "deadlineexceeded", "notfound", "alreadyexists",
    "permissiondenied", "resourceexhausted", "failedprecondition", "aborted", "outofrange",
    "unimplemented", "internal", "unavailable", "dataloss", "unauthenticated",
];
/// HTTP's server errors end so.
const HTTP_ERRORS: &[&str] = &["error", "badgateway", "timeout", "timedout"];

/// How a span ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// It does not say.
    Unset,
    /// It succeeded.
    Ok,
    /// It failed.
    Error,
    /// In words of no known meaning.
    Unknown,
}

impl Status {
    /// OpenTelemetry's 2 and gRPC's 2 to 16 are errors. 1 is OpenTelemetry's `Ok`.
    pub fn of(cell: Cell<'_>) -> Self {
        match last_word(cell.str()) {
            word if is_one_of(word, &["unset"]) => Self::Unset,
            word if is_one_of(word, &["ok"]) => Self::Ok,
            word if is_one_of(word, &["error"]) => Self::Error,
            _ => match cell.number() {
                Some(1.0) => Self::Ok,
                Some(2.0..=16.0) => Self::Error,
                _ => Self::of_http(cell),
            },
        }
    }

    pub(crate) fn of_http(cell: Cell<'_>) -> Self {
        match cell.number() {
            Some(500.0..) => Self::Error,
            Some(_) => Self::Unset,
            None if cell.is_missing() => Self::Unset,
            None => Self::of_words(cell.str()),
        }
    }

    pub(crate) fn of_grpc(cell: Cell<'_>) -> Self {
        match cell.number() {
            Some(0.0) => Self::Ok,
            Some(_) => Self::Error,
            None if is_one_of(last_word(cell.str()), &["unknown"]) => Self::Error,
            None => Self::of_http(cell),
        }
    }

    /// Such as `503 Service Unavailable`, `5xx` or `StatusCode.DEADLINE_EXCEEDED`.
    fn of_words(text: &str) -> Self {
        let words = || text.split(|c: char| !c.is_alphanumeric());
        let class = words().find_map(|word| match word.as_bytes() {
            [class @ b'1'..=b'5', b'0'..=b'9', b'0'..=b'9']
            | [class @ b'1'..=b'5', b'x' | b'X', b'x' | b'X'] => Some(*class),
            _ => None,
        });
        let letters = words().collect::<String>().to_ascii_lowercase();
        let mut endings = GRPC_ERRORS.iter().chain(HTTP_ERRORS);
        match (class, last_word(text)) {
            (Some(b'5'), _) => Self::Error,
            (Some(_), _) => Self::Unset,
            _ if words().any(|word| is_one_of(word, &["no"])) => Self::Unknown,
            (_, word) if is_one_of(word, &["ok", "success"]) => Self::Ok,
            (_, word) if is_one_of(word, SOUND) => Self::Unset,
            _ if words().any(|word| is_one_of(word, ERRORS)) => Self::Error,
            _ if endings.any(|end| letters.ends_with(end)) => Self::Error,
            _ => Self::Unknown,
        }
    }

    pub(crate) fn pair(self) -> Pair<'static> {
        let word = match self {
            Self::Unset | Self::Unknown => "Unset",
            Self::Ok => "Ok",
            Self::Error => "Error",
        };
        Pair::new(STATUS_KEY, Cell::Text(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statuses_are_read_from_words_and_from_codes() {
        let errors = "Error|STATUS_CODE_ERROR|2|14.0|503|UNAVAILABLE|DeadlineExceeded|5xx|HTTP 502|\
                      StatusCode.DEADLINE_EXCEEDED|500 Internal Server Error|Bad Gateway|timed out";
        for text in errors.split('|') {
            assert_eq!(Status::of(Cell::Text(text)), Status::Error, "{text}");
        }
        let sound = "|Unset|STATUS_CODE_OK|0.0|1|200|404|404 Not Found|200 OK|2xx|unknown|null";
        for text in sound.split('|') {
            let status = Status::of(Cell::Text(text));
            assert!(matches!(status, Status::Ok | Status::Unset), "{text}");
        }
        for text in ["Fehler", "no error"] {
            assert_eq!(Status::of(Cell::Text(text)), Status::Unknown, "{text}");
        }
        assert_eq!(Status::of_grpc(Cell::Text("UNKNOWN")), Status::Error);
        assert_eq!(Status::of_grpc(Cell::Text("OK")), Status::Ok);
    }
}

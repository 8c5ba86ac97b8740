//! Why there is no reply.

use std::time::Duration;

/// Why there is no reply. No text in it holds a key, and `url` is without credentials or query.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say what the fields are")]
pub enum Error {
    /// The endpoint cannot be used as it is given.
    #[error("the LLM endpoint cannot be used: {0}")]
    Endpoint(&'static str),
    /// The connection could not be made, or broke.
    #[error("{url} cannot be reached: {cause}")]
    Unreachable { url: String, cause: String },
    /// The server's certificate or its TLS is not accepted.
    #[error("no secure connection to {url}: {cause}")]
    Tls { url: String, cause: String },
    /// An attempt ran past [`Options::timeout`](crate::Options::timeout).
    #[error("{url} did not answer within {limit:?}")]
    TimedOut { url: String, limit: Duration },
    /// The server answered with a redirect or an error.
    #[error("{url} answered with status {status}: {said}")]
    Status {
        url: String,
        status: u16,
        said: String,
    },
    /// The server asks for a longer wait than [`Options::max_wait`](crate::Options::max_wait).
    #[error("{url} is busy, and asks for a wait of {} s: {said}", wait.as_secs())]
    Busy {
        url: String,
        wait: Duration,
        said: String,
    },
    /// The reply is larger than [`Options::max_reply_bytes`](crate::Options::max_reply_bytes).
    #[error("the reply of {url} is larger than the limit of {limit} bytes")]
    TooLarge { url: String, limit: u64 },
    /// The reply is not one of the protocol.
    #[error("{url} did not send a chat reply: {cause}")]
    Malformed { url: String, cause: String },
    /// No reply passed the caller's check.
    #[error("the model gave no usable reply in {tries} {}: {complaint}", if *tries == 1 { "try" } else { "tries" })]
    BadReply { tries: u32, complaint: String },
}

impl Error {
    /// What to do next.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Endpoint(_) => "give a model and a base URL, such as http://localhost:8080/v1",
            Self::Unreachable { .. } => "check the URL and that the server runs; no proxy is used",
            Self::Tls { .. } => {
                "check that the server speaks HTTPS, and that the system's certificates or \
                 SSL_CERT_FILE hold its authority"
            }
            Self::TimedOut { .. } => "allow more time, or use a faster model",
            Self::Status { status, .. } => match status {
                300..=399 => "redirects are not followed: give the server's final URL",
                401 | 403 => "check the key, and that it may use this model",
                402 | 429 => "check the account's quota, or send fewer requests at once",
                404 | 405 => "check the URL's path, the protocol and the model's name",
                408 | 409 | 425 | 500.. => "the fault is the server's: try again later",
                _ => "check the model's name, and that it takes this much text, tools and a schema",
            },
            Self::Busy { .. } => "try again after that time",
            Self::TooLarge { .. } | Self::Malformed { .. } => {
                "check that the URL is that of a chat API, and the protocol that it speaks"
            }
            Self::BadReply { .. } => "try again, or use a stronger model",
        };
        Some(hint.into())
    }

    /// Whether the URL, the key or the request is at fault, rather than the network, the server or
    /// the model.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Endpoint(_) => true,
            Self::Status { status, .. } => !matches!(status, 402 | 408 | 409 | 425 | 429 | 500..),
            _ => false,
        }
    }
}

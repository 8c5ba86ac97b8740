//! One attempt: post a body, and judge what comes back.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

use crate::endpoint::Target;
use crate::key::quote;
use crate::{Error, Options, retry};

/// A server that takes longer to accept a connection is not there.
const CONNECT_TIME: Duration = Duration::from_secs(15);
/// A longer time-out would overflow the clock.
const LONGEST_TIME: Duration = Duration::from_secs(365 * 24 * 3600);
/// The most that is read of a reply that reports an error.
const ERROR_BYTES: u64 = 64 << 10;
/// Enough for every thread of a concurrent caller to keep its connection.
const IDLE_CONNECTIONS: usize = 64;

/// An attempt that failed.
pub(crate) struct Failure {
    pub(crate) error: Error,
    pub(crate) is_transient: bool,
    /// How long the server asks us to wait.
    pub(crate) advice: Option<Duration>,
}

pub(crate) struct Http {
    agent: Agent,
    timeout: Duration,
    max_bytes: u64,
}

impl Http {
    pub(crate) fn new(options: &Options) -> Self {
        #[allow(
            deprecated,
            reason = "its post-quantum successor is a large C library to build"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        let config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIME))
            .timeout_global(Some(options.timeout.min(LONGEST_TIME)))
            .max_idle_connections(IDLE_CONNECTIONS)
            .max_idle_connections_per_host(IDLE_CONNECTIONS)
            .user_agent(concat!("tracewhy/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls.build());
        Self {
            agent: config.build().new_agent(),
            timeout: options.timeout,
            max_bytes: options.max_reply_bytes,
        }
    }

    /// The JSON of a reply that reports no error.
    pub(crate) fn post(&self, target: &Target, body: &str) -> Result<Value, Failure> {
        let mut request = self
            .agent
            .post(&target.url)
            .content_type("application/json");
        for (name, value) in &target.headers {
            request = request.header(*name, value);
        }
        let response = request.send(body).map_err(|it| self.broken(target, it))?;
        let (head, body) = response.into_parts();
        let is_success = head.status.is_success();
        let limit = if is_success {
            self.max_bytes
        } else {
            ERROR_BYTES
        };
        let mut bytes = Vec::new();
        let read = body
            .into_reader()
            .take(limit.saturating_add(1))
            .read_to_end(&mut bytes);
        let (url, text) = (target.shown.clone(), String::from_utf8_lossy(&bytes));
        let lasting = |error| Failure {
            error,
            is_transient: false,
            advice: None,
        };
        if is_success {
            read.map_err(|error| self.broken(target, error.into()))?;
            if bytes.len() as u64 > limit {
                return Err(lasting(Error::TooLarge { url, limit }));
            }
        }
        let json = serde_json::from_str::<Value>(&text).ok();
        let status = match &json {
            _ if !is_success => head.status.as_u16(),
            Some(json) if json["error"].is_null() => return Ok(json.clone()),
            // A gateway that has already sent 200 reports a later failure in the body.
            Some(json) => (json["error"]["code"].as_u64())
                .filter(|code| (400..600).contains(code))
                .map_or(502, |code| code as u16),
            None => {
                let cause = format!("it is not JSON: {}", quote(&target.secrets, &text));
                return Err(lasting(Error::Malformed { url, cause }));
            }
        };
        let said = match json.as_ref().map_or(text.trim().into(), message) {
            said if said.is_empty() => head.status.canonical_reason().unwrap_or("no reason").into(),
            said => quote(&target.secrets, &said),
        };
        Err(Failure {
            error: Error::Status { url, status, said },
            is_transient: retry::is_transient(status, &head.headers, &text),
            advice: retry::advice(&head.headers),
        })
    }

    fn broken(&self, target: &Target, error: ureq::Error) -> Failure {
        use ureq::Error::{HostNotFound, Io, Rustls, Timeout, Tls};
        let (url, cause) = (
            target.shown.clone(),
            quote(&target.secrets, &error.to_string()),
        );
        let is_tls =
            |error: &std::io::Error| error.get_ref().is_some_and(|it| it.is::<rustls::Error>());
        let (error, is_transient) = match error {
            Timeout(ureq::Timeout::Connect) => (Error::Unreachable { url, cause }, true),
            Timeout(_) => (
                Error::TimedOut {
                    url,
                    limit: self.timeout,
                },
                true,
            ),
            Tls(_) | Rustls(_) => (Error::Tls { url, cause }, false),
            Io(error) if is_tls(&error) => (Error::Tls { url, cause }, false),
            other => (
                Error::Unreachable { url, cause },
                !matches!(other, HostNotFound),
            ),
        };
        Failure {
            error,
            is_transient,
            advice: None,
        }
    }
}

/// The words of an error, wherever this server puts them.
fn message(json: &Value) -> String {
    let places = [
        "/error/message",
        "/0/error/message",
        "/error",
        "/message",
        "/detail",
    ];
    let found = places.iter().find_map(|it| json.pointer(it)?.as_str());
    found.map_or_else(|| json.to_string(), str::to_owned)
}

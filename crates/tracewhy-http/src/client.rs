//! Sends one request.

use std::io::{self, Read};
use std::ops::Deref;
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, panic, thread};

use reqwest::{NoProxy, blocking, redirect, retry};

use crate::{Error, Method, RequestBuilder, Url};

/// A server that takes longer to accept a connection is not there.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// The first of these that is set names the proxy, whatever the scheme of the request.
const PROXY_VARIABLES: [&str; 6] = [
    "ALL_PROXY",
    "all_proxy",
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
];

/// Whether requests go through a proxy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Proxy {
    /// Only the host in a request's URL is contacted.
    Never,
    /// `ALL_PROXY`, `HTTPS_PROXY` or `HTTP_PROXY` names one, and `NO_PROXY` the hosts that skip it.
    FromEnvironment,
}

/// A pool of connections, which threads may share.
pub struct Client {
    proxy: Option<String>,
    read_timeout: Duration,
    /// It has no root certificates, so plain HTTP neither waits for them to load nor needs any.
    plain: OnceLock<Result<blocking::Client, Error>>,
    secure: OnceLock<Result<blocking::Client, Error>>,
}

impl Client {
    /// `read_timeout` limits the wait for the head of a response, and for each part of its body. A
    /// request's own timeout replaces it, and covers the whole exchange. Nothing is started or
    /// loaded until a request is sent.
    pub fn new(proxy: Proxy, read_timeout: Duration) -> Self {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        Self {
            proxy: match proxy {
                Proxy::Never => None,
                Proxy::FromEnvironment => PROXY_VARIABLES.into_iter().find_map(variable),
            },
            read_timeout,
            plain: OnceLock::new(),
            secure: OnceLock::new(),
        }
    }

    /// The response, whatever its status. `prepare` adds the request's headers, body or timeout.
    /// A login in the URL is sent as Basic authentication.
    pub fn send(
        &self,
        method: Method,
        url: &str,
        prepare: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Error> {
        let is_https = |url: &str| Url::parse(url).is_ok_and(|url| url.scheme() == "https");
        let uses_tls = is_https(url) || self.proxy.as_deref().is_some_and(is_https);
        let pool = if uses_tls { &self.secure } else { &self.plain };
        let client = pool.get_or_init(|| Ok(outside_async(|| self.build(uses_tls))?));
        let request = prepare(client.as_ref().map_err(Error::clone)?.request(method, url));
        Ok(Response(outside_async(|| request.send())?))
    }

    fn build(&self, uses_tls: bool) -> reqwest::Result<blocking::Client> {
        #[allow(
            deprecated,
            reason = "its post-quantum successor is a large C library to build"
        )]
        let provider = rustls::crypto::ring::default_provider();
        // This fails only if the process already has a provider, which then serves.
        let _ = provider.install_default();
        let mut builder = blocking::Client::builder()
            .user_agent(concat!("tracewhy/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(self.read_timeout)
            .no_proxy();
        if let Some(proxy) = &self.proxy {
            builder = builder.proxy(reqwest::Proxy::all(proxy)?.no_proxy(NoProxy::from_env()));
        }
        if !uses_tls {
            builder = builder.tls_certs_only([]);
        }
        builder.build()
    }
}

/// A response whose body is read as it arrives.
pub struct Response(blocking::Response);

impl Deref for Response {
    type Target = blocking::Response;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Read for Response {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        outside_async(|| self.0.read(buffer))
    }
}

/// reqwest panics if it blocks a thread of an async runtime, on which our caller may be.
fn outside_async<T: Send>(call: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(call).join())
        .unwrap_or_else(|cause| panic::resume_unwind(cause))
}

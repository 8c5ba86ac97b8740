//! Fetches one file of a model, and keeps it only if it is whole.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use indicatif::ProgressBar;
use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256};
use tracewhy_io::temp::TempFile;
use ureq::http::{Method, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::{Hub, is_commit, keep, partial};
use crate::progress;

const CONNECT_TIME: Duration = Duration::from_secs(15);
/// A mirror may fetch a whole file before it sends the first byte.
const SILENCE: Duration = Duration::from_secs(120);
/// The waits before each further attempt.
const WAITS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const COMMIT: &str = "x-repo-commit";
const MAX_REDIRECTS: usize = 8;
const CHUNK_BYTES: usize = 1 << 18;

pub(super) struct Failure {
    pub(super) cause: String,
    pub(super) status: Option<u16>,
    is_transient: bool,
}

impl Failure {
    pub(super) fn lasting(cause: impl Display) -> Self {
        Self {
            cause: cause.to_string(),
            status: None,
            is_transient: false,
        }
    }

    pub(super) fn unwritable(folder: &Path, cause: &io::Error) -> Self {
        let folder = folder.display();
        Self::lasting(format!(
            "{folder} cannot be written, so set HF_HOME to another folder: {cause}"
        ))
    }

    fn transient(cause: impl Display) -> Self {
        Self {
            is_transient: true,
            ..Self::lasting(cause)
        }
    }

    fn of_request(error: ureq::Error) -> Self {
        match error {
            // Their messages may quote a login.
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
                Self::lasting("the URL or the token is ill-formed")
            }
            ureq::Error::Io(_) | ureq::Error::Protocol(_) => Self::transient(error),
            _ => Self::lasting(error),
        }
    }
}

/// What the hub says of a file.
struct Listing {
    commit: String,
    /// The SHA-256 of a large file, or Git's hash of a small one.
    hash: Option<String>,
}

pub(super) struct Client<'a> {
    hub: &'a Hub,
    agent: Agent,
}

impl<'a> Client<'a> {
    pub(super) fn new(hub: &'a Hub) -> Self {
        #[allow(
            deprecated,
            reason = "its post-quantum successor is a large C library to build"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        let config = Agent::config_builder()
            .proxy(hub.proxy.clone())
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIME))
            .timeout_per_read(Some(SILENCE))
            .user_agent(concat!("tracewhy/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls.build());
        Self {
            hub,
            agent: config.build().new_agent(),
        }
    }

    /// Puts the file into the snapshot of the newest commit, and returns that commit.
    pub(super) fn save(
        &self,
        model: &str,
        name: &str,
        repository: &Path,
        progress: bool,
    ) -> Result<String, Failure> {
        let url =
            |revision: &str| format!("{}/{model}/resolve/{revision}/{name}", self.hub.endpoint);
        let mut bar = (!progress).then(ProgressBar::hidden);
        let mut attempt = || {
            let Listing { commit, hash } = self.look_up(url("main"))?;
            let folder = repository.join("snapshots").join(&commit);
            if !folder.join(name).is_file() {
                let body = self.ask(Method::GET, url(&commit))?.into_body();
                let size = body.content_length();
                let bar = bar.get_or_insert_with(|| progress::download(model, size));
                let file = receive(body, hash, repository, bar)?;
                keep(file, &folder, name).map_err(|cause| Failure::unwritable(&folder, &cause))?;
            }
            Ok::<_, Failure>(commit)
        };
        let mut waits = WAITS.into_iter();
        loop {
            match (attempt(), waits.next()) {
                (Ok(commit), _) => return Ok(commit),
                (Err(failure), Some(wait)) if failure.is_transient => thread::sleep(wait),
                (Err(failure), _) => {
                    let cause = format!("{name}: {}", failure.cause);
                    return Err(Failure { cause, ..failure });
                }
            }
        }
    }

    fn look_up(&self, url: String) -> Result<Listing, Failure> {
        let answer = self.ask(Method::HEAD, url)?;
        let commit = header(&answer, COMMIT).filter(|commit| is_commit(commit));
        let etag = header(&answer, "x-linked-etag").or_else(|| header(&answer, "etag"));
        Ok(Listing {
            commit: commit
                .ok_or(Failure::lasting("the answer is not a hub's"))?
                .into(),
            hash: etag.and_then(hash_in),
        })
    }

    /// Follows redirects itself, as a file's listing may be in the headers of one. The token goes
    /// only to the hub.
    fn ask(&self, method: Method, mut url: String) -> Result<Response<Body>, Failure> {
        for _ in 0..=MAX_REDIRECTS {
            let mut request = match method {
                Method::HEAD => self.agent.head(&url),
                _ => self.agent.get(&url),
            };
            if let Some(token) = &self.hub.token
                && origin(&url) == origin(&self.hub.endpoint)
            {
                request = request.header("authorization", format!("Bearer {token}"));
            }
            let answer = request.call().map_err(Failure::of_request)?;
            let is_listing = method == Method::HEAD && header(&answer, COMMIT).is_some();
            match (answer.status().as_u16(), header(&answer, "location")) {
                (200, _) => return Ok(answer),
                (300..400, _) if is_listing => return Ok(answer),
                (300..400, Some(to)) if to.starts_with('/') => {
                    url = format!("{}{to}", origin(&url));
                }
                (300..400, Some(to)) if url.starts_with("https:") && !to.starts_with("https:") => {
                    return Err(Failure::lasting("it is redirected away from HTTPS"));
                }
                (300..400, Some(to)) => url = to.into(),
                (status, _) => {
                    return Err(Failure {
                        cause: format!("the answer has status {status}"),
                        status: Some(status),
                        is_transient: matches!(status, 408 | 429 | 500..),
                    });
                }
            }
        }
        Err(Failure::lasting("there are too many redirects"))
    }
}

fn header<'a>(answer: &'a Response<Body>, name: &str) -> Option<&'a str> {
    answer.headers().get(name)?.to_str().ok()
}

/// The URL up to its path.
fn origin(url: &str) -> &str {
    let path = url.match_indices('/').nth(2);
    path.map_or(url, |(at, _)| &url[..at])
}

fn hash_in(etag: &str) -> Option<String> {
    let hash = etag.trim_start_matches("W/").trim_matches('"');
    let is_hash = matches!(hash.len(), 40 | 64) && hash.chars().all(|c| c.is_ascii_hexdigit());
    is_hash.then(|| hash.to_ascii_lowercase())
}

fn receive(
    body: Body,
    hash: Option<String>,
    repository: &Path,
    bar: &ProgressBar,
) -> Result<TempFile, Failure> {
    if hash.is_none() && body.content_length().is_none() {
        return Err(Failure::lasting("it comes with neither a size nor a hash"));
    }
    let unwritable = |cause| Failure::unwritable(repository, &cause);
    let broken = |cause| Failure::transient(format!("the transfer broke off: {cause}"));
    let mut file = partial(repository).map_err(unwritable)?;
    let mut body = body.into_reader();
    let mut chunk = vec![0; CHUNK_BYTES];
    bar.reset();
    while let count @ 1.. = body.read(&mut chunk).map_err(broken)? {
        file.write_all(&chunk[..count]).map_err(unwritable)?;
        bar.inc(count as u64);
    }
    if let Some(hash) = hash
        && !has_hash(file.path(), &hash).map_err(unwritable)?
    {
        return Err(Failure::transient("what arrived has the wrong hash"));
    }
    Ok(file)
}

fn has_hash(path: &Path, expected: &str) -> io::Result<bool> {
    let mut file = File::open(path)?;
    let mut hash = Context::new(&SHA256);
    if expected.len() == 40 {
        hash = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
        hash.update(format!("blob {}\0", file.metadata()?.len()).as_bytes());
    }
    let mut chunk = vec![0; CHUNK_BYTES];
    while let count @ 1.. = file.read(&mut chunk)? {
        hash.update(&chunk[..count]);
    }
    let hex = |byte| format!("{byte:02x}");
    Ok(hash.finish().as_ref().iter().map(hex).collect::<String>() == expected)
}

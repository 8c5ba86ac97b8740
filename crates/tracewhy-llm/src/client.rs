//! Asks the cache or the server, tries again, and keeps count.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use tracewhy_http::RetryPolicy;

use crate::cache::Slot;
use crate::endpoint::Target;
use crate::key::{mask_reply, quote};
use crate::transport::Transport;
use crate::{Endpoint, Error, Reply, Request, Stop, Tokens, wire};

/// Limits, and where replies are kept.
#[derive(Debug, Clone)]
pub struct Options {
    /// For one attempt, from connecting to the last byte.
    pub timeout: Duration,
    /// How many attempts may follow one that failed for a transient reason.
    pub retries: u32,
    /// The wait before the first retry, if the server names none. It doubles each time.
    pub first_wait: Duration,
    /// The longest wait. If the server asks for more, the request fails at once.
    pub max_wait: Duration,
    /// The largest reply.
    pub max_reply_bytes: u64,
    /// The folder of the cache, which is made when first needed. None for no cache.
    pub cache: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        let policy = RetryPolicy::default();
        Self {
            timeout: Duration::from_secs(120),
            retries: policy.retries,
            first_wait: policy.first_wait,
            max_wait: policy.max_wait,
            max_reply_bytes: 8 << 20,
            cache: None,
        }
    }
}

/// What a client has used so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    /// Replies from the server, those that failed a check included.
    pub replies: u64,
    /// Their tokens.
    pub tokens: Tokens,
    /// How many of them came with no count, and so are missing from `tokens`.
    pub uncounted: u64,
    /// Attempts that brought no reply.
    pub failures: u64,
    /// Replies from the cache.
    pub cache_hits: u64,
    /// The tokens that those had cost.
    pub saved_tokens: Tokens,
}

/// A connection to one endpoint, which threads may share.
pub struct Client {
    target: Target,
    transport: Transport,
    options: Options,
    usage: Mutex<Usage>,
    warnings: Mutex<BTreeSet<String>>,
}

impl Client {
    /// Checks the endpoint's form. Nothing is contacted until a request is made.
    pub fn new(endpoint: &Endpoint, options: Options) -> Result<Self, Error> {
        let target = Target::new(endpoint)?;
        let exposure = format!("the key goes to {} without encryption", target.shown);
        Ok(Self {
            warnings: Mutex::new(target.is_exposed.then_some(exposure).into_iter().collect()),
            target,
            transport: Transport::new(&options),
            options,
            usage: Mutex::default(),
        })
    }

    /// Where requests go, without credentials or query.
    pub fn address(&self) -> &str {
        &self.target.shown
    }

    /// The model's reply, from the cache if it is there.
    pub fn ask(&self, request: &Request) -> Result<Reply, Error> {
        let slot = self.slot(request, "plain");
        if let Some(reply) = slot.as_ref().and_then(Slot::load) {
            self.count_hit(&reply);
            return Ok(reply);
        }
        let reply = self.send(request)?;
        // An empty reply is a hiccup, and must not last.
        if !reply.text.is_empty() || !reply.calls.is_empty() {
            self.store(slot.as_ref(), &reply);
        }
        Ok(reply)
    }

    /// The model's reply, past the cache. Each attempt must first be allowed by `admit`, which is
    /// told how the one before it failed.
    pub fn ask_if<E>(
        &self,
        request: &Request,
        admit: impl Fn(Option<&Error>) -> Result<(), E>,
    ) -> Result<Result<Reply, Error>, E> {
        let outcome = self.post(&self.body(request).to_string(), admit)?;
        Ok(outcome.and_then(|outcome| self.read(&outcome, request)))
    }

    /// The counts so far.
    pub fn usage(&self) -> Usage {
        *lock(&self.usage)
    }

    /// What went wrong without stopping a request, such as a cache that cannot be written.
    pub fn warnings(&self) -> Vec<String> {
        lock(&self.warnings).iter().cloned().collect()
    }

    /// All that is sent of a request.
    fn body(&self, request: &Request) -> Value {
        match request.is_verbatim {
            true => wire::encode(&self.target, request),
            false => wire::encode(&self.target, &request.masked()),
        }
    }

    /// `purpose` keeps apart replies that were got in different ways.
    pub(crate) fn slot(&self, request: &Request, purpose: &str) -> Option<Slot> {
        let root = self.options.cache.as_ref()?;
        let (url, body) = (&self.target.url, self.body(request));
        let protocol = format!("{:?}", self.target.protocol);
        Some(Slot::new(
            root,
            &json!([purpose, url, protocol, body, request.sample]),
        ))
    }

    pub(crate) fn store(&self, slot: Option<&Slot>, reply: &Reply) {
        if let (Some(Err(error)), Some(root)) =
            (slot.map(|slot| slot.store(reply)), &self.options.cache)
        {
            let (root, cause) = (root.display(), tracewhy_io::describe(&error));
            lock(&self.warnings).insert(format!("replies cannot be cached in {root}: {cause}"));
        }
    }

    pub(crate) fn count_hit(&self, reply: &Reply) {
        let mut usage = lock(&self.usage);
        usage.cache_hits += 1;
        usage.saved_tokens.add(reply.tokens.unwrap_or_default());
    }

    /// Asks the server, and leaves the cache alone.
    pub(crate) fn send(&self, request: &Request) -> Result<Reply, Error> {
        self.ask_if(request, |_| Ok(()))?
    }

    fn read(&self, outcome: &Value, request: &Request) -> Result<Reply, Error> {
        let Some(mut reply) = wire::decode(self.target.protocol, outcome, request) else {
            lock(&self.usage).failures += 1;
            let cause = quote(&self.target.secrets, &outcome.to_string());
            return Err(Error::Malformed {
                url: self.address().into(),
                cause,
            });
        };
        mask_reply(&self.target.secrets, &mut reply);
        if reply.stop == Stop::Done && !reply.calls.is_empty() {
            reply.stop = Stop::ToolCalls;
        }
        let mut usage = lock(&self.usage);
        usage.replies += 1;
        usage.uncounted += u64::from(reply.tokens.is_none());
        usage.tokens.add(reply.tokens.unwrap_or_default());
        Ok(reply)
    }

    fn post<E>(
        &self,
        body: &str,
        admit: impl Fn(Option<&Error>) -> Result<(), E>,
    ) -> Result<Result<Value, Error>, E> {
        let policy = RetryPolicy {
            retries: self.options.retries,
            first_wait: self.options.first_wait,
            max_wait: self.options.max_wait,
        };
        let outcome = policy.run(|previous| {
            if let Err(refusal) = admit(previous) {
                return Ok(Err(refusal));
            }
            let reply = self.transport.post(&self.target, body);
            lock(&self.usage).failures += u64::from(reply.is_err());
            reply.map(Ok)
        });
        let failure = match outcome {
            Ok(admitted) => return admitted.map(Ok),
            Err(failure) => failure,
        };
        Ok(Err(match (failure.error, failure.retry_after) {
            (Error::Status { url, said, .. }, Some(wait))
                if failure.is_transient && wait > policy.max_wait =>
            {
                Error::Busy { url, wait, said }
            }
            (error, _) => error,
        }))
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("url", &self.address())
            .field("model", &self.target.model)
            .finish_non_exhaustive()
    }
}

/// Counts stay valid whatever another thread did.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

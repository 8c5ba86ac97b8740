//! One export request, from its head to its answer.

use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::EXPECT;
use axum::response::Response;
use tracewhy_input::recording::Encoding;
use tracewhy_telemetry::admit;

use super::budget::Budget;
use super::route::{Endpoint, Protocol, Route};
use super::{body, reply};
use crate::ledger::Ledger;
use crate::refusal::{Reason, Refusal};
use crate::store::{Batch, Queue};

/// Each holds a decoded request, which the budget does not count.
const MAX_WORKERS: usize = 4;

/// How many requests are checked and compressed at once.
pub(super) fn workers() -> usize {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    cores.min(MAX_WORKERS)
}

pub(super) struct Exports {
    queue: Queue,
    budget: Budget,
    max_request: usize,
    ledger: Arc<Ledger>,
}

impl Exports {
    pub(super) fn new(queue: Queue, max_request: usize, ledger: Arc<Ledger>) -> Self {
        Self {
            queue,
            budget: Budget::new(max_request),
            max_request,
            ledger,
        }
    }

    pub(super) async fn answer(self: Arc<Self>, endpoint: Endpoint, request: Request) -> Response {
        let (head, mut body) = request.into_parts();
        let outcome = match Route::of(endpoint, &head) {
            Ok(route) => self.take(route, &mut body).await,
            Err(refusal) => Err(refusal),
        };
        let refusal = match outcome {
            Ok(reply) => return reply,
            Err(refusal) => refusal,
        };
        self.ledger.refused(&refusal);
        // Reading would tell a sender that awaits `100 Continue` to go ahead.
        if refusal.reason != Reason::Stalled && !head.headers.contains_key(EXPECT) {
            body::discard(body).await;
        }
        let protocol = Protocol::of(&head.headers).unwrap_or(Protocol::Http(Encoding::Protobuf));
        reply::refused(protocol, &refusal)
    }

    async fn take(&self, route: Route, body: &mut Body) -> Result<Response, Refusal> {
        let limit = self.max_request;
        let mut share = self.budget.share()?;
        let bytes = body::receive(body, route, limit, &mut share).await?;
        let prepared = tokio::task::spawn_blocking(move || prepare(&bytes, route, limit)).await;
        let failed = |_| Reason::Malformed.because("tracewhy failed on it; this is a bug");
        let Some(batch) = prepared.map_err(failed)?? else {
            return Ok(reply::accepted(route, None));
        };
        share.cover(batch.member.len())?;
        let damaged = batch.damaged.clone();
        self.queue.store(batch).await?;
        Ok(reply::accepted(route, damaged))
    }
}

/// None for a request with no records.
fn prepare(bytes: &[u8], route: Route, limit: usize) -> Result<Option<Batch>, Refusal> {
    let encoding = route.protocol.encoding();
    let request = admit(route.signal, encoding, &body::unpack(bytes, route, limit)?)?;
    let batch = (request.records > 0).then(|| Batch::new(route.signal, encoding, request));
    let failed = |error| Reason::Disk.because(format!("cannot compress it: {error}"));
    batch.transpose().map_err(failed)
}

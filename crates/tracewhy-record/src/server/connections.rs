//! Accepts connections, and keeps their number bounded.
//!
//! `axum::serve` can neither close an idle connection to make room nor set the limits below.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Poll;
use std::time::Duration;

use axum::Router;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tower::ServiceExt;
use tower_http::normalize_path::NormalizePath;

const MAX_CONNECTIONS: u64 = 1024;
/// File descriptors that connections leave for the recording itself.
const RESERVED_FILES: u64 = 32;
/// Requests under way on one HTTP/2 connection.
const MAX_STREAMS: u32 = 64;
/// The most that is buffered for an HTTP/1 connection, and so the longest head of a request.
const MAX_BUFFER: usize = 64 << 10;
/// How long requests that are under way get at the end.
const GRACE: Duration = Duration::from_secs(2);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(20);

struct Connection {
    task: JoinHandle<()>,
    /// The tick of its last request, or of its start.
    last_used: Arc<AtomicU64>,
}

pub(super) async fn serve(
    listeners: Vec<TcpListener>,
    router: NormalizePath<Router>,
    mut stopped: oneshot::Receiver<()>,
) {
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().max_buf_size(MAX_BUFFER).half_close(true);
    builder.http2().max_concurrent_streams(MAX_STREAMS);
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let limit = files
        .saturating_sub(RESERVED_FILES)
        .clamp(1, MAX_CONNECTIONS) as usize;
    let graceful = GracefulShutdown::new();
    let ticks = Arc::new(AtomicU64::new(0));
    let mut open: Vec<Connection> = Vec::new();
    for turn in 0.. {
        let accepted = tokio::select! {
            accepted = accept(&listeners, turn) => accepted,
            _ = &mut stopped => break,
        };
        let Ok(stream) = accepted else {
            sleep(PAUSE_AFTER_ERROR).await;
            continue;
        };
        open.retain(|connection| !connection.task.is_finished());
        if open.len() >= limit {
            close_longest_unused(&mut open).await;
        }
        let _ = stream.set_nodelay(true);
        let last_used = Arc::new(AtomicU64::new(ticks.fetch_add(1, Ordering::Relaxed)));
        let (ticks, used) = (ticks.clone(), last_used.clone());
        let service = TowerToHyperService::new(router.clone().map_request(move |request| {
            used.store(ticks.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
            request
        }));
        let connection = builder.serve_connection(TokioIo::new(stream), service);
        let connection = graceful.watch(connection.into_owned());
        let task = tokio::spawn(async { _ = connection.await });
        open.push(Connection { task, last_used });
    }
    drop(listeners);
    let _ = timeout(GRACE, graceful.shutdown()).await;
}

/// Each `turn` asks another listener first, so that a busy one starves none.
async fn accept(listeners: &[TcpListener], turn: usize) -> io::Result<TcpStream> {
    poll_fn(|context| {
        let order = listeners.iter().cycle().skip(turn % listeners.len());
        let mut polls = order
            .take(listeners.len())
            .map(|listener| listener.poll_accept(context));
        let ready = polls.find(Poll::is_ready).unwrap_or(Poll::Pending);
        ready.map_ok(|(stream, _)| stream)
    })
    .await
}

/// Refusing the newcomer instead would let idle connections shut every sender out.
async fn close_longest_unused(open: &mut Vec<Connection>) {
    let last_used = |&index: &usize| open[index].last_used.load(Ordering::Relaxed);
    if let Some(index) = (0..open.len()).min_by_key(last_used) {
        let task = open.swap_remove(index).task;
        task.abort();
        let _ = task.await;
    }
}

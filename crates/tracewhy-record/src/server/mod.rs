//! OTLP over HTTP and over gRPC, both on every port.

mod body;
mod budget;
mod connections;
mod export;
mod listen;
mod reply;
mod route;

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use tokio::net::TcpListener;
use tokio::sync::oneshot;

use self::export::Exports;
pub(crate) use self::listen::Listeners;
use crate::RecordOptions;
use crate::ledger::Ledger;
use crate::store::Queue;

/// Dropping it answers the requests that are under way, and stops.
pub(crate) struct Server(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Server {
    pub(crate) fn start(
        listeners: Listeners,
        queue: Queue,
        options: &RecordOptions,
        ledger: &Arc<Ledger>,
    ) -> io::Result<Self> {
        let router = route::router(Exports::new(queue, options.max_request, Arc::clone(ledger)));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(export::workers())
            .build()?;
        let sockets = runtime.block_on(async {
            let sockets = listeners.sockets.into_iter();
            sockets.map(TcpListener::from_std).collect::<Result<_, _>>()
        })?;
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new()
            .name("server".into())
            .spawn(move || runtime.block_on(connections::serve(sockets, router, stopped)))?;
        Ok(Self(Some((stop, thread))))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

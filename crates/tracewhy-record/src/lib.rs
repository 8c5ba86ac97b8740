//! An OTLP receiver for traces, metrics and logs, which acknowledges only what is on disk.
//!
//! One thread serves every connection, a few check and compress requests, and one writes them and
//! syncs each group once. [`tracewhy_input::recording`] defines the folder, and what may go in it.

mod command;
mod error;
mod ledger;
mod options;
mod refusal;
mod server;
mod signals;
mod store;
mod summary;

use std::path::Path;
use std::sync::Arc;

pub use crate::error::Error;
use crate::ledger::Ledger;
pub use crate::ledger::Notice;
pub use crate::options::{Address, AddressError, RecordOptions};
use crate::server::{Listeners, Server};
use crate::signals::Signals;
use crate::store::{Folder, Store};
pub use crate::summary::Recorded;

/// Records into `folder` until the command of `options` ends or, with none, until a signal to stop.
pub fn record(
    folder: &Path,
    options: &RecordOptions,
    notify: impl Fn(Notice<'_>) + Send + Sync + 'static,
) -> Result<Recorded, Error> {
    options.check()?;
    let ledger = Arc::new(Ledger::new(folder, notify));
    let signals = Signals::catch().map_err(Error::Start)?;
    let listeners = Listeners::bind(&options.addresses())?;
    let endpoints = listeners.urls.clone();
    let claimed = Folder::claim(folder, &ledger)?;
    for open in &listeners.beyond_loopback {
        ledger.warn(format!(
            "{open} is not a loopback address: whoever can reach it can add to the recording and \
             fill the disk, with no password and no encryption"
        ));
    }
    if let Err(error) = claimed.publish(&endpoints) {
        let folder = folder.display();
        ledger.warn(format!("{folder}: cannot write the endpoints: {error}"));
    }
    let (store, queue) = Store::start(claimed, options, &ledger).map_err(Error::Start)?;
    let server = Server::start(listeners, queue, options, &ledger).map_err(Error::Start)?;
    ledger.listening(&endpoints);
    let status = match (options.command.split_first(), endpoints.first()) {
        (Some(command), Some(url)) => Some(command::run(
            command,
            url,
            options.linger,
            &signals,
            &ledger,
        )?),
        _ => {
            signals.wait_for_stop();
            None
        }
    };
    // In this order, so that every request that was taken gets its answer and is counted.
    drop(server);
    drop(store);
    Ok(ledger.close(status))
}

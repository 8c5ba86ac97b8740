//! The counts and warnings that all threads add to.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tracewhy_input::recording::Signal;

use crate::Recorded;
use crate::refusal::{Reason, Refusal};
use crate::store::Batch;

/// What the user should hear of at once.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Notice<'a> {
    /// Requests are now taken at these URLs.
    Listening(&'a [String]),
    /// The command has ended, and processes that it started have not.
    Lingering,
    /// A warning, which [`Recorded::warnings`] repeats.
    Warning(&'a str),
}

pub(crate) struct Ledger {
    so_far: Mutex<Recorded>,
    pub(crate) notify: Box<dyn Fn(Notice<'_>) + Send + Sync>,
}

impl Ledger {
    pub(crate) fn new(folder: &Path, notify: impl Fn(Notice<'_>) + Send + Sync + 'static) -> Self {
        let so_far = Recorded {
            folder: folder.display().to_string(),
            ..Recorded::default()
        };
        Self {
            so_far: Mutex::new(so_far),
            notify: Box::new(notify),
        }
    }

    fn so_far(&self) -> MutexGuard<'_, Recorded> {
        self.so_far.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn warn(&self, warning: String) {
        (self.notify)(Notice::Warning(&warning));
        self.so_far().warnings.push(warning);
    }

    pub(crate) fn listening(&self, endpoints: &[String]) {
        self.so_far().endpoints = endpoints.into();
        (self.notify)(Notice::Listening(endpoints));
    }

    pub(crate) fn stored(&self, batch: &Batch) {
        let mut so_far = self.so_far();
        *match batch.signal {
            Signal::Traces => &mut so_far.spans,
            Signal::Metrics => &mut so_far.samples,
            Signal::Logs => &mut so_far.logs,
        } += batch.records;
        so_far.requests += 1;
        so_far.bytes += batch.member.len() as u64;
        if let Some((count, first)) = &batch.damaged {
            let is_first = so_far.damaged == 0;
            so_far.damaged += count;
            drop(so_far);
            if is_first {
                self.warn(format!("readers will skip a damaged record: {first}"));
            }
        }
    }

    /// Warns only of the first refusal for each reason, so that no sender can flood the terminal.
    pub(crate) fn refused(&self, refusal: &Refusal) {
        let mut so_far = self.so_far();
        let count = so_far.refused.entry(refusal.reason.name()).or_default();
        *count += 1;
        let is_first = *count == 1;
        drop(so_far);
        // A sender that is killed leaves half a request, which is no fault of anyone's set-up.
        if is_first && refusal.reason != Reason::Unfinished {
            self.warn(format!("refused a request: {}", refusal.message));
        }
    }

    pub(crate) fn close(&self, command_status: Option<u8>) -> Recorded {
        if self.so_far().requests == 0 {
            let check = match command_status {
                Some(_) => {
                    "the command sets up an OpenTelemetry SDK with an OTLP exporter, leaves the \
                     endpoint to the environment, and shuts the SDK down before it exits"
                }
                None => "the senders have an OTLP exporter, and that it points at this endpoint",
            };
            self.warn(format!("no telemetry was recorded; check that {check}"));
        }
        Recorded {
            command_status,
            ..self.so_far().clone()
        }
    }
}

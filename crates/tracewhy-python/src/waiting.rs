//! Working without the GIL, until the work ends or Ctrl-C does.

use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::prelude::*;
use tracewhy::cli::{Failure, guarded, safe_message};
use tracewhy_model::interrupt::Interrupt;

const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
/// How long interrupted work may take to release its locks. A request that is under way can take
/// longer, and then ends unseen.
const GRACE: Duration = Duration::from_secs(1);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Runs `work` on a pool of `threads` of its own, or one for each core if that is 0. A pool that
/// outlived the call would not survive a fork.
pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    threads: usize,
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> PyResult<T> {
    let (interrupt, (sender, results)) = (Interrupt::default(), mpsc::channel());
    let watched = interrupt.clone();
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(STACK_BYTES)
        .start_handler(move |_| watched.watch());
    let pool = pool.build().map_err(|cause| {
        raised(
            py,
            Failure::environment(format!("cannot start a thread: {cause}")),
        )
    })?;
    pool.spawn(move || _ = sender.send(guarded(work)));
    let results = Mutex::new(results);
    let wait = |time| {
        py.detach(|| {
            results
                .lock()
                .map_or(Err(RecvTimeoutError::Disconnected), |it| {
                    it.recv_timeout(time)
                })
        })
    };
    loop {
        match wait(BETWEEN_LOOKS) {
            Ok(result) => return result.map_err(|failure| raised(py, failure)),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(raised(
                    py,
                    Failure::environment("the work ended unseen".into()),
                ));
            }
            Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| {
                interrupt.raise();
                drop(wait(GRACE));
            })?,
        }
    }
}

/// The module's own exception for a failure.
pub(crate) fn raised(py: Python<'_>, failure: Failure) -> PyErr {
    let made = py.import("tracewhy._errors").and_then(|it| {
        let hint = failure.hint.as_deref().map(safe_message);
        it.call_method1(
            "of_status",
            (failure.status, safe_message(&failure.message), hint),
        )
    });
    made.map_or_else(|error| error, PyErr::from_value)
}

//! Working on many cases at once, each on one core.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{panic, thread};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tracewhy_model::interrupt::{Interrupt, checkpoint};

use crate::remote::{self, Task};
use crate::{Error, Options};

/// As [`each`], unless `reading` has workers elsewhere, who then get each item as a `task`.
pub(super) fn anywhere<T: Sync + Serialize, R: Send + DeserializeOwned>(
    items: &[T],
    (reading, task): (&Options, fn(String) -> Task),
    jobs: usize,
    progress: &(dyn Fn(usize, usize) + Sync),
    work: impl Fn(&T) -> Result<R, Error> + Sync,
) -> Result<Vec<R>, Error> {
    match &reading.workers {
        Some(workers) => remote::each(&**workers, items, task),
        None => each(items, jobs, progress, work),
    }
}

/// Applies `work` to the items, `jobs` at a time, and stops at the first error.
///
/// Each worker has a thread pool of its own. In a shared one, a thread that waits within one case
/// would take up another, and any number of cases could be in memory at once.
fn each<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    progress: &(dyn Fn(usize, usize) + Sync),
    work: impl Fn(&T) -> Result<R, Error> + Sync,
) -> Result<Vec<R>, Error> {
    let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let interrupt = Interrupt::current();
    let worker = || -> Result<Vec<(usize, R)>, Error> {
        let interrupt = interrupt.clone();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .start_handler(move |_| interrupt.watch());
        let pool = pool.build().map_err(Error::threads)?;
        let mut results = Vec::new();
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(index) else {
                return Ok(results);
            };
            let result = pool.install(|| {
                let result = work(item);
                // An interruption may have been caught, and taken for a fault of the case.
                checkpoint();
                result
            });
            results.push((
                index,
                result.inspect_err(|_| next.store(items.len(), Relaxed))?,
            ));
            progress(done.fetch_add(1, Relaxed) + 1, items.len());
        }
    };
    let parts: Result<Vec<_>, _> = thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs.min(items.len()))
            .map(|_| scope.spawn(worker))
            .collect();
        let joined = workers.into_iter().map(|worker| worker.join());
        joined
            .map(|it| it.unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .collect()
    });
    let mut results: Vec<_> = parts?.into_iter().flatten().collect();
    results.sort_by_key(|&(index, _)| index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

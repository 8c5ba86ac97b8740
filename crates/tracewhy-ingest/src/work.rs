//! Spreads the pieces of a file over threads, each with a sink of its own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::iter::{ParallelBridge, ParallelIterator};
use tracewhy_model::Sink;

use crate::Options;
use crate::error::Fault;
use crate::tally::{Out, Tally};

/// Hides the sink's type from the readers, so that they are compiled once.
pub(crate) trait Lender: Sync {
    fn lend(&self, borrower: &mut dyn FnMut(&mut dyn Sink));
}

/// Idle sinks. A new one is made only when all are in use.
pub(crate) struct Pool<S, F> {
    idle: Mutex<Vec<S>>,
    new_sink: F,
}

impl<S, F> Pool<S, F> {
    pub(crate) fn new(first: S, new_sink: F) -> Self {
        Self {
            idle: Mutex::new(vec![first]),
            new_sink,
        }
    }

    pub(crate) fn into_sinks(self) -> Vec<S> {
        self.idle
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl<S: Sink, F: Fn() -> S + Sync> Lender for Pool<S, F> {
    fn lend(&self, borrower: &mut dyn FnMut(&mut dyn Sink)) {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut sink = spare.unwrap_or_else(&self.new_sink);
        borrower(&mut sink);
        idle().push(sink);
    }
}

/// What every reader needs besides its bytes.
pub(crate) struct Context<'a> {
    pub(crate) options: &'a Options,
    pub(crate) wants_attributes: bool,
    /// Whether a span's events and its count of dropped attributes are passed as attributes.
    pub(crate) wants_events: bool,
    pub(crate) sinks: &'a dyn Lender,
}

impl Context<'_> {
    /// Cuts `pieces` one at a time and reads them in parallel. Of several faults, the earliest wins.
    pub(crate) fn run<P: Send>(
        &self,
        mut next_piece: impl FnMut() -> Result<Option<P>, Fault> + Send,
        read: impl Fn(P, &mut Out<'_>) -> Result<(), Fault> + Sync,
    ) -> Result<Tally, Fault> {
        let failed = AtomicBool::new(false);
        let pieces = std::iter::from_fn(|| {
            tracewhy_model::interrupt::checkpoint();
            if failed.load(Ordering::Relaxed) {
                return None;
            }
            next_piece()
                .inspect_err(|_| failed.store(true, Ordering::Relaxed))
                .transpose()
        });
        pieces
            .fuse()
            .enumerate()
            .par_bridge()
            .map(|(index, piece)| {
                piece
                    .and_then(|piece| self.read_piece(piece, &read))
                    .map_err(|fault| {
                        failed.store(true, Ordering::Relaxed);
                        (index, fault)
                    })
            })
            .reduce(
                || Ok(Tally::default()),
                |a, b| match (a, b) {
                    (Ok(a), Ok(b)) => Ok(a.merge(b)),
                    (Err(a), Err(b)) => Err(if a.0 < b.0 { a } else { b }),
                    (Err(only), Ok(_)) | (Ok(_), Err(only)) => Err(only),
                },
            )
            .map_err(|(_, fault)| fault)
    }

    fn read_piece<P>(
        &self,
        piece: P,
        read: impl Fn(P, &mut Out<'_>) -> Result<(), Fault>,
    ) -> Result<Tally, Fault> {
        let mut piece = Some(piece);
        let mut result = Ok(Tally::default());
        self.sinks.lend(&mut |sink| {
            if let Some(piece) = piece.take() {
                let mut out = Out::new(sink, self.wants_events);
                result = read(piece, &mut out).map(|()| out.tally);
            }
        });
        result
    }
}

//! Stopping long work, for a caller that cannot end the whole process.
//!
//! Threads that work for such a caller [`Interrupt::watch`] its flag, and loops call [`checkpoint`].
//! That unwinds without a message once the flag is raised, so locks and temporary files are released,
//! and the caller discards whatever comes of it.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

thread_local! {
    static WATCHED: RefCell<Interrupt> = RefCell::default();
}

/// A flag that asks for an end.
#[derive(Debug, Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// The one that this thread watches, for the threads that it starts.
    pub fn current() -> Self {
        WATCHED.with_borrow(Self::clone)
    }

    /// Makes it the one that this thread watches.
    pub fn watch(&self) {
        WATCHED.set(self.clone());
    }

    /// Asks for an end.
    pub fn raise(&self) {
        self.0.store(true, Relaxed);
    }
}

/// Unwinds if this thread's flag is raised.
pub fn checkpoint() {
    if WATCHED.with_borrow(|it| it.0.load(Relaxed)) {
        std::panic::resume_unwind(Box::new("interrupted"));
    }
}

//! The signals that a step is where a run went wrong, and what each counts for.
//!
//! A step's share of the blame grows with the exponential of its weighted signals. The weights are
//! fitted and cross-validated by `evals/blame/fit.py`, but for the few that it lists as set by hand.

/// What a signal says of a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Aspect {
    /// Something is wrong with the step itself.
    Error,
    /// What the step is, or what came of it.
    Context,
}

#[derive(Debug)]
pub(super) struct Definition {
    pub name: &'static str,
    pub aspect: Aspect,
    pub weight: f64,
}

/// Each is declared with [`signals`], in the file of the detector that first finds it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Signal(pub &'static Definition);

/// Declares constants of [`Signal`]. A row has the fields of [`Definition`] in their order.
macro_rules! signals {
    ($($(#[$doc:meta])* $id:ident = $name:literal, $aspect:ident, $weight:literal;)*) => {
        impl $crate::attribution::signal::Signal {$(
            $(#[$doc])*
            pub(in crate::attribution) const $id: Self = {
                use $crate::attribution::signal::{Aspect, Definition};
                static DEFINITION: Definition =
                    Definition { name: $name, aspect: Aspect::$aspect, weight: $weight };
                Self(&DEFINITION)
            };
        )*}
    };
}
pub(super) use signals;

impl PartialEq for Signal {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

/// A signal at one step.
#[derive(Debug, Clone)]
pub(super) struct Mark {
    pub signal: Signal,
    /// About 1 where it plainly shows.
    pub strength: f64,
    /// What shows, as a clause about the step. Empty for what is no reason.
    pub reason: String,
}

impl Mark {
    pub(super) fn weight(&self) -> f64 {
        self.strength * self.signal.0.weight
    }

    pub(super) fn is_error(&self) -> bool {
        self.signal.0.aspect == Aspect::Error
    }
}

/// The signals of each turn.
pub(super) struct Marks(pub Vec<Vec<Mark>>);

impl Marks {
    /// Keeps the first mark of each signal.
    pub(super) fn graded(
        &mut self,
        at: usize,
        signal: Signal,
        strength: f64,
        reason: impl Into<String>,
    ) {
        if strength > 0.0 && !self.has(at, signal) {
            let reason = reason.into();
            self.0[at].push(Mark {
                signal,
                strength,
                reason,
            });
        }
    }

    pub(super) fn add(&mut self, at: usize, signal: Signal, reason: impl Into<String>) {
        self.graded(at, signal, 1.0, reason);
    }

    pub(super) fn has(&self, at: usize, signal: Signal) -> bool {
        self.0[at].iter().any(|mark| mark.signal == signal)
    }

    pub(super) fn any(&self, at: usize, signals: &[Signal]) -> bool {
        signals.iter().any(|&signal| self.has(at, signal))
    }
}

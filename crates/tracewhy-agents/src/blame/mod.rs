//! Which step broke one run, and the least that must be redone.

mod case;
mod detect;
mod flow;
mod groups;
mod habits;
mod horizon;
mod prompt;
mod rank;
mod redo;
mod signal;
mod terms;
mod turns;

pub use case::{Case, Cases};
pub use groups::summarise;
pub use prompt::Question;
pub use rank::{Method, Settings};

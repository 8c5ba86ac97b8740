//! Which step broke one run, and the least that must be redone.

mod case;
mod detect;
mod flow;
mod groups;
mod horizon;
mod profiles;
mod prompt;
mod rank;
mod redo;
mod signal;
mod terms;

pub use case::{Case, Cases};
pub use groups::summarise;
pub use prompt::Question;
pub use rank::{Method, Settings};

/// What the cost of a text is estimated by.
const CHARACTERS_A_TOKEN: f64 = 4.0;

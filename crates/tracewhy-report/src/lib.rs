//! Lays out results for a terminal, and as HTML, Markdown, JUnit and CSV. Nothing here computes a
//! figure.
//!
//! Every string in a result may come from a trace, so none is trusted: it passes through
//! [`plain`] on its way to a terminal, and is escaped as well on its way to any other format.

mod agents;
mod blame;
mod comparison;
mod html;
mod junit;
mod markdown;
mod run_table;
mod table;
mod terminal;
mod text;
mod words;

pub use comparison::comparison;
pub use html::{Error, blame_html, html};
pub use junit::junit;
pub use markdown::markdown;
pub use run_table::{TableRun, run_table};
pub use table::table;
pub use terminal::{blame_text, prompt_text, terminal};
pub use text::plain;

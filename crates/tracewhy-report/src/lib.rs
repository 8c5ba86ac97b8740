//! Lays out results for a terminal and as an HTML page. Nothing here computes a figure.
//!
//! Every string in a result may come from a trace, so none is trusted: it passes through
//! [`plain`] on its way to a terminal, and is escaped as well on its way to a page.

mod html;
mod table;
mod terminal;
mod text;
mod words;

pub use html::{Error, html};
pub use table::table;
pub use terminal::terminal;
pub use text::plain;

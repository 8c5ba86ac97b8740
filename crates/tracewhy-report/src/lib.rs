//! The building blocks of every output. A result is worded once, as a [`Report`] of facts, tables,
//! claims and drawings, which is then laid out for a terminal, as Markdown or as a page.
//!
//! Every string in a result may come from a trace, so none is trusted: it passes through
//! [`plain`] on its way to a terminal, which masks its credentials, and is escaped as well on its
//! way to any other format.

mod claim;
pub mod csv;
mod graph;
mod grid;
pub mod junit;
mod markdown;
mod page;
mod plot;
mod report;
mod table;
mod terminal;
mod text;
mod words;

pub use graph::{Edge, Graph, Node};
pub use grid::{Grid, GridRow};
pub use page::{Error, coordinate};
pub use plot::{Chart, Interval, Line, Spot, Tone};
pub use report::{Format, Report, Template};
pub use table::table;
pub use terminal::SCREEN_COLUMNS;
pub use text::{Published, clip, differing, plain, plain_json, shorten};
pub use words::{first, listed, number, period, utc};

//! Self-contained pages.
//!
//! A module here turns results into positions and strings. All markup is in `templates/`, where
//! every value is escaped.

mod agents;
mod blame;
mod claim;
mod explain;
mod graph;
mod layout;
mod plot;
mod propagation;
mod shell;

pub use blame::blame_html;
pub use explain::html;
pub use shell::Error;

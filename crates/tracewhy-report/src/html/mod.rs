//! Self-contained pages.
//!
//! A module here turns results into positions and strings. All markup is in `templates/`, where
//! every value is escaped.

mod agents;
mod blame;
mod calibration;
mod claim;
mod diff;
mod explain;
pub(crate) mod grade;
pub(crate) mod graph;
mod label;
mod layout;
pub(crate) mod plot;
mod propagation;
mod sheet;
mod shell;

pub use blame::blame_html;
pub use calibration::calibration_html;
pub use diff::diff_html;
pub use explain::html;
pub use label::label_html;
pub use shell::Error;

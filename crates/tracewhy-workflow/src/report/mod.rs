//! The reports of a workflow diff and of a calibration.

mod calibration;
mod diff;
mod drawings;
mod words;

pub use self::calibration::calibration_report;
pub use self::diff::{diff_junit, diff_report};

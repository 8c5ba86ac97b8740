//! The words and tables of a workflow diff and a calibration, for every format.

pub(crate) mod calibration;
pub(crate) mod diff;

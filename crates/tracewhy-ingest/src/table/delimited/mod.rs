//! CSV and its relatives, as exporters write them and as spreadsheets save them.

mod dialect;
mod rows;
mod sheet;
mod telemetry;

pub(crate) use self::sheet::Sheet;
pub(crate) use self::telemetry::read;

//! CSV and its relatives, as exporters write them and as spreadsheets save them.

mod dialect;
mod rows;
mod whole;

pub use self::dialect::{Dialect, unquoted};
pub use self::rows::{Block, Rows};
pub use self::whole::DelimitedTable;

//! What can be wrong with a table, and how large one may be.

use crate::{Class, FormatError};

pub(super) const MAX_COLUMNS: usize = 10_000;
/// About 4 GB of memory.
pub(super) const MAX_CELLS: usize = 200_000_000;
/// Of all cells together. A workbook or a Parquet file can store a long text once and use it often.
pub(super) const MAX_TEXT: usize = 2 << 30;
/// Of a table whose rows are kept as records, which take ten times the room.
pub(super) const MAX_RECORD_CELLS: usize = 10_000_000;

/// Why a file is no usable table.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message says what it means")]
pub enum TableError {
    #[error("{0}")]
    BadRecord(String),
    #[error("not a table: {0}")]
    NotATable(&'static str),
    #[error("the table has no rows")]
    NoRows,
    #[error("the table is past the limit of {MAX_COLUMNS} columns, {MAX_CELLS} cells or {} GiB of text", MAX_TEXT >> 30)]
    TooLarge,
    #[error("the table is past the limit of {MAX_RECORD_CELLS} values or {} GiB of text", MAX_TEXT >> 30)]
    TooManyRecords,
    #[error("the last row seems to hold totals")]
    Totals,
    #[error("there is no sheet `{0}`; the sheets are {1}")]
    NoSheet(String, String),
    #[error("it is not an Excel workbook, so it has no sheets")]
    NoSheets,
}

impl FormatError for TableError {
    fn hint(&self) -> String {
        match self {
            Self::BadRecord(_) => "fix that record, or remove it",
            Self::NotATable(_) => {
                "give CSV, TSV, Parquet, JSON lines, a JSON list or an .xlsx workbook"
            }
            Self::NoRows => "check that the export ran",
            Self::Totals => "remove that row, or move it up if it is data",
            Self::TooLarge | Self::TooManyRecords => {
                "export only the columns that you need, or a sample of the rows"
            }
            Self::NoSheet(..) => "name one of them with --sheet",
            Self::NoSheets => "leave out --sheet",
        }
        .into()
    }

    fn class(&self) -> Class {
        match self {
            Self::NotATable(_) => Class::Unknown,
            Self::NoRows => Class::NoRecords,
            Self::TooLarge | Self::TooManyRecords => Class::Limit,
            Self::BadRecord(_) | Self::Totals | Self::NoSheet(..) | Self::NoSheets => {
                Class::Blocked
            }
        }
    }
}

//! Why the columns of a table cannot be read as telemetry.

use tracewhy_input::{Class, FormatError};

use super::field::field_names;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ColumnError {
    #[error("not a known table of spans, logs or metrics; its columns are {0}")]
    UnknownTable(String),
    #[error("no column for `{field}` among {columns}")]
    MissingColumn {
        field: &'static str,
        columns: String,
    },
    #[error("the unit of column `{0}` is not known; --duration-unit gives it")]
    UnknownUnit(String),
    #[error("the date `{date}` in column `{column}` could have the day or the month first")]
    AmbiguousDate { column: String, date: String },
    #[error("there is no field `{0}`")]
    UnknownField(String),
    #[error("no table has a column `{0}`")]
    UnusedMapping(String),
}

impl FormatError for ColumnError {
    fn hint(&self) -> String {
        match self {
            Self::UnknownTable(_) | Self::UnknownField(_) => {
                let fields = field_names();
                format!("name the columns with --column FIELD=COLUMN; the fields are {fields}")
            }
            Self::MissingColumn { field, .. } => format!("name it with --column {field}=COLUMN"),
            Self::AmbiguousDate { .. } => "write the dates as YYYY-MM-DD".into(),
            Self::UnknownUnit(_) => "add --duration-unit with one of ns, us, ms or s".into(),
            Self::UnusedMapping(_) => "check its spelling against the table's header".into(),
        }
    }

    fn class(&self) -> Class {
        match self {
            Self::UnknownTable(_) => Class::Unknown,
            _ => Class::Blocked,
        }
    }
}

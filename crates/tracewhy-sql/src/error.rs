//! Why a query gave no rows.

use std::time::Duration;

/// Why a query gave no rows.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// DuckDB is not installed, or not where it was said to be.
    #[error("DuckDB was not found: `{0}` cannot be run")]
    Missing(String),
    /// The query is wrong, in DuckDB's words.
    #[error("the query failed: {0}")]
    Query(String),
    /// The query is not a single read of the views.
    #[error("the query was refused: {0}")]
    Refused(String),
    /// The query ran past [`Limits::time`](crate::Limits::time).
    #[error("the query was stopped after {0:?}")]
    TimedOut(Duration),
    /// The query needs more than [`Limits::memory`](crate::Limits::memory).
    #[error("the query needs more than {} MiB of memory", .0 >> 20)]
    OutOfMemory(u64),
    /// The result is larger than [`Limits::result`](crate::Limits::result).
    #[error("the result is larger than {} MiB", *.0 as f64 / f64::from(1 << 20))]
    TooLarge(u64),
    /// The temporary files could not be written.
    #[error("the records cannot be written to temporary files: {0}")]
    Staging(String),
    /// There is no room for the temporary files, or for those of an export.
    #[error("the disk is full: {0}")]
    DiskFull(String),
    /// DuckDB failed at something other than the query.
    #[error("DuckDB failed: {0}")]
    Engine(String),
}

impl Error {
    pub(crate) fn staging(cause: impl ToString) -> Self {
        let cause = cause.to_string();
        match tracewhy_io::says_disk_full(&cause) {
            true => Self::DiskFull(format!("{}: {cause}", std::env::temp_dir().display())),
            false => Self::Staging(cause),
        }
    }

    /// What to do next.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Missing(_) => {
                "install it with `pip install duckdb-cli`, or set TRACEWHY_DUCKDB to its path"
            }
            Self::Query(_) => {
                "`SHOW TABLES` lists the views and `DESCRIBE NAME` a view's columns; a \
                 name with a dot needs double quotes, as in \"attr.status_code\""
            }
            Self::Refused(_) => "give one SELECT or DESCRIBE that reads only the views",
            Self::TimedOut(_) | Self::OutOfMemory(_) => {
                "filter by service or time before joining, and join spans on trace_id too"
            }
            Self::TooLarge(_) => "aggregate, select fewer columns, or add a LIMIT",
            Self::Staging(_) => "set TMPDIR to a writable folder with free space",
            Self::DiskFull(_) => "free some space there; TMPDIR says where temporary files go",
            Self::Engine(_) => "check that `duckdb --version` is 2.0 or later",
        };
        Some(hint.into())
    }

    /// Whether the query is at fault, rather than the machine or tracewhy.
    pub fn is_bad_input(&self) -> bool {
        !matches!(
            self,
            Self::Missing(_) | Self::Staging(_) | Self::DiskFull(_) | Self::Engine(_)
        )
    }
}

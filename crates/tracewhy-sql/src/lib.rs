//! SQL over telemetry and agent runs, on a confined DuckDB child process.
//!
//! Records go through a [`Staging`] sink into temporary files, so that a query sees exactly what
//! any other sink saw, and DuckDB never opens the user's own files.
//!
//! ```
//! use tracewhy_model::{Level, Log, Nanos, Origin, Side, Sink};
//! use tracewhy_sql::Staging;
//!
//! let staging = Staging::new()?;
//! let mut sink = staging.sink(Some(Side::Candidate));
//! sink.log(&Log {
//!     time: Nanos(1_700_000_000 * Nanos::SECOND),
//!     trace: None,
//!     span: None,
//!     origin: Origin { service: "cart", ..Origin::default() },
//!     level: Level::Error,
//!     message: "out of stock",
//!     attributes: &[],
//! });
//! let database = staging.finish([sink], None, "")?;
//! let result = database.query("SELECT count(*) AS lines FROM abnormal_logs")?;
//! assert_eq!(result.rows[0]["lines"], 1);
//! # Ok::<(), tracewhy_sql::Error>(())
//! ```

mod attributes;
mod child;
mod database;
mod error;
mod export;
mod files;
mod prepare;
mod quote;
mod rows;
mod runs;
mod staged;
mod staging;

pub use child::Limits;
pub use child::bundle_duckdb;
pub use database::Database;
pub use error::Error;
pub use rows::Rows;
pub use runs::RunStaging;
pub use staging::{Staging, StagingSink};

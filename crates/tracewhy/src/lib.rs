//! tracewhy reads the telemetry from before and during an incident, and says whether users were
//! hurt, which service started it, and by what path it spread.
//!
//! ```
//! use tracewhy::{Options, Verdict};
//!
//! let case = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/incident");
//! let explanation = tracewhy::explain(&[case], &Options::default())?;
//! assert_eq!(explanation.verdict, Verdict::Worse);
//! let cause = &explanation.root_causes[0];
//! assert_eq!(cause.fault_kind.name(), "network_delay");
//!
//! // Every claim comes with a query that returns its figures.
//! let database = tracewhy::sql(&[case], &Options::default())?;
//! let result = database.query(&cause.evidence[0].sql)?;
//! assert_eq!(result.rows[1]["side"], "candidate");
//! # Ok::<(), tracewhy::Error>(())
//! ```

mod error;
mod explain;
mod inputs;
mod options;
mod sql;

pub use error::Error;
pub use explain::explain;
pub use options::Options;
pub use sql::{Database, Table, sql};
pub use tracewhy_ingest::Unit;
pub use tracewhy_model::{
    Evidence, Explanation, FaultFamily, FaultKind, Figure, Harm, Hop, Impact, Nanos, Onset, Period,
    RootCause, SetupChange, Suspect, Traffic, Verdict,
};

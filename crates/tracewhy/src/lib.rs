//! tracewhy compares a baseline with a change, and says whether the outcome really moved, where that
//! started, and by what path it spread. It reads the runs of an agent:
//!
//! ```
//! use tracewhy::{Options, Tolerances, Verdict};
//!
//! let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/agent");
//! let sides = ["baseline", "candidate"].map(|side| format!("{example}/{side}"));
//! let explanation = tracewhy::explain(&sides, &Options::default())?;
//! assert_eq!(explanation.verdict, Verdict::Worse);
//! assert_eq!(explanation.root_causes[0].component, "get_stock");
//! assert!(explanation.gate(&Tolerances::default()).iter().any(|check| !check.passed));
//! # Ok::<(), tracewhy::Error>(())
//! ```
//!
//! It also reads the telemetry of services, from before and during an incident:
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

mod blame;
mod claim;
mod compare;
mod error;
pub mod experiment;
mod explain;
mod inputs;
mod llm;
mod mcp;
mod options;
pub mod rca;
mod record;
mod runs;
mod sql;
pub mod workflow;

pub use blame::{BlameOptions, blame};
#[doc(hidden)]
pub use compare::compare;
pub use error::Error;
pub use explain::{explain, explain_with_table};
pub use llm::Llm;
#[doc(hidden)]
pub use mcp::mcp;
pub use options::{Options, Subject};
pub use record::record;
pub use sql::{Database, Table, sql};
pub use tracewhy_diagnose::Method;
pub use tracewhy_ingest::Unit;
pub use tracewhy_llm::Protocol;
pub use tracewhy_model::blame::{Blame, BlamedRun, Candidate};
pub use tracewhy_model::{
    AgentFindings, Check, Evidence, Explanation, Exposure, FaultFamily, FaultKind, Figure, Harm,
    Hop, Impact, Nanos, Onset, Period, RootCause, SetupChange, Suspect, Tolerances, Traffic,
    Verdict,
};
pub use tracewhy_record::{Address, AddressError, Notice, RecordOptions, Recorded};

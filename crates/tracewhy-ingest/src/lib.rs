//! Reads telemetry and the logs of agents into the tracewhy model.
//!
//! [`open`] finds the files behind a path. [`read`] recognises each from its content and streams
//! its records, in parallel, into [`Sink`](tracewhy_model::Sink)s. A damaged record is skipped and
//! counted in the [`Report`]; a file that cannot be read is an [`Error`].
//!
//! Where [`holds_runs`] finds an agent's runs, [`read_runs`] reads them in the same way, and joins
//! them with what [`SideTables`] say.
//!
//! [`read_workflows`] reads workflows and runbooks, one or a set, and [`read_table`] any table.

mod cell;
mod error;
mod facts;
mod format;
mod graph;
mod id;
mod inflate;
mod jaeger;
mod json;
mod options;
mod otlp;
mod overlap;
pub mod rca;
mod read;
pub mod recording;
mod runs;
mod source;
mod status;
mod table;
mod tally;
mod text;
mod time;
mod work;
mod workflow;

pub use error::Error;
pub use graph::{holds_graph, read_graph};
pub use options::{Options, Unit, UnitError};
pub use overlap::separate;
pub use read::{Partial, Report, join_parts, read, read_part};
pub use runs::{
    AgentSpans, RunOptions, SideTables, agent_spans, holds_runs, parse_score, read_runs,
};
pub use source::{EXPERIMENT_LABELS, EXPERIMENT_STATE, Input, Source, open};
pub use table::records::read_records;
pub use table::whole::{ReadTable, TableOptions, parse_table, read_table};
pub use text::read_text;
pub use time::{TimeError, parse_time};
pub use workflow::{parse_workflow, read_workflows, workflow_json};

//! Reads workflows and runbooks, graph files, and the files of root-cause benchmarks.

mod graph;
pub mod rca;
mod workflow;

pub use graph::{holds_graph, read_graph};
pub use workflow::{parse_workflow, read_workflows, workflow_json};

// SHIM: these live in the crates named here.
pub use tracewhy_input::table::{ReadTable, TableOptions, parse_table, read_records, read_table};
pub use tracewhy_input::{
    EXPERIMENT_LABELS, EXPERIMENT_STATE, Error, Input, ReadReport as Report, Source, TimeError,
    Unit, UnitError, open, parse_time, read_text, separate,
};
pub use tracewhy_telemetry::{Options, Partial, join_parts, read, read_part};
pub use tracewhy_transcript::{
    AgentSpans, RunOptions, SideTables, agent_spans, holds_runs, parse_score, read_runs,
};

/// SHIM: the layout is in `tracewhy_input::recording`, and admission in `tracewhy_telemetry`.
pub mod recording {
    pub use tracewhy_input::recording::*;
    pub use tracewhy_telemetry::{Admitted, Rejection, admit};
}

//! Plain types shared by the tracewhy crates. Nothing here does I/O.

mod agents;
mod direction;
mod divergence;
mod evidence;
mod explanation;
mod fault;
mod gate;
mod id;
pub mod interrupt;
mod matrix;
mod notation;
mod pattern;
pub mod run;
mod schema;
pub mod table;
mod telemetry;
mod time;
mod unchecked;
pub mod yes_no;

pub use agents::{
    AgentFindings, BrokenTasks, Effect, Group, GroupScore, Mean, Metric, Outcome, RunSet, Sides,
    Standing, TaskList, TaskOutcome, TaskStatus, UsageEffect,
};
pub use direction::{
    Direction, is_same_name, name_key, names_a_grade, names_a_score, names_usage_or_setting,
};
pub use divergence::{
    AlignedStep, Difference, Divergence, Example, ExampleRun, Exposure, Part, ShownStep,
};
pub use evidence::{Evidence, Figure, Plot, Row};
pub use explanation::{
    Explanation, Harm, Hop, Impact, Onset, Period, RootCause, SetupChange, Suspect, Traffic,
    Verdict,
};
pub use fault::{FaultFamily, FaultKind};
pub use gate::{Check, Tolerances};
pub use id::{SpanId, TraceId, stable_hash};
pub use matrix::{Component, ComponentRow, ComponentShare, Matrix, Reference, RunCount, ToolCount};
pub use notation::{Notation, counted};
pub use pattern::{log_pattern, operation_name};
pub use schema::other_version;
pub use telemetry::{
    Attribute, Level, Log, Origin, Sample, SampleKind, Side, Sink, Span, SpanKind, Value,
};
pub use time::Nanos;
pub use unchecked::{TOLERATED_GAP, Unchecked};

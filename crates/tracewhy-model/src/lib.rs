//! Plain types shared by the tracewhy crates. Nothing here does I/O.

mod evidence;
mod explanation;
mod fault;
mod id;
mod pattern;
mod telemetry;
mod time;

pub use evidence::{Evidence, Figure, Plot, Row};
pub use explanation::{
    Explanation, Harm, Hop, Impact, Onset, Period, RootCause, SetupChange, Suspect, Traffic,
    Verdict,
};
pub use fault::{FaultFamily, FaultKind};
pub use id::{SpanId, TraceId, stable_hash};
pub use pattern::{log_pattern, operation_name};
pub use telemetry::{
    Attribute, Level, Log, Origin, Sample, SampleKind, Side, Sink, Span, SpanKind, Value,
};
pub use time::Nanos;

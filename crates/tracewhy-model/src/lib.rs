//! Plain types shared by the tracewhy crates. Nothing here does I/O.

mod id;
mod pattern;
mod telemetry;
mod time;

pub use id::{SpanId, TraceId, stable_hash};
pub use pattern::log_pattern;
pub use telemetry::{
    Attribute, Level, Log, Origin, Sample, SampleKind, Side, Sink, Span, SpanKind, Value,
};
pub use time::Nanos;

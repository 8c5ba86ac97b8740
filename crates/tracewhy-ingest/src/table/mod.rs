//! Tables of spans, logs and metrics. A [`plan`] says what the columns mean, whatever holds them.

mod arrow;
mod bag;
pub(crate) mod delimited;
mod field;
mod header;
mod number;
pub(crate) mod parquet;
mod plan;
mod row;

pub(crate) use field::{check_mappings, field_names};

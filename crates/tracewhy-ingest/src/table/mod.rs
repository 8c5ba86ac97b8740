//! Tables of spans, logs and metrics. A [`plan`] says what the columns mean, whatever holds them.
//! [`whole`] reads any other table through the same readers.

mod arrow;
mod bag;
pub(crate) mod delimited;
mod field;
mod header;
pub(crate) mod number;
pub(crate) mod parquet;
mod plan;
pub(crate) mod records;
mod row;
pub(crate) mod whole;

pub(crate) use field::{check_mappings, field_names};

use std::ops::ControlFlow;

use crate::error::Place;
use crate::tally::Damage;

/// Takes a row of a table that has no plan, as a JSON object by column name.
pub(crate) type EachRecord<'a> =
    dyn FnMut(Place, Result<serde_json::Value, Damage>) -> ControlFlow<()> + 'a;

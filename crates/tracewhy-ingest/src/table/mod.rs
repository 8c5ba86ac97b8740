//! Tables of spans, logs and metrics. A [`plan`] says what the columns mean, whatever holds them.
//! [`reader`] opens any other table, for [`whole`] to make columns of it, or [`records`] rows.

mod arrow;
mod bag;
pub(crate) mod delimited;
mod error;
mod excel;
mod field;
mod footer;
mod header;
pub(crate) mod number;
pub(crate) mod objects;
pub(crate) mod parquet;
mod plan;
pub(crate) mod reader;
pub(crate) mod records;
mod row;
pub(crate) mod whole;

pub(crate) use error::TableError;
pub(crate) use excel::is_workbook;
pub(crate) use field::{check_mappings, field_names};

use std::ops::ControlFlow;

use crate::error::Place;
use crate::tally::Damage;

/// Takes a row of a table that has no plan, as a JSON object by column name.
pub(crate) type EachRecord<'a> =
    dyn FnMut(Place, Result<serde_json::Value, Damage>) -> ControlFlow<()> + 'a;

//! Claims, and the queries that reproduce them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::Nanos;

/// A statement about the data, with the query that checks it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Evidence {
    /// The statement.
    pub claim: String,
    /// A query for `tracewhy sql` on the same input.
    pub sql: String,
    /// What the query returns: counts and means exactly, quantiles within 1%.
    pub rows: Vec<Row>,
    /// The same measure over time, for pages.
    #[serde(skip)]
    pub plot: Option<Plot>,
}

impl Evidence {
    /// A claim without a plot.
    pub fn new(claim: String, sql: String, rows: Vec<Row>) -> Self {
        Self {
            claim,
            sql,
            rows,
            plot: None,
        }
    }
}

/// One row of a query's result, by column name.
pub type Row = BTreeMap<&'static str, Figure>;

/// One value of a [`Row`].
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Figure {
    /// A count.
    Count(u64),
    /// A measurement.
    Number(f64),
    /// A label.
    Text(&'static str),
}

/// A measure before and after the change.
#[derive(Debug, Clone, PartialEq)]
pub struct Plot {
    /// What is measured, with its unit.
    pub label: String,
    /// The baseline's points, in order of time.
    pub baseline: Vec<(Nanos, f64)>,
    /// The candidate's points, in order of time.
    pub candidate: Vec<(Nanos, f64)>,
}

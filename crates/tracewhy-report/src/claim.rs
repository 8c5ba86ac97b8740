//! A claim with its plot, query and figures, for `claim.html`.

use std::collections::BTreeSet;

use serde::Serialize;
use tracewhy_model::{Evidence, Figure};

use super::plot::{Extent, Panels};
use crate::words::{number, subject_and_figures};

/// Significant digits of a measurement in a query's result.
const DIGITS: i32 = 5;

#[derive(Serialize)]
pub(crate) struct Claim {
    #[serde(skip)]
    pub(crate) text: String,
    subject: String,
    figures: String,
    plot: Option<Panels>,
    /// The query, line by line.
    sql: Vec<String>,
    columns: Vec<&'static str>,
    rows: Vec<Vec<String>>,
}

impl Claim {
    pub(crate) fn new(evidence: &Evidence, extents: [Extent; 2]) -> Self {
        // Labels come before measurements.
        let values = evidence.rows.iter().flatten();
        let ordered: BTreeSet<_> = values
            .map(|(name, figure)| (!matches!(figure, Figure::Text(_)), *name))
            .collect();
        let columns: Vec<_> = ordered.into_iter().map(|(_, name)| name).collect();
        let rows = evidence.rows.iter().map(|row| {
            let cells = columns.iter().map(|name| row.get(name).map(cell));
            cells.map(Option::unwrap_or_default).collect()
        });
        let plot = evidence.plot.as_ref();
        let (subject, figures) = subject_and_figures(&evidence.claim);
        Self {
            text: evidence.claim.clone(),
            subject: subject.to_owned(),
            figures: figures.to_owned(),
            plot: plot.map(|plot| Panels::new(plot, extents)),
            sql: evidence.sql.lines().map(str::to_owned).collect(),
            rows: rows.collect(),
            columns,
        }
    }
}

fn cell(figure: &Figure) -> String {
    match figure {
        Figure::Count(count) => count.to_string(),
        Figure::Number(value) => number(*value, DIGITS),
        Figure::Text(text) => (*text).to_owned(),
    }
}

//! A table of text, for every format.

use serde::Serialize;

/// A table whose first column names its rows.
#[derive(Serialize)]
pub(crate) struct Grid {
    pub(crate) header: Vec<&'static str>,
    pub(crate) rows: Vec<GridRow>,
}

#[derive(Serialize)]
pub(crate) struct GridRow {
    pub(crate) cells: Vec<String>,
    /// The low end of the interval, the estimate and the high end.
    pub(crate) span: Option<[f64; 3]>,
}

impl Grid {
    pub(crate) fn new(
        header: &[&'static str],
        rows: impl Iterator<Item = GridRow>,
    ) -> Option<Self> {
        let (header, rows) = (header.to_vec(), Vec::from_iter(rows));
        (!rows.is_empty()).then_some(Self { header, rows })
    }

    /// A table of text alone, unless it has no rows.
    pub(crate) fn of_cells(
        header: &[&'static str],
        rows: impl Iterator<Item = Vec<String>>,
    ) -> Option<Self> {
        Self::new(header, rows.map(|cells| GridRow { cells, span: None }))
    }

    /// Keeps the first `limit` rows, and says how many went.
    pub(crate) fn cut(&mut self, limit: usize) -> Option<String> {
        let more = self
            .rows
            .len()
            .checked_sub(limit)
            .filter(|&more| more > 0)?;
        self.rows.truncate(limit);
        Some(format!("and {more} more"))
    }
}

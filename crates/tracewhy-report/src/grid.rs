//! A table of text, for every format.

use serde::Serialize;

use crate::coordinate;

/// A table whose first column names its rows.
#[derive(Serialize)]
pub struct Grid {
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<GridRow>,
    /// For each row, where 0, the low end, the estimate and the high end lie, in percent of a bar.
    bars: Vec<Option<[f64; 4]>>,
    is_prose: bool,
    /// How many rows were cut off.
    pub(crate) more: usize,
}

/// One row of a [`Grid`].
#[derive(Default, Serialize)]
pub struct GridRow {
    /// One text for each column.
    pub cells: Vec<String>,
    /// The low end of an interval, the estimate and the high end, which [`Grid::with_bars`] draws.
    pub span: Option<[f64; 3]>,
    /// The name by which links on a page lead to it.
    pub anchor: String,
    /// Its class in the style sheet.
    pub class: &'static str,
}

impl Grid {
    /// A table, unless it has no rows.
    pub fn new(header: &[&str], rows: impl Iterator<Item = GridRow>) -> Option<Self> {
        let rows = Vec::from_iter(rows);
        (!rows.is_empty()).then(|| Self {
            header: header.iter().map(|&name| name.to_owned()).collect(),
            rows,
            bars: Vec::new(),
            is_prose: false,
            more: 0,
        })
    }

    /// A table of text alone, unless it has no rows.
    pub fn of_cells(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Option<Self> {
        Self::new(
            header,
            rows.map(|cells| GridRow {
                cells,
                ..GridRow::default()
            }),
        )
    }

    /// With a last column of sentences, which a page wraps.
    pub fn of_prose(self) -> Self {
        Self {
            is_prose: true,
            ..self
        }
    }

    /// With each row's interval drawn on a page. Rows in different units each have a scale of their
    /// own, with 0 in the middle.
    pub fn with_bars(mut self, has_one_unit: bool) -> Self {
        let ends = self.rows.iter().flat_map(|row| row.span).flatten();
        let shared = ends.fold([0.0_f64; 2], |[low, high], end| {
            [low.min(end), high.max(end)]
        });
        let bar = |[low, estimate, high]: [f64; 3]| {
            let reach = low.abs().max(high.abs());
            let [from, to] = if has_one_unit {
                shared
            } else {
                [-reach, reach]
            };
            let bar = [0.0, low, estimate, high]
                .map(|value| coordinate(100.0 * (value - from) / (to - from)));
            bar.iter().all(|place| place.is_finite()).then_some(bar)
        };
        self.bars = self.rows.iter().map(|row| bar(row.span?)).collect();
        self
    }

    /// With only the first `limit` rows, and a line that says how many went. A line that says that
    /// one row is left out could as well be that row, so a single one is kept.
    pub fn top(mut self, limit: usize) -> Self {
        if self.rows.len() - 1 > limit {
            self.more += self.rows.drain(limit..).count();
        }
        self
    }

    /// The line that stands for the rows that were cut off.
    pub(crate) fn rest(&self) -> Option<String> {
        (self.more > 0).then(|| format!("and {} more", self.more))
    }
}

//! A correlation matrix, and what follows from it alone.

use tracewhy_stats::{Cholesky, chi_squared_p, cross_products};

use super::graph::{Set, members};
use crate::data::Numbers;

pub(super) struct Moments {
    pub size: usize,
    pub rows: f64,
    cells: Vec<f64>,
}

impl Moments {
    /// A column that is constant under the weights is correlated with no other.
    pub(super) fn of(columns: &[Numbers], weights: Option<&[f64]>) -> Self {
        let (size, (_, products)) = (
            columns.len(),
            cross_products(&Vec::from_iter(columns.iter().map(|it| &**it)), weights),
        );
        let spread = |at: usize| products[at * (size + 1)].sqrt().max(1e-150);
        let cell = |at: usize| {
            if at / size == at % size {
                1.0
            } else {
                products[at] / spread(at / size) / spread(at % size)
            }
        };
        Self {
            size,
            rows: columns[0].len() as f64,
            cells: (0..size * size).map(cell).collect(),
        }
    }

    /// The factor of the variables in `first`, and then of those in `last`.
    pub(super) fn factor(&self, first: Set, last: &[usize]) -> Cholesky {
        let order = Vec::from_iter(members(first).chain(last.iter().copied()));
        Cholesky::new(order.len(), |i, j| {
            self.cells[order[i] * self.size + order[j]]
        })
    }

    pub(super) fn partial_correlation(&self, a: usize, b: usize, given: Set) -> f64 {
        let (factor, at) = (self.factor(given, &[a, b]), given.count_ones() as usize);
        let shared = factor.cell(at + 1, at);
        shared
            / (shared * shared + factor.cell(at + 1, at + 1).powi(2))
                .sqrt()
                .max(1e-150)
    }

    /// Fisher's z test of a partial correlation.
    pub(super) fn p_value(&self, correlation: f64, given: usize) -> f64 {
        let z = correlation.abs().min(1.0 - 1e-15).atanh();
        chi_squared_p(z * z * (self.rows - given as f64 - 3.0), 1.0)
    }

    /// The largest partial correlation that the test lets pass at level `alpha`.
    pub(super) fn critical(&self, alpha: f64, given: usize) -> f64 {
        let halve = |(low, high): (f64, f64), _| {
            if self.p_value(low.midpoint(high), given) > alpha {
                (low.midpoint(high), high)
            } else {
                (low, low.midpoint(high))
            }
        };
        (0..50).fold((0.0, 1.0), halve).0
    }

    /// The Gaussian BIC of a variable given its parents, up to a constant. More is better.
    pub(super) fn score(&self, node: usize, parents: Set) -> f64 {
        let count = parents.count_ones() as usize;
        -self.rows
            * self
                .factor(parents, &[node])
                .cell(count, count)
                .max(1e-8)
                .ln()
            - count as f64 / 2.0 * self.rows.ln()
    }
}

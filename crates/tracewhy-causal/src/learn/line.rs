//! A linear or logistic predictor.

use tracewhy_stats::{LinearFit, Logit, dot, mean};

use super::Goal;
use crate::data::{Encoding, Numbers, Variable, variance};

/// Keeps a logistic fit finite where the columns separate the rows.
const LIGHT_RIDGE: f64 = 0.1;
/// The penalties that are tried on the slopes of the standardised columns, for each column.
const RIDGES: [f64; 7] = [0.01, 0.1, 0.3, 1.0, 3.0, 30.0, 1e4];
/// Under a flexible learner, a line goes level beyond this many standard deviations from the mean.
const REACH: f64 = 3.5;

pub(super) struct Line {
    encoding: Encoding,
    /// The least and the greatest value of each column that counts.
    limits: Vec<Option<[f64; 2]>>,
    fit: LinearFit,
}

impl Line {
    /// A `guarded` line is shrunk, and does not follow outliers.
    pub(super) fn fit(x: &[Variable], y: &[f64], goal: Goal, guarded: bool) -> Self {
        let encoding = Encoding::of(x);
        let columns = encoding.apply(x);
        let limit = |(column, &(at, _)): (&Numbers, &(usize, _))| {
            (guarded && !x[at].is_discrete())
                .then(|| [-REACH, REACH].map(|it| mean(column) + it * variance(column).sqrt()))
        };
        let limits: Vec<_> = columns.iter().zip(&encoding.columns).map(limit).collect();
        let columns = limited(columns, &limits);
        let fit = match (goal, guarded) {
            (Goal::Mean, false) => LinearFit::new(&columns, y, None),
            (Goal::Mean, true) => shrunk(&columns, y).1,
            (Goal::Chance, false) => Logit::new(&columns, y, LIGHT_RIDGE).line,
            // Log odds move by one over the variance for each unit of chance.
            (Goal::Chance, true) => {
                Logit::new(
                    &columns,
                    y,
                    (shrunk(&columns, y).0 * variance(y)).max(LIGHT_RIDGE),
                )
                .line
            }
        };
        Self {
            encoding,
            limits,
            fit,
        }
    }

    pub(super) fn predict(&self, x: &[Variable], rows: usize) -> Vec<f64> {
        self.fit
            .predict(&limited(self.encoding.apply(x), &self.limits), rows)
    }
}

fn limited(columns: Vec<Numbers>, limits: &[Option<[f64; 2]>]) -> Vec<Numbers> {
    let limit = |(column, limit): (Numbers, &Option<[f64; 2]>)| match *limit {
        Some([low, high]) => column.iter().map(|it| it.max(low).min(high)).collect(),
        None => column,
    };
    columns.into_iter().zip(limits).map(limit).collect()
}

/// The ridge penalty that is best by generalised cross-validation (Golub, Heath and Wahba, 1979), and its fit.
fn shrunk(columns: &[Numbers], y: &[f64]) -> (f64, LinearFit) {
    let (rows, size) = (y.len() as f64, columns.len());
    let all: Vec<&[f64]> = columns.iter().map(|it| &**it).chain([y]).collect();
    let (_, products) = tracewhy_stats::cross_products(&all, None);
    let (cell, right) = (
        |i: usize, j: usize| products[i * (size + 1) + j],
        &products[size * (size + 1)..],
    );
    let penalties =
        |ridge: f64| Vec::from_iter((0..size).map(|at| ridge * cell(at, at) / rows.max(1.0)));
    let score = |ridge: f64| {
        let penalties = penalties(ridge);
        let factor = tracewhy_stats::Cholesky::new(size, |i, j| {
            cell(i, j) + if i == j { penalties[i] } else { 0.0 }
        });
        let slopes = factor.solve(right);
        let shrinkage: f64 = slopes.iter().zip(&penalties).map(|(b, k)| k * b * b).sum();
        let left = cell(size, size) - dot(&slopes, &right[..size]) - shrinkage;
        // Exact for columns that are not correlated.
        let used = 1.0 + size as f64 * rows / (rows + ridge);
        left / (rows - used).max(1e-9).powi(2)
    };
    let scored = RIDGES.map(|it| it * size as f64).map(|it| (score(it), it));
    let ridge = scored
        .into_iter()
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(0.0, |it| it.1);
    (ridge, LinearFit::ridge(columns, y, None, &penalties(ridge)))
}

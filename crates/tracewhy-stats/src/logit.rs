//! Logistic regression by iteratively reweighted least squares (Nelder and Wedderburn, 1972).

use crate::linear::{LinearFit, cross_products, dot, mean};

/// A fit that has a maximum reaches it in far fewer steps.
const MAX_STEPS: usize = 40;
const MAX_HALVINGS: usize = 20;
/// Convergence is quadratic, so after a step that moves no log odds by more, the error is its square.
const SETTLED: f64 = 1e-4;
/// A step that moves no log odds by more than this cannot overshoot.
const SAFE_STEP: f64 = 1.0;
/// Keeps the weight of a row that is predicted with certainty above 0.
const LEAST_VARIANCE: f64 = 1e-30;

/// The chance that goes with log odds.
pub fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// A fitted logistic regression with an intercept.
#[derive(Debug, Clone)]
pub struct Logit {
    /// The log odds as a line.
    pub line: LinearFit,
    /// Each row's fitted chance.
    pub chances: Vec<f64>,
    /// Whether the likelihood has no maximum, because the columns tell some rows' outcome for certain.
    pub is_separated: bool,
}

impl Logit {
    /// Fits an `outcome` of 0 and 1. `ridge` penalises the slopes of the standardised columns.
    pub fn new(columns: &[impl AsRef<[f64]>], outcome: &[f64], ridge: f64) -> Self {
        let rows = outcome.len();
        let penalty = |column: &[f64]| ridge * cross_products(&[column], None).1[0] / rows as f64;
        let penalised = columns.iter().filter(|_| ridge > 0.0);
        let penalties: Vec<f64> = penalised.map(|it| penalty(it.as_ref())).collect();
        let share = mean(outcome).clamp(1e-9, 1.0 - 1e-9);
        let mut odds = vec![(share / (1.0 - share)).ln(); rows];
        let mut chances = vec![share; rows];
        let (mut weights, mut working) = (vec![0.0; rows], vec![0.0; rows]);
        let (mut aliased, mut steps) = (None, 0);
        let mut before = (odds[0], vec![0.0; columns.len()]);
        loop {
            for row in 0..rows {
                weights[row] = (chances[row] * (1.0 - chances[row])).max(LEAST_VARIANCE);
                working[row] = odds[row] + (outcome[row] - chances[row]) / weights[row];
            }
            let mut line = LinearFit::ridge(columns, &working, Some(&weights), &penalties);
            let mut next = line.predict(columns, rows);
            let moved = next
                .iter()
                .zip(&odds)
                .fold(0.0_f64, |most, (a, b)| most.max((a - b).abs()));
            if moved > SAFE_STEP {
                let cost = |odds: &[f64], slopes: &[f64]| {
                    let squares = penalties.iter().zip(slopes).map(|(k, b)| k * b * b / 2.0);
                    loss(odds, outcome) + squares.sum::<f64>()
                };
                let current = cost(&odds, &before.1);
                for _ in 0..MAX_HALVINGS {
                    if cost(&next, &line.slopes) <= current + 1e-9 {
                        break;
                    }
                    line.intercept = (line.intercept + before.0) / 2.0;
                    line.slopes
                        .iter_mut()
                        .zip(&before.1)
                        .for_each(|(a, b)| *a = (*a + b) / 2.0);
                    next = line.predict(columns, rows);
                }
            }
            (odds, before, steps) = (next, (line.intercept, line.slopes.clone()), steps + 1);
            chances
                .iter_mut()
                .zip(&odds)
                .for_each(|(p, &odds)| *p = logistic(odds));
            // Weights that vanish take a column with them.
            let lost = line.factor.aliased().len();
            let is_separated = steps == MAX_STEPS || lost > *aliased.get_or_insert(lost);
            if moved < SETTLED || is_separated {
                return Self {
                    line,
                    chances,
                    is_separated,
                };
            }
        }
    }

    /// What estimating the chances adds to each row's influence on a statistic, whose derivative by
    /// each row's log odds is `sensitivity` (Stefanski and Boos, 2002).
    pub fn influence(
        &self,
        columns: &[impl AsRef<[f64]>],
        outcome: &[f64],
        sensitivity: &[f64],
    ) -> Vec<f64> {
        let total: f64 = sensitivity.iter().sum();
        let centred = columns.iter().zip(&self.line.means);
        let gradient: Vec<f64> = centred
            .map(|(it, mean)| dot(it.as_ref(), sensitivity) - mean * total)
            .collect();
        let level = total / self.chances.iter().map(|p| p * (1.0 - p)).sum::<f64>();
        let pull = self.line.pull(columns, &gradient, outcome.len());
        let rows = pull.iter().zip(outcome).zip(&self.chances);
        rows.map(|((pull, y), p)| (pull + level) * (y - p))
            .collect()
    }
}

/// The negative log likelihood.
fn loss(odds: &[f64], outcome: &[f64]) -> f64 {
    // Factors of at most 2 are multiplied before their logarithm is taken, which is the slow part.
    let block = |odds: &[f64]| {
        let product: f64 = odds.iter().map(|it| 1.0 + (-it.abs()).exp()).product();
        product.ln() + odds.iter().map(|it| it.max(0.0)).sum::<f64>()
    };
    odds.chunks(512).map(block).sum::<f64>() - dot(odds, outcome)
}

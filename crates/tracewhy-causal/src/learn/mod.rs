//! Predicting one column from others.

mod bins;
mod boost;
mod forest;
mod grow;
mod line;
mod neural;
mod tree;

use rayon::prelude::*;
use tracewhy_stats::logistic;

use self::line::Line;
use self::neural::Network;
use crate::data::{Variable, pick, rows_where, take_all};
use crate::results::Learner;

pub(crate) use boost::boost;
pub(crate) use forest::Forest;
pub(crate) use grow::single_tree;
pub(crate) use tree::{Ensemble, Node, Test, Tree};

/// With fewer rows, a flexible learner is the mean of several, each stopped by other rows.
const FEW_ROWS: usize = 3000;
const PARTS: usize = 4;
/// With more rows, one in this many says when to stop.
const ONE_IN: usize = 8;

/// What is predicted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    /// By squared error.
    Mean,
    /// Of a 1, by log loss. Sums are log odds.
    Chance,
}

impl Goal {
    fn response(self, sum: f64) -> f64 {
        if self == Self::Chance {
            logistic(sum)
        } else {
            sum
        }
    }

    fn loss(self, sum: f64, outcome: f64) -> f64 {
        match self {
            Self::Mean => (sum - outcome).powi(2),
            Self::Chance => sum.max(0.0) + (-sum.abs()).exp().ln_1p() - sum * outcome,
        }
    }
}

/// The rows to learn from and those that say when to stop, for each member of an average.
fn splits(rows: usize) -> Vec<[Vec<usize>; 2]> {
    let (members, period) = if rows < FEW_ROWS {
        (PARTS, PARTS)
    } else {
        (1, ONE_IN)
    };
    let split = |member| {
        [false, true].map(|stops| rows_where(rows, |row| (row % period == member) == stops))
    };
    (0..members).map(split).collect()
}

/// A line, and what a flexible learner adds to it. Trees alone follow a slope only in steps, and
/// what they leave of a confounder biases an effect.
pub(crate) struct Model {
    line: Line,
    trees: Option<Ensemble>,
    networks: Vec<Network>,
    goal: Goal,
}

impl Model {
    pub(crate) fn fit(learner: Learner, x: &[Variable], y: &[f64], goal: Goal, seed: u64) -> Self {
        let line = Line::fit(x, y, goal, learner != Learner::Linear);
        let start = || line.predict(x, y.len());
        let trees = (learner == Learner::Boosted).then(|| boost(x, y, &start(), goal));
        let networks = if learner == Learner::Neural {
            neural::train(x, y, &start(), goal, seed)
        } else {
            Vec::new()
        };
        Self {
            line,
            trees,
            networks,
            goal,
        }
    }

    /// Learns from some rows only.
    pub(crate) fn fit_on(
        learner: Learner,
        x: &[Variable],
        y: &[f64],
        rows: &[usize],
        goal: Goal,
        seed: u64,
    ) -> Self {
        Self::fit(
            learner,
            &take_all(x, rows),
            &pick::<_, Vec<_>>(y, rows),
            goal,
            seed,
        )
    }

    pub(crate) fn predict(&self, x: &[Variable], rows: usize) -> Vec<f64> {
        let mut sums = self.line.predict(x, rows);
        self.trees.iter().for_each(|it| it.add_to(x, &mut sums));
        for network in &self.networks {
            network.add_to(x, 1.0 / self.networks.len() as f64, &mut sums);
        }
        sums.into_iter().map(|it| self.goal.response(it)).collect()
    }
}

/// Predicts each fold from the others (Chernozhukov and others, 2018).
pub(crate) struct CrossFit<'a> {
    pub learner: Learner,
    pub x: &'a [Variable],
    pub folds: &'a [u32],
    pub seed: u64,
}

impl CrossFit<'_> {
    /// Every row's prediction, from the rows of other folds for which `learns` holds.
    pub(crate) fn predict(
        &self,
        y: &[f64],
        goal: Goal,
        learns: impl Fn(usize) -> bool + Sync,
    ) -> Vec<f64> {
        let last = self.folds.iter().max().copied().unwrap_or_default();
        let fold = |fold: u32| {
            let others = rows_where(y.len(), |row| self.folds[row] != fold && learns(row));
            let own = rows_where(y.len(), |row| self.folds[row] == fold);
            let model = Model::fit_on(
                self.learner,
                self.x,
                y,
                &others,
                goal,
                self.seed ^ u64::from(fold),
            );
            (model.predict(&take_all(self.x, &own), own.len()), own)
        };
        let mut predicted = vec![0.0; y.len()];
        for (values, rows) in (0..=last).into_par_iter().map(fold).collect::<Vec<_>>() {
            rows.into_iter()
                .zip(values)
                .for_each(|(row, value)| predicted[row] = value);
        }
        predicted
    }

    /// What the predictions leave of `y`.
    pub(crate) fn residuals(&self, y: &[f64], goal: Goal) -> Vec<f64> {
        y.iter()
            .zip(self.predict(y, goal, |_| true))
            .map(|(y, fitted)| y - fitted)
            .collect()
    }
}

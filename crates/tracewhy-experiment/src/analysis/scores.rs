//! The score of each slot.

use crate::layout::{Errors, Layout};
use crate::store::Trial;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Cell {
    /// Not run yet.
    Open,
    Error,
    Unscored,
    Score(f64),
}

#[derive(Debug)]
pub(crate) struct Scores {
    pub(super) cells: Vec<Cell>,
    done: usize,
}

impl Scores {
    pub(crate) fn new(layout: &Layout) -> Self {
        Self {
            cells: vec![Cell::Open; layout.slots()],
            done: 0,
        }
    }

    /// Whether the trial's slot exists, and was open.
    pub(crate) fn set(&mut self, trial: &Trial) -> bool {
        let Some(cell @ Cell::Open) = self.cells.get_mut(trial.experiment.slot) else {
            return false;
        };
        *cell = match (trial.score, &trial.error) {
            (Some(score), _) => Cell::Score(score),
            (None, Some(_)) => Cell::Error,
            (None, None) => Cell::Unscored,
        };
        self.done += 1;
        true
    }

    pub(crate) fn is_done(&self, slot: usize) -> bool {
        self.cells[slot] != Cell::Open
    }

    pub(crate) fn done(&self) -> usize {
        self.done
    }

    pub(super) fn is_whole(&self, layout: &Layout, unit: usize) -> bool {
        layout.slots_of(unit).all(|slot| self.is_done(slot))
    }

    /// The scorer's own range or, without one, the least that holds 0, 1 and every score.
    pub(super) fn range(&self, layout: &Layout) -> [f64; 2] {
        layout.range.unwrap_or_else(|| {
            self.cells
                .iter()
                .fold([0.0, 1.0], |[low, high]: [f64; 2], cell| match *cell {
                    Cell::Score(it) => [low.min(it), high.max(it)],
                    _ => [low, high],
                })
        })
    }

    /// What a slot counts as, if it counts.
    pub(super) fn value(&self, slot: usize, errors: Errors, lowest: f64) -> Option<f64> {
        match self.cells[slot] {
            Cell::Score(score) => Some(score),
            Cell::Error if errors == Errors::Zero => Some(lowest),
            _ => None,
        }
    }
}

//! The values that one score can take, and which of them are passes.

use tracewhy_model::run::{Ending, RunHead};
use tracewhy_model::{Direction, Notation};
use tracewhy_summary::{Runs, Score};

use crate::query::literal;

/// One score, and its values in these runs.
#[derive(Debug, Clone, Copy)]
#[doc(hidden)]
pub struct Scale<'a> {
    pub(crate) score: &'a Score,
    /// 0 and 1 if all values lie between them, and else the least and greatest seen.
    pub(crate) bounds: [f64; 2],
    pub(crate) notation: Notation,
}

#[doc(hidden)]
impl<'a> Scale<'a> {
    /// That of the headline score.
    pub fn of(runs: &'a Runs) -> Self {
        Self::new(runs, &runs.scores()[0])
    }

    pub(crate) fn new(runs: &Runs, score: &'a Score) -> Self {
        let values = || runs.entries().iter().filter_map(|run| score.of(&run.head));
        let [low, high] = extent(values());
        Self {
            score,
            bounds: match (low >= 0.0 && high <= 1.0, low < high) {
                (true, _) => [0.0, 1.0],
                (false, true) => [low, high],
                (false, false) => [low.min(0.0), high.max(0.0)],
            },
            notation: match values().all(|value| value == 0.0 || value == 1.0) {
                true => Notation::Percent,
                false => Notation::Plain,
            },
        }
    }

    pub(crate) fn direction(self) -> Direction {
        self.score.direction
    }

    /// A run's value, negated if lower is better.
    pub fn merit(self, head: &RunHead) -> Option<f64> {
        Some(self.direction().sign() * self.score.of(head)?)
    }

    /// The value of a complete failure.
    pub(crate) fn worst(self) -> f64 {
        match self.direction() {
            Direction::Lower => self.bounds[1],
            _ => self.bounds[0].min(0.0),
        }
    }

    /// A run passes if it scores in the better half of the scale. Without a score, a crash or a
    /// limit is a failure.
    pub fn has_passed(self, head: &RunHead) -> Option<bool> {
        let passed = |merit| merit > self.direction().sign() * self.middle();
        let is_stopped = matches!(head.ending, Ending::Crashed | Ending::Limit);
        self.merit(head).map(passed).or(is_stopped.then_some(false))
    }

    /// Its value for a row of `runs`.
    pub(crate) fn sql(self) -> String {
        match self.score.is_headline {
            true => "score".to_owned(),
            false => format!("scores[{}]", literal(&self.score.name)),
        }
    }

    /// The opposite of [`Self::has_passed`], for a row of `runs`.
    pub(crate) fn failure_in_sql(self) -> String {
        let fails = match self.direction() {
            Direction::Lower => ">=",
            _ => "<=",
        };
        let (value, middle) = (self.sql(), self.middle());
        format!(
            "coalesce({value} {fails} {middle:e}, nullif(ending IN ('crashed', 'limit'), false))"
        )
    }

    pub fn middle(self) -> f64 {
        self.bounds[0].midpoint(self.bounds[1])
    }

    pub fn is_pass_fail(self) -> bool {
        self.notation == Notation::Percent
    }
}

/// The least and the greatest value.
pub(super) fn extent(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| {
        [low.min(value), high.max(value)]
    })
}

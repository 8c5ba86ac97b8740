//! What is measured of a run, in Rust and again in SQL.

use std::collections::BTreeSet;

use tracewhy_model::Direction;
use tracewhy_model::run::{ChosenBy, Ending};
use tracewhy_summary::{Entry, Runs};

use super::scale::Scale;

type Value<'a> = Box<dyn Fn(&Entry) -> Option<f64> + 'a>;

pub(super) struct Measure<'a> {
    /// Its mean, as the subject of a claim.
    pub(super) subject: String,
    /// Its value for a row of `runs`.
    pub(super) sql: String,
    pub(super) value: Value<'a>,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A score with these bounds.
    Score([f64; 2], Direction),
    /// 1 for a run that went wrong in some way, and 0 for the rest.
    Mishap,
    /// An amount with no upper bound.
    Amount,
}

impl Kind {
    pub(super) fn bounds(self) -> Option<[f64; 2]> {
        match self {
            Self::Score(bounds, _) => Some(bounds),
            Self::Mishap => Some([0.0, 1.0]),
            Self::Amount => None,
        }
    }

    pub(super) fn direction(self) -> Direction {
        match self {
            Self::Score(_, direction) => direction,
            Self::Mishap | Self::Amount => Direction::Lower,
        }
    }
}

/// A column of `runs`, its mean as a subject, and its value.
type Amount = (&'static str, &'static str, fn(&Entry) -> Option<f64>);

pub(super) const USAGE: [Amount; 5] = [
    ("calls", "number of tool calls", |run| {
        Some(run.calls.into())
    }),
    ("input_tokens", "number of input tokens", |run| {
        Some(run.head.usage.input_tokens? as f64)
    }),
    ("output_tokens", "number of output tokens", |run| {
        Some(run.head.usage.output_tokens? as f64)
    }),
    ("cost", "cost", |run| run.head.usage.cost),
    ("seconds", "time in seconds", |run| run.head.usage.seconds),
];

/// The condition of [`is_unscored`], for a row of `runs`.
pub(super) const UNSCORED: &str = "score IS NULL AND ending <> 'crashed' AND NOT invalid";

impl<'a> Measure<'a> {
    /// A score. The headline is the harness's own for each task, if it does not take the mean.
    pub(super) fn score(runs: &Runs, scale: Scale<'a>) -> Self {
        let score = scale.score;
        let is_reduced = score.is_headline && runs.entries().iter().any(is_reduced);
        Self {
            subject: match score.is_headline {
                true => "The mean score".to_owned(),
                false => format!("The mean of {}", score.name),
            },
            sql: match is_reduced {
                true => "task_score".to_owned(),
                false => scale.sql(),
            },
            value: Box::new(move |run| match is_reduced {
                true => run.head.task_score(),
                false => score.of(&run.head),
            }),
            kind: Kind::Score(scale.bounds, score.direction),
        }
    }

    pub(super) fn crashes() -> Self {
        let has_crashed = |run: &Entry| run.head.ending == Ending::Crashed;
        Self::run_error("that crashed", "ending = 'crashed'", has_crashed)
    }

    pub(super) fn limits() -> Self {
        let is_limited = |run: &Entry| run.head.ending == Ending::Limit;
        Self::run_error("that hit a limit", "ending = 'limit'", is_limited)
    }

    pub(super) fn missing() -> Self {
        Self::run_error("with neither a score nor a crash", UNSCORED, is_unscored)
    }

    pub(super) fn amount((column, subject, value): Amount) -> Self {
        Self {
            subject: format!("The mean {subject}"),
            sql: column.to_owned(),
            value: Box::new(value),
            kind: Kind::Amount,
        }
    }

    fn run_error(which: &str, condition: &str, holds: fn(&Entry) -> bool) -> Self {
        Self {
            subject: format!("The share of runs {which}"),
            sql: format!("({condition})::INTEGER"),
            value: Box::new(move |run| Some(f64::from(holds(run)))),
            kind: Kind::Mishap,
        }
    }
}

pub(super) fn is_reduced(run: &Entry) -> bool {
    run.head.reduced.is_some()
}

/// A crash is counted as a crash alone, so that no run is tested twice.
pub(super) fn is_unscored(run: &Entry) -> bool {
    run.head.score.is_none() && run.head.ending != Ending::Crashed && !run.head.is_invalid
}

/// The names under which runs logged their headline scores, unless the user chose it.
pub(super) fn measures<'a>(runs: impl Iterator<Item = &'a Entry>) -> BTreeSet<&'a String> {
    let heads = runs.map(|run| &run.head);
    let logged = heads.filter(|head| head.score.is_some() && !head.is_imputed);
    let names = logged.filter(|head| head.chosen_by != ChosenBy::User);
    let names = names.map(|head| &head.measure);
    names.filter(|name| !name.is_empty()).collect()
}

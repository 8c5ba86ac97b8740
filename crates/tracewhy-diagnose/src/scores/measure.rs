//! What is measured of a run, in Rust and again in SQL.

use std::collections::BTreeSet;

use tracewhy_model::Notation;
use tracewhy_model::run::{Ending, RunHead};
use tracewhy_summary::{Entry, Runs};

pub(super) struct Measure {
    /// Its mean, as the subject of a claim.
    pub(super) subject: &'static str,
    /// Its value for a row of `runs`.
    pub(super) sql: &'static str,
    pub(super) value: fn(&Entry) -> Option<f64>,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// On the scale of the scores.
    Score,
    /// 1 for a run that went wrong in some way, and 0 for the rest.
    Mishap,
    /// An amount with no upper bound.
    Amount,
}

pub(super) const SCORE: Measure = Measure {
    subject: "The mean score",
    sql: "score",
    value: |entry| entry.head.counted_score(),
    kind: Kind::Score,
};

pub(super) const CRASHES: Measure = Measure {
    subject: "The share of runs that crashed",
    sql: "(ending = 'crashed')::INTEGER",
    value: |entry| Some(f64::from(entry.head.ending == Ending::Crashed)),
    kind: Kind::Mishap,
};

pub(super) const LIMITS: Measure = Measure {
    subject: "The share of runs that hit a limit",
    sql: "(ending = 'limit')::INTEGER",
    value: |entry| Some(f64::from(entry.head.ending == Ending::Limit)),
    kind: Kind::Mishap,
};

pub(super) const MISSING: Measure = Measure {
    subject: "The share of runs with neither a score nor a crash",
    sql: "(score IS NULL AND ending <> 'crashed')::INTEGER",
    value: |entry| Some(f64::from(is_unscored(entry))),
    kind: Kind::Mishap,
};

pub(super) const USAGE: [Measure; 5] = [
    amount("The mean number of tool calls", "calls", |entry| {
        Some(entry.calls.into())
    }),
    amount("The mean number of input tokens", "input_tokens", |entry| {
        Some(entry.head.usage.input_tokens? as f64)
    }),
    amount(
        "The mean number of output tokens",
        "output_tokens",
        |entry| Some(entry.head.usage.output_tokens? as f64),
    ),
    amount("The mean cost", "cost", |entry| entry.head.usage.cost),
    amount("The mean time in seconds", "seconds", |entry| {
        entry.head.usage.seconds
    }),
];

const fn amount(
    subject: &'static str,
    sql: &'static str,
    value: fn(&Entry) -> Option<f64>,
) -> Measure {
    Measure {
        subject,
        sql,
        value,
        kind: Kind::Amount,
    }
}

/// A crash is counted as a crash alone, so that no run is tested twice.
pub(super) fn is_unscored(entry: &Entry) -> bool {
    entry.head.counted_score().is_none() && entry.head.ending != Ending::Crashed
}

/// The names under which runs logged their scores.
pub(super) fn measures<'a>(entries: impl Iterator<Item = &'a Entry>) -> BTreeSet<&'a String> {
    let scored = entries.filter(|entry| entry.head.score.is_some());
    let names = scored.map(|entry| &entry.head.measure);
    names.filter(|name| !name.is_empty()).collect()
}

/// The scores that a run can get.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scale {
    /// 0 and 1 if all scores lie between them, and else the least and greatest seen.
    pub(crate) bounds: [f64; 2],
    pub(crate) notation: Notation,
}

impl Scale {
    pub(crate) fn of(runs: &Runs) -> Self {
        let scores = || runs.entries().iter().filter_map(SCORE.value);
        let [low, high] = extent(scores());
        Self {
            bounds: match (low >= 0.0 && high <= 1.0, low < high) {
                (true, _) => [0.0, 1.0],
                (false, true) => [low, high],
                (false, false) => [low.min(0.0), high.max(0.0)],
            },
            notation: match scores().all(|score| score == 0.0 || score == 1.0) {
                true => Notation::Percent,
                false => Notation::Plain,
            },
        }
    }

    /// A run passes if it scores in the upper half of the scale, without a crash or a limit.
    pub(crate) fn has_passed(self, head: &RunHead) -> Option<bool> {
        match head.ending {
            Ending::Crashed | Ending::Limit => Some(false),
            _ => head.score.map(|score| score > self.middle()),
        }
    }

    /// The opposite of [`Self::has_passed`], for a row of `runs`.
    pub(crate) fn failure_in_sql(self) -> String {
        format!(
            "ending IN ('crashed', 'limit') OR score <= {:e}",
            self.middle()
        )
    }

    pub(crate) fn middle(self) -> f64 {
        self.bounds[0].midpoint(self.bounds[1])
    }

    pub(crate) fn is_pass_fail(self) -> bool {
        self.notation == Notation::Percent
    }
}

/// The least and the greatest value.
pub(super) fn extent(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| {
        [low.min(value), high.max(value)]
    })
}

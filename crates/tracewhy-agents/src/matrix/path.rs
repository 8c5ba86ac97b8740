//! One valid way to do a task, and how a run's calls fit it.

use std::collections::BTreeSet;

use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;
use serde_json::Value;
use tracewhy_model::run::ExpectedCall;

use super::attempt::{Attempt, Call, Named, named};

/// Assignment is quadratic in the length of a path, so a longer one is not used.
const LONGEST: usize = 200;
/// The worth of a call that fits in full, and of each argument that fits. Each outweighs all the
/// lesser merits of a whole path.
const FULL_FIT: i64 = 1 << 40;
const ARGUMENT: i64 = 1 << 12;

/// Its calls are sorted, so that the order in which they were listed cannot break a tie.
pub(super) struct Path {
    pub(super) calls: Vec<Wanted>,
}

pub(super) struct Wanted {
    pub(super) tool: String,
    pub(super) arguments: Named,
    /// Its place as it was listed.
    pub(super) place: usize,
}

/// For each call of a path, the call that stands for it.
pub(super) type Fit = Vec<Option<Match>>;

pub(super) struct Match {
    /// An index into the attempt's calls.
    pub(super) call: usize,
    /// Whether each wanted argument fits.
    pub(super) fits: Vec<bool>,
}

impl Path {
    pub(super) fn expected(calls: &[ExpectedCall]) -> Option<Self> {
        Self::new(
            calls
                .iter()
                .map(|call| (&*call.tool, &*call.arguments))
                .collect(),
        )
    }

    /// The calls that worked in a run that passed. Prose is worded anew each time, so it is left out.
    pub(super) fn taken(attempt: &Attempt) -> Option<Self> {
        let mut seen = BTreeSet::new();
        let worked = attempt.calls.iter().filter(|call| !call.has_failed());
        let requests = worked.map(Call::request).filter(|&it| seen.insert(it));
        let mut path = Self::new(
            requests
                .map(|(tool, text)| (tool, text.unwrap_or("{}")))
                .collect(),
        )?;
        for wanted in &mut path.calls {
            wanted.arguments.retain(|_, value| !has_prose(value));
        }
        Some(path)
    }

    fn new(calls: Vec<(&str, &str)>) -> Option<Self> {
        let mut calls: Vec<_> = calls.into_iter().zip(0..).collect();
        calls.sort_unstable();
        let wanted = |((tool, arguments), place): ((&str, &str), usize)| Wanted {
            tool: tool.to_owned(),
            arguments: named(arguments),
            place,
        };
        (calls.len() <= LONGEST).then(|| Self {
            calls: calls.into_iter().map(wanted).collect(),
        })
    }

    /// Assigns calls to those of the path, tool by tool, so that the most fit (Kuhn, 1955).
    pub(super) fn fit(&self, attempt: &Attempt) -> Fit {
        let of_tool = |wanted: &[Wanted]| {
            let calls = attempt.calls.iter().enumerate();
            let made: Vec<_> = calls
                .filter(|(_, call)| call.tool() == wanted[0].tool)
                .collect();
            let worth = |(row, column): (usize, usize)| {
                made.get(column)
                    .map_or(0, |(_, call)| wanted[row].worth(call))
            };
            let worths = Matrix::from_fn(wanted.len(), made.len().max(wanted.len()), worth);
            let matched = |(wanted, column): (&Wanted, usize)| {
                let &(call, made) = made.get(column)?;
                Some(Match {
                    call,
                    fits: wanted.fits(made).collect(),
                })
            };
            wanted
                .iter()
                .zip(kuhn_munkres(&worths).1)
                .map(matched)
                .collect::<Vec<_>>()
        };
        self.calls
            .chunk_by(|a, b| a.tool == b.tool)
            .flat_map(of_tool)
            .collect()
    }
}

impl Wanted {
    /// Arguments that the log leaves out are not held against a call.
    fn fits(&self, call: &Call) -> impl Iterator<Item = bool> {
        self.arguments.iter().map(|(name, wanted)| {
            let given = call.arguments.as_ref();
            given.is_none_or(|given| covers(given.get(name).unwrap_or(&Value::Null), wanted))
        })
    }

    fn worth(&self, call: &Call) -> i64 {
        let fitting = self.fits(call).filter(|&fits| fits).count();
        let is_full = fitting == self.arguments.len();
        FULL_FIT * i64::from(is_full)
            + ARGUMENT * fitting as i64
            + 1
            + i64::from(!call.has_failed())
    }
}

/// Whether a value is the one wanted. An object may have further keys.
fn covers(given: &Value, wanted: &Value) -> bool {
    match (given, wanted) {
        (Value::Object(given), Value::Object(wanted)) => wanted
            .iter()
            .all(|(key, wanted)| covers(given.get(key).unwrap_or(&Value::Null), wanted)),
        (Value::Array(given), Value::Array(wanted)) => {
            given.len() == wanted.len() && given.iter().zip(wanted).all(|(a, b)| covers(a, b))
        }
        _ => given == wanted,
    }
}

fn has_prose(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(char::is_whitespace),
        Value::Array(items) => items.iter().any(has_prose),
        Value::Object(fields) => fields.values().any(has_prose),
        _ => false,
    }
}

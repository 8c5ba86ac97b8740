//! One valid way to do a task, and how a run's calls fit it.

use std::collections::BTreeSet;

use serde_json::Value;
use tracewhy_model::run::ExpectedCall;

use crate::index::{Call, IndexedRun, Wanted, assign};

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

/// For each call of a path, the call that stands for it.
pub(super) type Fit = Vec<Option<Match>>;

pub(super) struct Match {
    /// An index into the run's calls.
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
    pub(super) fn taken(indexed: &IndexedRun) -> Option<Self> {
        let mut seen = BTreeSet::new();
        let worked = indexed.tool_calls().filter(|call| !call.failed);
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
        let wanted = |((tool, arguments), place)| Wanted::new(tool, arguments, place);
        (calls.len() <= LONGEST).then(|| Self {
            calls: calls.into_iter().map(wanted).collect(),
        })
    }

    /// Assigns calls to those of the path, tool by tool, so that the most fit.
    pub(super) fn fit(&self, indexed: &IndexedRun) -> Fit {
        let mut fit = Fit::new();
        for wanted in self.calls.chunk_by(|a, b| a.tool == b.tool) {
            let calls = indexed.calls.iter().enumerate();
            let made = Vec::from_iter(
                calls.filter(|(_, call)| call.is_tool && call.name() == wanted[0].tool),
            );
            let columns = assign(wanted.len(), made.len(), |row, column| {
                worth(&wanted[row], made[column].1)
            });
            fit.extend(wanted.iter().zip(columns).map(|(wanted, column)| {
                let (call, made) = made[column?];
                let fits = wanted.fits(made).collect();
                Some(Match { call, fits })
            }));
        }
        fit
    }
}

fn worth(wanted: &Wanted, call: &Call) -> i64 {
    let fitting = wanted.fits(call).filter(|&fits| fits).count();
    let is_full = fitting == wanted.arguments.len();
    FULL_FIT * i64::from(is_full) + ARGUMENT * fitting as i64 + 1 + i64::from(!call.failed)
}

fn has_prose(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(char::is_whitespace),
        Value::Array(items) => items.iter().any(has_prose),
        Value::Object(fields) => fields.values().any(has_prose),
        _ => false,
    }
}

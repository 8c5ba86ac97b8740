//! Which call of one run corresponds to which call of another.

use std::collections::VecDeque;

use foldhash::HashMap;
use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;

use super::{Argument, Call, IndexedRun};

/// Unequal calls to one tool are matched this many at a time, which keeps long runs linear.
const WINDOW: usize = 16;
/// The worth of a shared argument, which outweighs the order of a whole window.
const SHARED_ARGUMENT: i64 = 1 << 13;

/// A run beside a reference run, with their calls matched whatever their order.
pub struct Pair<'a> {
    pub run: &'a IndexedRun<'a>,
    pub reference: &'a IndexedRun<'a>,
    /// For each call of the run, its counterpart in the reference.
    pub theirs: Vec<Option<usize>>,
    /// For each call of the reference, its counterpart in the run.
    pub ours: Vec<Option<usize>>,
}

impl<'a> Pair<'a> {
    /// Matches equal calls first, and then the most alike calls to the same tool.
    pub fn new(run: &'a IndexedRun<'a>, reference: &'a IndexedRun<'a>) -> Self {
        let mut pair = Self {
            run,
            reference,
            theirs: vec![None; run.calls.len()],
            ours: vec![None; reference.calls.len()],
        };
        pair.match_equal();
        pair.match_alike();
        pair
    }

    fn match_equal(&mut self) {
        let key = |call: &Call<'_>| (call.tool.hash, call.arguments_hash);
        let mut waiting = HashMap::<_, VecDeque<usize>>::default();
        for (index, call) in self.reference.calls.iter().enumerate() {
            waiting.entry(key(call)).or_default().push_back(index);
        }
        for (index, call) in self.run.calls.iter().enumerate() {
            if let Some(other) = waiting.get_mut(&key(call)).and_then(VecDeque::pop_front) {
                (self.theirs[index], self.ours[other]) = (Some(other), Some(index));
            }
        }
    }

    /// Of calls that are equally alike, the earliest are matched, in their order.
    fn match_alike(&mut self) {
        let sides = [&self.run.calls, &self.reference.calls];
        let mut unmatched = HashMap::<u64, [Vec<usize>; 2]>::default();
        for (side, matches) in [&self.theirs, &self.ours].into_iter().enumerate() {
            for index in (0..matches.len()).filter(|&index| matches[index].is_none()) {
                unmatched.entry(sides[side][index].tool.hash).or_default()[side].push(index);
            }
        }
        for [ours, theirs] in unmatched.values() {
            for (ours, theirs) in ours.chunks(WINDOW).zip(theirs.chunks(WINDOW)) {
                let worth = |row: usize, column: usize| {
                    let shared = likeness(&sides[0][ours[row]], &sides[1][theirs[column]]);
                    let disorder = row.abs_diff(column).pow(2) + row + column;
                    SHARED_ARGUMENT * (1 + shared as i64) - disorder as i64
                };
                for (&index, column) in ours.iter().zip(assign(ours.len(), theirs.len(), worth)) {
                    if let Some(other) = column.map(|column| theirs[column]) {
                        (self.theirs[index], self.ours[other]) = (Some(other), Some(index));
                    }
                }
            }
        }
    }

    /// The run's calls that have a counterpart, each with it.
    pub fn matched(&self) -> impl Iterator<Item = (&'a Call<'a>, &'a Call<'a>)> {
        let calls = self.run.calls.iter().zip(&self.theirs);
        calls.filter_map(|(call, other)| Some((call, &self.reference.calls[(*other)?])))
    }

    /// The reference's calls that the run lacks, each with the index of the call in its place.
    pub fn missing(&self) -> impl Iterator<Item = (&'a Call<'a>, usize)> {
        let mut place = 0;
        let calls = self.reference.calls.iter().zip(&self.ours);
        calls.filter_map(move |(call, ours)| {
            place = ours.map_or(place, |index| place.max(index + 1));
            ours.is_none().then_some((call, place))
        })
    }

    /// The reference's counterpart of the run's call at a step.
    pub fn counterpart(&self, step: usize) -> Option<&'a Call<'a>> {
        let index = self.run.calls.binary_search_by_key(&step, |call| call.step);
        Some(&self.reference.calls[self.theirs[index.ok()?]?])
    }
}

/// How many arguments two calls have the same.
fn likeness(one: &Call<'_>, other: &Call<'_>) -> usize {
    let is_shared =
        |ours: &&Argument| (other.arguments().iter()).any(|theirs| theirs.setting == ours.setting);
    one.arguments().iter().filter(is_shared).count()
}

/// For each row its column, such that the sum of their worths is greatest (Kuhn, 1955). Every worth
/// must be positive.
pub fn assign(
    rows: usize,
    columns: usize,
    worth: impl Fn(usize, usize) -> i64,
) -> Vec<Option<usize>> {
    if rows == 1 {
        return vec![(0..columns).rev().max_by_key(|&column| worth(0, column))];
    }
    let padded = |(row, column)| {
        if column < columns {
            worth(row, column)
        } else {
            0
        }
    };
    let (_, chosen) = kuhn_munkres(&Matrix::from_fn(rows, columns.max(rows), padded));
    let real = |column| (column < columns).then_some(column);
    chosen.into_iter().map(real).collect()
}

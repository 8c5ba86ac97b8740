//! Which call of one run corresponds to which call of another.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::indexed_run::{Call, IndexedRun};

/// Of more unmatched calls to one tool than this, only the earliest are compared for likeness.
const LOOK_AHEAD: usize = 16;

/// A run beside a reference run, with their calls matched whatever their order.
pub(super) struct Pair<'a> {
    pub run: &'a IndexedRun<'a>,
    pub reference: &'a IndexedRun<'a>,
    /// For each call of the run, its counterpart in the reference.
    pub theirs: Vec<Option<usize>>,
    /// For each call of the reference, its counterpart in the run.
    pub ours: Vec<Option<usize>>,
}

impl<'a> Pair<'a> {
    /// Matches equal calls first, and then the most alike calls to the same tool.
    pub(super) fn new(run: &'a IndexedRun<'a>, reference: &'a IndexedRun<'a>) -> Self {
        let mut pair = Self {
            run,
            reference,
            theirs: vec![None; run.calls.len()],
            ours: vec![None; reference.calls.len()],
        };
        pair.match_by(|call| (call.tool.hash, call.given), |_, _| 0);
        pair.match_by(|call| (call.tool.hash, None), likeness);
        pair
    }

    fn match_by(
        &mut self,
        key: impl Fn(&Call<'_>) -> (u64, Option<u64>),
        likeness: impl Fn(&Call<'_>, &Call<'_>) -> usize,
    ) {
        let mut waiting = HashMap::<_, VecDeque<usize>>::default();
        for (index, call) in self.reference.calls.iter().enumerate() {
            if self.ours[index].is_none() {
                waiting.entry(key(call)).or_default().push_back(index);
            }
        }
        for (index, call) in self.run.calls.iter().enumerate() {
            let queue = waiting
                .get_mut(&key(call))
                .filter(|_| self.theirs[index].is_none());
            let Some(queue) = queue else { continue };
            let near = (0..queue.len().min(LOOK_AHEAD)).rev();
            let best = near.max_by_key(|&at| likeness(call, &self.reference.calls[queue[at]]));
            if let Some(other) = best.and_then(|at| queue.remove(at)) {
                (self.theirs[index], self.ours[other]) = (Some(other), Some(index));
            }
        }
    }

    /// The run's calls that have a counterpart, each with it.
    pub(super) fn matched(&self) -> impl Iterator<Item = (&'a Call<'a>, &'a Call<'a>)> {
        let calls = self.run.calls.iter().zip(&self.theirs);
        calls.filter_map(|(call, other)| Some((call, &self.reference.calls[(*other)?])))
    }

    /// The reference's calls that the run lacks, each with the index of the call in its place.
    pub(super) fn missing(&self) -> impl Iterator<Item = (&'a Call<'a>, usize)> {
        let mut place = 0;
        let calls = self.reference.calls.iter().zip(&self.ours);
        calls.filter_map(move |(call, ours)| {
            place = ours.map_or(place, |index| place.max(index + 1));
            ours.is_none().then_some((call, place))
        })
    }

    /// The reference's counterpart of the run's call at a step.
    pub(super) fn counterpart(&self, step: usize) -> Option<&'a Call<'a>> {
        let index = self.run.calls.binary_search_by_key(&step, |call| call.step);
        Some(&self.reference.calls[self.theirs[index.ok()?]?])
    }
}

fn likeness(one: &Call<'_>, other: &Call<'_>) -> usize {
    let settings = one.arguments.iter().map(|argument| argument.setting.hash);
    let is_shared = |setting: &u64| other.arguments.iter().any(|it| it.setting.hash == *setting);
    settings.filter(is_shared).count()
}

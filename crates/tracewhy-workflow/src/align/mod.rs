//! Which step of the candidate stands for which golden step.
//!
//! Steps with a text of their own that both sides have are fixed first. The rest are paired by
//! likeness along a valid order of each side, and a pair out of order must earn its place.

mod groups;
mod likeness;
mod moves;
mod sequence;
mod twins;

use foldhash::{HashMap, HashMapExt};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use self::likeness::Likeness;
use crate::language::Vectors;
use crate::model::{Step, Workflow};
use crate::shape::Shape;
use crate::words::key;

pub(crate) use self::sequence::ranks;

/// The index of the golden side in every array of two.
pub(crate) const GOLDEN: usize = 0;
/// The candidate's.
pub(crate) const CANDIDATE: usize = 1;

/// For each step of each side, its partner on the other.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Partners(pub [Vec<Option<usize>>; 2]);

/// Two workflows on their way to being aligned.
#[derive(Debug)]
pub(crate) struct Pair<'a> {
    pub workflows: [&'a Workflow; 2],
    pub shapes: [Shape; 2],
    /// A hash of each step's text and settings.
    prints: [Vec<u64>; 2],
    pub partners: Partners,
    /// Whether both sides had steps without an equal, as any merge or split leaves them.
    was_open: bool,
    /// For a step without a partner, the step of the other side that took it in.
    pub hosts: [Vec<Option<usize>>; 2],
}

impl<'a> Pair<'a> {
    /// Pairs what can be paired without vectors.
    pub(crate) fn new(workflows: [&'a Workflow; 2]) -> Self {
        let none = || workflows.map(|it| vec![None; it.steps.len()]);
        let text = |step| xxh3_64(key(step).as_bytes());
        let texts = workflows.map(|it| it.steps.iter().map(text).collect::<Vec<_>>());
        let prints = [GOLDEN, CANDIDATE].map(|side| {
            let steps = workflows[side].steps.iter().zip(&texts[side]);
            steps
                .map(|(step, &text)| print(step, text))
                .collect::<Vec<_>>()
        });
        let shapes = workflows.map(Shape::new);
        let mut partners = Partners(none());
        partners.join_unique(&prints);
        if partners.free(GOLDEN).next().is_some() {
            match twins::isomorphism(workflows, &shapes, &prints) {
                Some(found) => found
                    .into_iter()
                    .enumerate()
                    .for_each(|(g, c)| partners.join(g, c)),
                None if texts != prints => partners.join_unique(&texts),
                None => {}
            }
        }
        Self {
            workflows,
            shapes,
            prints,
            partners,
            was_open: false,
            hosts: none(),
        }
    }

    /// The texts whose vectors [`Self::align`] would use.
    pub(crate) fn wanted(&self) -> impl Iterator<Item = &'a str> {
        let sides = [GOLDEN, CANDIDATE].into_iter().filter(|_| self.is_open());
        sides.flat_map(move |side| {
            let steps = &self.workflows[side].steps;
            self.partners.free(side).map(|step| &*steps[step].text)
        })
    }

    /// Pairs the rest.
    pub(crate) fn align(&mut self, vectors: &Vectors<'_>) {
        self.was_open = self.is_open();
        if self.was_open {
            let likeness = Likeness::new(self, vectors);
            self.partners = moves::best(self, &likeness);
        }
    }

    /// Finds the merges and splits of an aligned pair.
    pub(crate) fn group(&mut self) {
        if self.was_open {
            self.hosts = [GOLDEN, CANDIDATE].map(|side| groups::hosts(self, side));
        }
    }

    /// Whether every step has a partner, and the two have the same edges.
    pub(crate) fn has_one_shape(&self) -> bool {
        let [golden, candidate] = &self.shapes;
        let partner = |step: usize| self.partners.0[GOLDEN][step].unwrap_or(step);
        self.partners.free(GOLDEN).next().is_none() && golden.equals(candidate, partner)
    }

    fn is_open(&self) -> bool {
        [GOLDEN, CANDIDATE]
            .iter()
            .all(|&side| self.partners.free(side).next().is_some())
    }
}

fn print(step: &Step, text: u64) -> u64 {
    let parts = step
        .settings
        .iter()
        .flat_map(|(name, it)| [name, &it.value]);
    parts.fold(text, |hash, part| xxh3_64_with_seed(part.as_bytes(), hash))
}

impl Partners {
    pub(crate) fn join(&mut self, golden: usize, candidate: usize) {
        self.0[GOLDEN][golden] = Some(candidate);
        self.0[CANDIDATE][candidate] = Some(golden);
    }

    /// Joins two steps if neither has a partner.
    fn offer(&mut self, golden: usize, candidate: usize) {
        if self.0[GOLDEN][golden].is_none() && self.0[CANDIDATE][candidate].is_none() {
            self.join(golden, candidate);
        }
    }

    pub(crate) fn free(&self, side: usize) -> impl Iterator<Item = usize> {
        (0..self.0[side].len()).filter(move |&step| self.0[side][step].is_none())
    }

    /// Golden and candidate steps, by the golden one.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        let all = self.0[GOLDEN].iter().enumerate();
        all.filter_map(|(golden, candidate)| Some((golden, (*candidate)?)))
    }

    /// Joins the free steps whose hash occurs once on each side.
    fn join_unique(&mut self, hashes: &[Vec<u64>; 2]) {
        let mut seen = HashMap::<u64, [(usize, usize); 2]>::with_capacity(hashes[GOLDEN].len());
        for side in [GOLDEN, CANDIDATE] {
            for step in self.free(side) {
                let slot = &mut seen.entry(hashes[side][step]).or_default()[side];
                *slot = (slot.0 + 1, step);
            }
        }
        for found in seen.into_values() {
            if let [(1, golden), (1, candidate)] = found {
                self.join(golden, candidate);
            }
        }
    }
}

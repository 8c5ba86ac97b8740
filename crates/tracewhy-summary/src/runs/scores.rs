//! Which named scores the runs have, which is the headline, and which way each is better.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use tracewhy_model::run::{ChosenBy, Ending, RunHead};
use tracewhy_model::{Direction, Side, is_same_name};

use super::Entry;

/// One score that runs have.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Score {
    /// Its name in the logs.
    pub name: String,
    /// Which way it is better.
    pub direction: Direction,
    /// Whether neither its name, the harness nor the user says so.
    pub is_direction_assumed: bool,
    /// Whether it is the headline score, whose name may differ between runs.
    pub is_headline: bool,
}

impl Score {
    /// Its value in a run.
    pub fn of(&self, head: &RunHead) -> Option<f64> {
        match self.is_headline {
            true => head.score,
            false => {
                (head.named_scores()).find_map(|(name, score)| (name == self.name).then_some(score))
            }
        }
    }
}

/// The directions that the user gave, by name.
#[derive(Debug, Clone, Default)]
pub struct Directions(pub Vec<(String, Direction)>);

impl Directions {
    fn known(&self, name: &str) -> Option<Direction> {
        let given = self.0.iter().find(|(given, _)| is_same_name(given, name));
        given.map_or_else(|| Direction::of_name(name), |(_, it)| Some(*it))
    }

    fn score(&self, name: &str, is_headline: bool) -> Score {
        let known = self.known(name);
        Score {
            name: name.to_owned(),
            direction: known.unwrap_or_default(),
            is_direction_assumed: known.is_none(),
            is_headline,
        }
    }
}

/// Completes the headline scores of `entries`, which are in order. Returns every score, the headline
/// first and then those that most runs have.
pub(super) fn settle(entries: &mut [Entry], directions: &Directions) -> Vec<Score> {
    choose_headline(entries, directions);
    drop_stale_reductions(entries);
    let heads = || entries.iter().map(|entry| &entry.head);
    let scored = || heads().filter(|head| head.score.is_some());
    let names = by_count(scored().map(RunHead::score_name));
    let has = |side, name| {
        let mut own = entries.iter().filter(|entry| entry.side == side);
        own.any(|entry| entry.head.score_name() == name)
    };
    // In a set of evals, each has its own scorer, and a fall in one must not drown in the rest.
    let mut parts = names.clone();
    parts.retain(|&(name, _)| has(Side::Baseline, name) && has(Side::Candidate, name));
    let name = match (&names[..], parts.len()) {
        ([(name, _), ..], 0 | 1) => name,
        _ => "score",
    };
    let mut headline = directions.score(name, true);
    headline.is_direction_assumed &= scored().any(|head| head.chosen_by == ChosenBy::Nobody);
    let others = heads().flat_map(|head| head.scores.keys().map(String::as_str));
    let others = by_count(others.chain(parts.iter().map(|&(name, _)| name)));
    let others = others.into_iter().filter(|&(other, _)| other != name);
    let mut scores = Vec::from_iter(others.map(|(name, _)| directions.score(name, false)));
    if headline.direction == Direction::Higher && scored().all(|head| head.score >= Some(0.0)) {
        impute_limits(entries);
    }
    scores.insert(0, headline);
    scores
}

/// Each name with its count, the commonest first.
fn by_count<'a>(names: impl Iterator<Item = &'a str>) -> Vec<(&'a str, usize)> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_insert(0) += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts
}

/// A side whose logs name no headline takes the other side's, or else the score that most runs have.
/// Among equals, one that is better when higher is the likelier to mean success.
fn choose_headline(entries: &mut [Entry], directions: &Directions) {
    for side in [Side::Baseline, Side::Candidate] {
        let heads = || entries.iter().map(|entry| (entry.side, &entry.head));
        let own = || heads().filter(|it| it.0 == side).map(|it| it.1);
        if own().any(|head| head.score.is_some() || !head.measure.is_empty()) {
            continue;
        }
        let scored = heads().filter(|(_, head)| head.score.is_some());
        let taken = BTreeSet::from_iter(scored.map(|(_, head)| head.score_name()));
        let mut names = by_count(heads().flat_map(|(_, head)| head.scores.keys().map(|it| &**it)));
        names.retain(|(name, _)| own().any(|head| head.scores.contains_key(*name)));
        let best = names.into_iter().min_by_key(|&(name, count)| {
            let known = directions.known(name);
            let is_higher = known.unwrap_or_default() == Direction::Higher;
            (
                !taken.contains(name),
                Reverse(count),
                !is_higher,
                known.is_none(),
            )
        });
        let Some(name) = best.map(|(name, _)| name.to_owned()) else {
            continue;
        };
        for entry in entries.iter_mut().filter(|entry| entry.side == side) {
            let head = &mut entry.head;
            (head.score, head.chosen_by) = (head.scores.remove(&name), ChosenBy::Nobody);
            head.measure.clone_from(&name);
        }
    }
}

/// A task's reduced score rests on all its repeats, so one invalid repeat voids it.
fn drop_stale_reductions(entries: &mut [Entry]) {
    for repeats in entries.chunk_by_mut(|a, b| (&a.head.task, a.side) == (&b.head.task, b.side)) {
        if repeats.iter().any(|entry| entry.head.is_invalid) {
            let reduced = repeats.iter_mut().flat_map(|entry| &mut entry.head.reduced);
            reduced.for_each(|reduced| reduced.score = None);
        }
    }
}

/// On a side that is scored, a run that hit a limit and got no score has failed.
fn impute_limits(entries: &mut [Entry]) {
    for side in [Side::Baseline, Side::Candidate] {
        if !(entries.iter()).any(|entry| entry.side == side && entry.head.score.is_some()) {
            continue;
        }
        for entry in entries.iter_mut().filter(|entry| entry.side == side) {
            let head = &mut entry.head;
            if head.ending == Ending::Limit && head.score.is_none() && !head.is_invalid {
                (head.score, head.is_imputed) = (Some(0.0), true);
            }
        }
    }
}

//! Which named scores the runs have, which is the headline, and which way each is better.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use tracewhy_model::run::{ChosenBy, Ending, RunHead};
use tracewhy_model::{Direction, Side, is_same_name, name_key};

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
    /// Whether it is the headline score of only some runs, or before it is reduced.
    pub is_view: bool,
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
    fn given(&self, name: &str) -> Option<Direction> {
        let given = self.0.iter().find(|(given, _)| is_same_name(given, name));
        given.map(|(_, direction)| *direction)
    }

    fn known(&self, name: &str) -> Option<Direction> {
        self.given(name).or_else(|| Direction::of_score(name))
    }

    /// Adds what the values say. A pass is good, but a `toxicity` that "passed" may mean either.
    fn with_passes(&self, entries: &[Entry]) -> Self {
        let names = BTreeSet::from_iter(entries.iter().flat_map(|it| &it.head.pass_fail_names));
        let told = names
            .into_iter()
            .map(|name| match Direction::of_name(name) {
                Some(Direction::Lower) => (name.clone(), Direction::Unknown),
                _ => (name.clone(), Direction::Higher),
            });
        Self(self.0.iter().cloned().chain(told).collect())
    }

    fn score(&self, name: &str, is_headline: bool) -> Score {
        let known = self.known(name);
        Score {
            name: name.to_owned(),
            direction: known.unwrap_or_default(),
            is_direction_assumed: known.is_none(),
            is_headline,
            is_view: false,
        }
    }
}

/// Completes the headline scores of `entries`, which are in order. Returns every score, the headline
/// first and then those that most runs have.
pub(super) fn settle(entries: &mut [Entry], directions: &Directions) -> Vec<Score> {
    let directions = &directions.with_passes(entries);
    unify_spellings(entries);
    choose_headline(entries, directions);
    follow_baseline(entries);
    drop_stale_reductions(entries);
    let scored = || {
        entries
            .iter()
            .map(|it| &it.head)
            .filter(|head| head.score.is_some())
    };
    let names = by_count(scored().map(RunHead::score_name));
    let mut headline = match names[..] {
        [(name, _)] => directions.score(name, true),
        _ => directions.score("score", true),
    };
    let is_open = |head: &RunHead| matches!(head.chosen_by, ChosenBy::Nobody | ChosenBy::Harness);
    headline.is_direction_assumed &=
        names.len() == 1 && headline.name != "score" && scored().any(is_open);
    if headline.direction == Direction::Higher && scored().all(|head| head.score >= Some(0.0)) {
        impute_limits(entries);
    }
    let views = add_views(entries);
    let others = by_count(
        entries
            .iter()
            .flat_map(|it| it.head.scores.keys().map(String::as_str)),
    );
    let others = others
        .into_iter()
        .filter(|&(name, _)| name != headline.name);
    let others = others.map(|(name, _)| Score {
        is_view: views.contains_key(name),
        name: name.to_owned(),
        ..directions.score(views.get(name).map_or(name, String::as_str), false)
    });
    [headline.clone()].into_iter().chain(others).collect()
}

/// Gives each name one spelling, as a header may change its case between two exports.
fn unify_spellings(entries: &mut [Entry]) {
    let names = entries
        .iter()
        .flat_map(|it| it.head.scores.keys().chain([&it.head.measure]));
    let mut by_key = BTreeMap::new();
    let mut respelt = BTreeMap::new();
    for name in BTreeSet::from_iter(names).into_iter().rev() {
        let first = *by_key.entry(name_key(name)).or_insert(name);
        respelt.extend((first != name).then(|| (name.clone(), first.clone())));
    }
    for Entry { head, .. } in entries.iter_mut().filter(|_| !respelt.is_empty()) {
        let spell = |name: String| respelt.get(&name).cloned().unwrap_or(name);
        let scores = std::mem::take(&mut head.scores).into_iter();
        head.scores = scores.map(|(name, score)| (spell(name), score)).collect();
        head.measure = spell(std::mem::take(&mut head.measure));
    }
}

/// Where the candidate puts another of a task's scores first, the baseline's headline is kept.
fn follow_baseline(entries: &mut [Entry]) {
    for runs in entries.chunk_by_mut(|a, b| a.head.task == b.head.task) {
        let name = runs[0].head.measure.clone();
        for Entry { head, .. } in runs.iter_mut().filter(|run| run.head.measure != name) {
            if let Some(score) = head.scores.remove(&name) {
                let former = std::mem::replace(&mut head.measure, name.clone());
                head.scores
                    .extend(head.score.replace(score).map(|it| (former, it)));
                head.reduced = None;
            }
        }
    }
}

/// Adds the views of the headline that a harness reports and that the one mean would hide: each eval
/// of a set, the latest of several logs, and the mean over repeats beside another reducer. Returns
/// each with its scorer's name.
fn add_views(entries: &mut [Entry]) -> BTreeMap<String, String> {
    let is_set = (entries.iter()).any(|entry| entry.head.eval != entries[0].head.eval);
    let is_pooled = entries.iter().any(|entry| entry.head.has_later_log);
    let mut views = BTreeMap::new();
    for Entry { head, .. } in entries {
        let scorer = head.score_name().to_owned();
        let of_eval = (is_set && !head.eval.is_empty())
            .then(|| (format!("{scorer} in {}", head.eval), head.task_score()));
        let of_repeats =
            (head.reduced.is_some()).then(|| (format!("{scorer} per run"), head.score));
        let of_latest = (is_pooled && !head.has_later_log)
            .then(|| (format!("{scorer} in the latest log"), head.task_score()));
        for (name, score) in [of_eval, of_latest, of_repeats].into_iter().flatten() {
            head.scores.extend(score.map(|score| (name.clone(), score)));
            views.insert(name, scorer.clone());
        }
    }
    views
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

//! Faults of an evaluation that would make the candidate look better than it is.

use std::collections::HashMap;

use tracewhy_model::run::Ending;
use tracewhy_model::{Side, counted};
use tracewhy_summary::{Runs, Task};

use super::design::repeats;
use super::measure::{extent, measures};

/// A side's full number of repeats is the most that one in this many of its tasks have.
const FULL_IN: usize = 10;
/// The candidate may lack this share of its repeats.
const MOST_LACKING: f64 = 0.05;
/// Scores that reach this many times a scale's top are not on that scale with a bonus.
const OTHER_SCALE: f64 = 5.0;
/// The tops of the usual small scales, and of the scales that each is mistaken for.
const SCALES: [(f64, f64); 3] = [(1.0, f64::INFINITY), (5.0, 100.0), (10.0, 100.0)];
/// A flaw names no more measures than this.
const MOST_NAMED: usize = 5;
const ONE_MEASURE: &str = "The same measure on both sides; --field score=NAME chooses one.";

/// Why the scores can show a harm, but not its absence.
pub(super) struct Flaw {
    pub(super) what: String,
    pub(super) needed: &'static str,
    /// Whether they cannot show a harm either.
    pub(super) is_total: bool,
}

pub(super) fn flaw(runs: &Runs, warnings: &mut Vec<String>) -> Option<Flaw> {
    let lacking: usize = lacking_repeats(runs).iter().sum();
    let all = lacking + runs.side(Side::Candidate).count();
    let lacks = format!(
        "the candidate lacks {} that its other tasks have",
        counted(lacking as u64, "repeat")
    );
    if lacking > 0 {
        warnings.push(lacks.clone());
    }
    if outscales(runs, Side::Baseline, Side::Candidate) {
        warnings.push("the baseline's scores seem to be on a larger scale".to_owned());
    }
    let moved = moved_tasks(runs);
    let paired = runs.tasks().iter().filter(|task| task.is_paired()).count();
    if 2 * moved > paired {
        warnings.push(format!(
            "the first message of {} is another task's in the baseline, so unlike tasks are \
             compared; if the ids are row numbers, choose lasting ones with --field task=KEY",
            counted(moved as u64, "task")
        ));
    }
    if let Some(mixed) = mixed_measures(runs, warnings) {
        return Some(mixed);
    }
    let (what, needed) = if outscales(runs, Side::Candidate, Side::Baseline) {
        (
            "the candidate's scores seem to be on a larger scale".to_owned(),
            ONE_MEASURE,
        )
    } else if gains_by_limits(runs) {
        (
            "more of the candidate's runs hit a limit without a score, and the 0 that they get \
             beats the negative scores"
                .to_owned(),
            "A score for each run that hit a limit, in the log or in a table beside it.",
        )
    } else if lacking as f64 > MOST_LACKING * all as f64 {
        (
            lacks,
            "As many repeats of each task: the runs that left no log may be those that failed.",
        )
    } else {
        return None;
    };
    Some(Flaw {
        what,
        needed,
        is_total: false,
    })
}

/// Two usual names, such as `passed` and `success`, may mean the same. Others do not.
fn mixed_measures(runs: &Runs, warnings: &mut Vec<String>) -> Option<Flaw> {
    let names = measures(runs.entries().iter());
    let names = Vec::from_iter(names.into_iter().take(MOST_NAMED).map(String::as_str));
    if names.len() < 2 {
        return None;
    }
    let what = format!(
        "the scores are of different measures ({})",
        names.join(", ")
    );
    let mut heads = runs.entries().iter().map(|entry| &entry.head);
    if !heads.any(|head| head.is_measure_unusual && head.score.is_some()) {
        warnings.push(format!("{what}, which are taken to mean the same"));
        return None;
    }
    Some(Flaw {
        what,
        needed: ONE_MEASURE,
        is_total: true,
    })
}

/// For each task, how many repeats the candidate is short of. None if the baseline is at least half
/// as uneven, as the repeats are then so by design.
pub(super) fn lacking_repeats(runs: &Runs) -> Vec<usize> {
    let [(_, before), (short, after)] = [Side::Baseline, Side::Candidate].map(|side| {
        let count = |task: &Task| task.is_paired().then(|| repeats(task, side).len());
        let mut counts: Vec<_> = runs.tasks().iter().filter_map(count).collect();
        counts.sort_unstable_by(|a, b| b.cmp(a));
        let full = counts.get(counts.len() / FULL_IN).copied().unwrap_or(1);
        let short = |task| count(task).map_or(0, |count| full.saturating_sub(count));
        let short: Vec<_> = runs.tasks().iter().map(short).collect();
        let share = short.iter().sum::<usize>() as f64 / full as f64;
        (short, share)
    });
    match runs.are_paired() && after > 2.0 * before {
        true => short,
        false => vec![0; short.len()],
    }
}

fn scores(runs: &Runs, side: Side) -> impl Iterator<Item = f64> {
    runs.side(side).filter_map(|entry| entry.head.score)
}

/// Whether `small` scores from 0 to 1, 5 or 10, and `large` mostly above that where it scores at all.
fn outscales(runs: &Runs, large: Side, small: Side) -> bool {
    let [low, high] = extent(scores(runs, small));
    let above = |bound| scores(runs, large).filter(|&score| score > bound).count();
    let scale = SCALES.into_iter().find(|&(top, _)| high <= top);
    let largest = extent(scores(runs, large))[1];
    (low >= 0.0 && high > 0.0)
        && scale.is_some_and(|(top, other)| {
            (OTHER_SCALE * top..=other).contains(&largest) && 2 * above(top) > above(0.0)
        })
}

fn gains_by_limits(runs: &Runs) -> bool {
    let [before, after] = [Side::Baseline, Side::Candidate].map(|side| {
        let heads = runs.side(side).map(|entry| &entry.head);
        let zeros = heads.filter(|head| head.ending == Ending::Limit && head.score.is_none());
        zeros.count() as f64 / runs.side(side).count() as f64
    });
    after > before && scores(runs, Side::Baseline).sum::<f64>() < 0.0
}

/// The paired tasks whose first message the baseline has under one other id, and no more.
fn moved_tasks(runs: &Runs) -> usize {
    let request = |run: usize| runs.entries()[run].request;
    let mut owners = HashMap::new();
    for (index, task) in runs.tasks().iter().enumerate() {
        for request in task.baseline.clone().filter_map(request) {
            let owner = owners.entry(request).or_insert(Some(index));
            *owner = owner.filter(|&owner| owner == index);
        }
    }
    let is_moved = |&(index, task): &(usize, &Task)| {
        let owner = || *owners.get(&request(task.candidate.start)?)?;
        task.is_paired() && owner().is_some_and(|owner| owner != index)
    };
    runs.tasks().iter().enumerate().filter(is_moved).count()
}

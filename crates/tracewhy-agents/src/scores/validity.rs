//! Faults of an evaluation that keep its scores from showing how the agent changed.

use std::collections::{BTreeSet, HashMap};

use tracewhy_model::run::{ChosenBy, Ending};
use tracewhy_model::{Direction, Side, TOLERATED_GAP, counted};
use tracewhy_summary::{Runs, Task};

use super::design::{Design, SIDES};
use super::grading::Regrading;
use super::measure::measures;
use super::metrics::TestedScore;
use super::outliers;
use super::scale::extent;

/// A side's full number of repeats is the most that one in this many of its tasks have.
const FULL_IN: usize = 10;
/// Scores that reach this many times a scale's top are not on that scale with a bonus.
const OTHER_SCALE: f64 = 5.0;
/// The tops of the usual small scales, and of the scales that each is mistaken for.
const SCALES: [(f64, f64); 3] = [(1.0, f64::INFINITY), (5.0, 100.0), (10.0, 100.0)];
/// A threat names no more measures than this.
const MOST_NAMED: usize = 5;
const ONE_MEASURE: &str = "The same measure on both sides; --field score=NAME chooses one.";

/// Why the scores can show a harm, but not its absence.
pub(super) struct ValidityThreat {
    pub(super) what: String,
    pub(super) needed: &'static str,
    /// Whether they cannot show a harm either.
    pub(super) is_total: bool,
}

impl ValidityThreat {
    fn partial(what: impl Into<String>, needed: &'static str) -> Self {
        Self {
            what: what.into(),
            needed,
            is_total: false,
        }
    }

    fn total(what: impl Into<String>, needed: &'static str) -> Self {
        Self {
            is_total: true,
            ..Self::partial(what, needed)
        }
    }
}

/// The gravest threat, if there is one.
pub(super) fn threat(
    design: &Design,
    scores: &[TestedScore],
    warnings: &mut Vec<String>,
) -> Option<ValidityThreat> {
    let runs = design.runs;
    if outscales(runs, Side::Baseline, Side::Candidate) {
        warnings.push("the baseline's scores seem to be on a larger scale".to_owned());
    }
    let moved = moved_tasks(runs);
    let paired = runs.tasks().iter().filter(|task| task.is_paired()).count();
    if 2 * moved > paired {
        warnings.push(format!(
            "the first message of {} is another task's in the baseline, so different tasks are \
             compared; if the ids are row numbers, choose lasting ones with --field task=KEY",
            counted(moved as u64, "task")
        ));
    }
    let threats = [
        mixed_measures(runs, warnings),
        mixed_reducers(runs),
        other_scale(runs),
        outlier(runs, scores),
        scores
            .first()
            .and_then(|headline| regraded(design, headline)),
        unfinished(runs, Side::Candidate),
        unfinished(runs, Side::Baseline),
        nothing_to_lose(scores),
        missing_repeats(runs, warnings),
    ];
    threats.into_iter().flatten().next()
}

fn other_scale(runs: &Runs) -> Option<ValidityThreat> {
    let what = "the candidate's scores seem to be on a larger scale";
    outscales(runs, Side::Candidate, Side::Baseline)
        .then(|| ValidityThreat::partial(what, ONE_MEASURE))
}

fn outlier(runs: &Runs, scores: &[TestedScore]) -> Option<ValidityThreat> {
    let needed = "A corrected score for that run, in the log or in a table beside it.";
    let mut gating = scores.iter().filter(|score| score.metric.gates);
    gating.find_map(|TestedScore { scale, .. }| {
        Some(ValidityThreat {
            is_total: scale.score.is_headline,
            ..ValidityThreat::partial(outliers::find(runs, scale.score)?, needed)
        })
    })
}

fn regraded(design: &Design, headline: &TestedScore) -> Option<ValidityThreat> {
    let found = Regrading::find(design, headline).filter(|it| it.rules_out_comparison(headline))?;
    let needed = "Both sides graded by one judge: grade the baseline's transcripts again.";
    Some(ValidityThreat::total(found.clause(headline), needed))
}

/// Runs that did not finish say little of the agent, even if both sides have as many.
fn unfinished(runs: &Runs, side: Side) -> Option<ValidityThreat> {
    let count = |ending| {
        runs.side(side)
            .filter(|run| run.head.ending == ending)
            .count()
    };
    let (all, crashed) = (runs.side(side).count(), count(Ending::Crashed));
    let what = match count(Ending::Finished) {
        0 if all > 0 => format!("no run of the {} finished", side.name()),
        _ if 2 * crashed > all => format!("{crashed} of the {}'s {all} runs crashed", side.name()),
        _ => return None,
    };
    let mut reasons = runs.side(side).map(|run| &run.head.reason);
    let reason = reasons.find(|reason| !reason.is_empty());
    Some(ValidityThreat::partial(
        what + &reason.map_or_else(String::new, |reason| format!(" (first: {reason})")),
        "Runs that finish: fix what stopped them, and run the eval again.",
    ))
}

/// A score of 0 in every run of both sides cannot fall, and more often means a broken set-up.
fn nothing_to_lose(scores: &[TestedScore]) -> Option<ValidityThreat> {
    let TestedScore { scale, tested, .. } = scores.first()?;
    let is_zero = [
        tested.effect.baseline,
        tested.effect.candidate,
        scale.bounds[0],
    ] == [0.0; 3];
    (is_zero && scale.direction() == Direction::Higher).then(|| {
        ValidityThreat::partial(
            "every run of both sides scored 0, so no fall could show",
            "A check of the scorer and the agent's set-up, or tasks that the baseline can pass.",
        )
    })
}

fn missing_repeats(runs: &Runs, warnings: &mut Vec<String>) -> Option<ValidityThreat> {
    let lacking: usize = lacking_repeats(runs).iter().sum();
    let all = lacking + runs.side(Side::Candidate).count();
    let what = format!(
        "the candidate lacks {} that its other tasks have",
        counted(lacking as u64, "repeat")
    );
    warnings.extend((lacking > 0).then(|| what.clone()));
    let needed =
        "As many repeats of each task: the runs that left no log may be those that failed.";
    (lacking as f64 > TOLERATED_GAP * all as f64).then(|| ValidityThreat::partial(what, needed))
}

fn mixed_reducers(runs: &Runs) -> Option<ValidityThreat> {
    let [before, after] = SIDES.map(|side| {
        let reductions = runs.side(side).flat_map(|run| &run.head.reduced);
        let names = BTreeSet::from_iter(reductions.map(|it| it.reducer.as_str()));
        Some(Vec::from_iter(names).join(", ")).filter(|names| !names.is_empty())
    });
    (before != after).then(|| {
        let [before, after] = [before, after].map(|it| it.unwrap_or_else(|| "mean".to_owned()));
        ValidityThreat::total(
            format!(
                "repeats are reduced by {before} in the baseline, and by {after} in the candidate"
            ),
            "The same reducer on both sides.",
        )
    })
}

/// Two usual names, such as `passed` and `success`, may mean the same. Others do not.
fn mixed_measures(runs: &Runs, warnings: &mut Vec<String>) -> Option<ValidityThreat> {
    let names = measures(runs.entries().iter());
    let names = Vec::from_iter(names.into_iter().take(MOST_NAMED).map(String::as_str));
    if names.len() < 2 || is_one_measure_a_task(runs) {
        return None;
    }
    let what = format!(
        "the scores are of different measures ({})",
        names.join(", ")
    );
    let mut heads = runs.entries().iter().map(|entry| &entry.head);
    if !heads.any(|head| head.chosen_by != ChosenBy::Name && head.score.is_some()) {
        warnings.push(format!("{what}, which are taken to mean the same"));
        return None;
    }
    Some(ValidityThreat::total(what, ONE_MEASURE))
}

/// Whether the runs are a set of evals that each have their own scorer, on one scale.
fn is_one_measure_a_task(runs: &Runs) -> bool {
    let of_task = |task: &Task| measures(runs.entries()[task.runs()].iter());
    let is_alike =
        |name: &String| Direction::of_score(name).unwrap_or_default() == Direction::Higher;
    let [low, high] = extent(runs.entries().iter().filter_map(|run| run.head.score));
    runs.are_paired()
        && (low >= 0.0 && high <= 1.0)
        && (runs.tasks().iter().map(of_task))
            .all(|names| names.len() <= 1 && names.into_iter().all(is_alike))
}

/// For each task, how many repeats the candidate is short of. None if the baseline is at least half
/// as uneven, as the repeats are then so by design.
pub(super) fn lacking_repeats(runs: &Runs) -> Vec<usize> {
    let [(_, before), (short, after)] = SIDES.map(|side| {
        let count = |task: &Task| task.is_paired().then(|| task.side(side).len());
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

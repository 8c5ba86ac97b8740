//! How runs are compared: by task or not, in which clusters, on what scale.

use std::collections::BTreeSet;

use tracewhy_explain::{Effect, Mean, Standing};
use tracewhy_model::run::{ChosenBy, Ending};
use tracewhy_model::{Direction, Side};
use tracewhy_stats::{
    Difference, Observation, bounded_mean, paired_difference, unpaired_difference,
};
use tracewhy_summary::{Entry, Runs};

use super::claim;
use super::fields::{self, Grouping, GroupingError};
use super::measure::{Kind, Measure};
use super::scale::{Scale, extent};
use super::validity::lacking_repeats;

pub(super) const SIDES: [Side; 2] = [Side::Baseline, Side::Candidate];
/// A change is established at this two-sided p-value.
pub(super) const LEVEL: f64 = 0.05;
/// Up to this p-value, a change is too likely to be called none.
const BORDERLINE: f64 = 0.10;
/// A harm of this share of the scale is too large to be called none, whatever its p-value.
const LARGE_HARM: f64 = 0.1;
/// The same for an improvement, which costs less to miss.
const LARGE_GAIN: f64 = 0.2;
/// Means of unequal numbers of repeats differ in a skewed way. That is allowed for if more than
/// this share of the tasks has them: a few, as after a crash, cannot tip a test.
const MOST_UNEVEN: f64 = 0.1;
/// Means that agree to this share of their size differ by rounding error alone.
pub(super) const ROUNDING: f64 = 1e-12;

pub(crate) struct Design<'a> {
    pub(super) runs: &'a Runs,
    /// That of the headline score.
    pub(crate) scale: Scale<'a>,
    pub(super) headline: Measure<'a>,
    pub(super) is_paired: bool,
    pub(super) cluster_field: Option<String>,
    pub(super) group_fields: Vec<String>,
    /// Each task's cluster.
    pub(super) clusters: Vec<usize>,
}

/// Some of the runs.
pub(super) struct Selection<'a> {
    /// The field and the value that they share, unless they are all the runs.
    pub(super) group: Option<(&'a str, &'a str)>,
    /// Each run with the index of its task, in order.
    pub(super) runs: Vec<(usize, &'a Entry)>,
}

/// An effect, with what its test knows besides.
pub(super) struct Tested {
    pub(super) effect: Effect,
    pub(super) difference: Difference,
    pub(super) clusters: u64,
    /// The tasks that improved, and those that worsened.
    pub(super) gained: u64,
    pub(super) lost: u64,
    /// Whether the change is too large to be called none.
    pub(super) is_large: bool,
}

/// One task's values on the baseline's side and the candidate's.
struct Cell {
    cluster: usize,
    values: [Vec<f64>; 2],
}

impl Cell {
    fn mean(&self, side: usize) -> Option<Observation> {
        let values = &self.values[side];
        (!values.is_empty()).then(|| Observation {
            value: values.iter().sum::<f64>() / values.len() as f64,
            cluster: self.cluster,
        })
    }
}

impl<'a> Design<'a> {
    pub(crate) fn new(
        runs: &'a Runs,
        grouping: &Grouping,
        warnings: &mut Vec<String>,
    ) -> Result<Self, GroupingError> {
        let resolve = |field: &String| fields::resolve(runs, field);
        let cluster_field = match grouping.cluster.as_ref().map(resolve) {
            // Repeats are averaged first, so runs are always clustered by task.
            Some(Err(error)) if fields::is_task(&error.field) => None,
            resolved => resolved.transpose()?,
        };
        let mut group_fields: Vec<_> = grouping.by.iter().map(resolve).collect::<Result<_, _>>()?;
        let mut seen = BTreeSet::new();
        group_fields.retain(|field| seen.insert(field.clone()));
        let scale = Scale::of(runs);
        Ok(Self {
            runs,
            scale,
            headline: Measure::score(runs, scale),
            is_paired: runs.are_paired(),
            clusters: match &cluster_field {
                Some(field) => fields::clusters(runs, field, warnings),
                None => (0..runs.tasks().len()).collect(),
            },
            cluster_field,
            group_fields,
        })
    }

    /// Whether the user chose the headline score.
    pub(super) fn is_score_chosen(&self) -> bool {
        (self.runs.entries().iter()).any(|run| run.head.chosen_by == ChosenBy::User)
    }

    pub(super) fn has_scores(&self, side: Side) -> bool {
        self.runs.side(side).any(|entry| entry.head.score.is_some())
    }

    /// Whether a missing score tells of the run. If no finished run of a side has one, that side
    /// was never scored.
    pub(super) fn expects_scores(&self) -> bool {
        let mut candidate = self.runs.side(Side::Candidate);
        self.has_scores(Side::Baseline)
            && (self.has_scores(Side::Candidate)
                || candidate.all(|entry| entry.head.ending != Ending::Finished))
    }

    pub(super) fn everything(&self) -> Selection<'a> {
        let (entries, tasks) = (self.runs.entries(), self.runs.tasks().iter().enumerate());
        let runs =
            tasks.flat_map(|(index, task)| task.runs().map(move |run| (index, &entries[run])));
        Selection {
            group: None,
            runs: runs.collect(),
        }
    }

    fn cells(&self, selection: &Selection, value: impl Fn(&Entry) -> Option<f64>) -> Vec<Cell> {
        let cell = |runs: &[(usize, &Entry)]| Cell {
            cluster: self.clusters[runs[0].0],
            values: SIDES.map(|side| {
                let runs = runs.iter().filter(|(_, entry)| entry.side == side);
                runs.filter_map(|(_, entry)| value(entry)).collect()
            }),
        };
        selection
            .runs
            .chunk_by(|a, b| a.0 == b.0)
            .map(cell)
            .collect()
    }

    /// One side's mean score as its harness takes it, if it has any.
    pub(super) fn mean(&self, selection: &Selection, side: Side) -> Option<Mean> {
        let cells = self.cells(selection, &self.headline.value);
        let index = usize::from(side == Side::Candidate);
        let tasks = cells.iter().filter(|cell| !cell.values[index].is_empty());
        let is_by_run = self.runs.side(side).all(|run| run.head.is_averaged_by_run);
        let of_runs = |cell: &Cell| {
            let (cluster, values) = (cell.cluster, &cell.values);
            Vec::from_iter(
                values[index]
                    .iter()
                    .map(|&value| Observation { value, cluster }),
            )
        };
        let values: Vec<_> = match is_by_run {
            true => cells.iter().flat_map(of_runs).collect(),
            false => cells.iter().filter_map(|cell| cell.mean(index)).collect(),
        };
        let tasks = tasks.count() as u64;
        let (mean, interval) = (tasks > 0).then(|| bounded_mean(&values, self.scale.bounds))?;
        Some(Mean {
            tasks,
            mean,
            interval,
            evidence: vec![claim::mean(
                selection.group,
                &self.headline,
                side,
                is_by_run,
                tasks,
                mean,
            )],
        })
    }

    /// How a measure moved, if both sides have it.
    pub(super) fn test(&self, selection: &Selection, measure: &Measure) -> Option<Tested> {
        let mut tested = self.compare(self.cells(selection, &measure.value), measure.kind)?;
        let claim = claim::effect(selection.group, measure, self.is_paired, &tested);
        tested.effect.evidence.push(claim);
        Some(tested)
    }

    /// How some value of the runs moved, for which no claim is made.
    pub(super) fn test_value(
        &self,
        value: impl Fn(&Entry) -> Option<f64>,
        kind: Kind,
    ) -> Option<Tested> {
        self.compare(self.cells(&self.everything(), value), kind)
    }

    /// The headline score's kind, once failures are given its worst value.
    fn with_failures(&self) -> (f64, Kind) {
        let (failure, [low, high]) = (self.scale.worst(), self.scale.bounds);
        let bounds = [low.min(failure), high];
        (failure, Kind::Score(bounds, self.scale.direction()))
    }

    /// Whether the score worsened, significantly or by much, if a run of either side failed where it
    /// crashed or has no score.
    pub(super) fn worsens_with_run_errors(&self) -> bool {
        let (failure, kind) = self.with_failures();
        let value = |run: &Entry| match run.head.ending {
            Ending::Crashed => Some(failure),
            _ if run.head.is_invalid => None,
            _ => run.head.task_score().or(Some(failure)),
        };
        self.test_value(value, kind).is_some_and(|it| {
            kind.direction().harm(it.effect.difference) > 0.0
                && (it.effect.p_value <= LEVEL || it.is_large)
        })
    }

    /// Whether `crashes` rose significantly, and did not among the valid runs.
    pub(super) fn rests_on_invalid_runs(&self, crashes: &Tested) -> bool {
        let has_risen = |it: &Tested| it.effect.difference > 0.0 && it.effect.p_value <= LEVEL;
        let if_valid = |run: &Entry| {
            (!run.head.is_invalid).then(|| f64::from(run.head.ending == Ending::Crashed))
        };
        has_risen(crashes)
            && !self
                .test_value(if_valid, Kind::Mishap)
                .is_some_and(|it| has_risen(&it))
    }

    /// How the score moved if the candidate failed wherever it crashed, has no score or did not run.
    pub(super) fn test_at_worst(&self) -> Option<Tested> {
        let (failure, kind) = self.with_failures();
        let mut cells = self.cells(&self.everything(), |run| match run.side {
            Side::Baseline => run.head.task_score(),
            Side::Candidate if run.head.ending == Ending::Crashed => Some(failure),
            Side::Candidate => run.head.task_score().or(Some(failure)),
        });
        for (Cell { values, .. }, lacking) in cells.iter_mut().zip(lacking_repeats(self.runs)) {
            values[1].extend(vec![failure; lacking]);
            if self.is_paired && values[1].is_empty() {
                values[1] = vec![failure; values[0].len()];
            }
        }
        self.compare(cells, kind)
    }

    fn compare(&self, mut cells: Vec<Cell>, kind: Kind) -> Option<Tested> {
        let (bounds, direction) = (kind.bounds(), kind.direction());
        let sides_needed = if self.is_paired { 2 } else { 1 };
        cells.retain(|cell| cell.values.iter().filter(|v| !v.is_empty()).count() >= sides_needed);
        let means = |side| cells.iter().filter_map(|cell| cell.mean(side)).collect();
        let (before, after): (Vec<_>, Vec<_>) = (means(0), means(1));
        if before.is_empty() || after.is_empty() {
            return None;
        }
        let (mut gained, mut lost) = (0, 0);
        let difference = if self.is_paired {
            let changes: Vec<_> = before.iter().zip(&after).map(change).collect();
            let merits = changes.iter().map(|each| each.value * direction.sign());
            gained = merits.clone().filter(|&merit| merit > 0.0).count() as u64;
            lost = merits.filter(|&merit| merit < 0.0).count() as u64;
            let largest = || extent(changes.iter().map(|each| each.value.abs()))[1];
            let range = bounds.map_or_else(largest, |[low, high]| high - low);
            paired_difference(&changes, range, skew(&cells))
        } else {
            let seen = || extent(before.iter().chain(&after).map(|each| each.value));
            unpaired_difference(&before, &after, bounds.unwrap_or_else(seen))
        };
        let mean =
            |all: &[Observation]| all.iter().map(|o| o.value).sum::<f64>() / all.len() as f64;
        let is_large = match bounds {
            Some([low, high]) => is_large(difference.estimate / (high - low), direction),
            // An amount that doubles, as a cost does when a few tasks run away.
            None => difference.estimate > 0.0 && difference.estimate >= mean(&before),
        };
        let clusters: BTreeSet<_> = cells.iter().map(|cell| cell.cluster).collect();
        Some(Tested {
            effect: Effect {
                tasks: cells.len() as u64,
                baseline: mean(&before),
                candidate: mean(&after),
                difference: difference.estimate,
                interval: difference.interval,
                p_value: difference.p_value,
                standing: match standing(difference.p_value, LEVEL) {
                    _ if difference.least_by_size > LEVEL => Standing::TooFew,
                    Standing::WithinChance if is_large => Standing::Borderline,
                    standing => standing,
                },
                evidence: Vec::new(),
            },
            difference,
            clusters: clusters.len() as u64,
            gained,
            lost,
            is_large,
        })
    }
}

fn is_large(share: f64, direction: Direction) -> bool {
    let least = match direction.harm(share) > 0.0 {
        true => LARGE_HARM,
        false => LARGE_GAIN,
    };
    share.abs() + ROUNDING >= least
}

pub(super) fn standing(p_value: f64, level: f64) -> Standing {
    match p_value {
        p if p <= level => Standing::Established,
        p if p <= BORDERLINE => Standing::Borderline,
        _ => Standing::WithinChance,
    }
}

fn change((before, after): (&Observation, &Observation)) -> Observation {
    let value = after.value - before.value;
    let is_real = value.abs() > ROUNDING * before.value.abs();
    Observation {
        value: if is_real { value } else { 0.0 },
        cluster: before.cluster,
    }
}

/// The widest spread within one task, if the sides' repeats are uneven.
fn skew(cells: &[Cell]) -> Option<f64> {
    let is_uneven = |cell: &&Cell| cell.values[0].len() != cell.values[1].len();
    let uneven = cells.iter().filter(is_uneven).count() as f64;
    let spread = |cell: &Cell| {
        let [low, high] = extent(cell.values.iter().flatten().copied());
        high - low
    };
    (uneven > MOST_UNEVEN * cells.len() as f64).then(|| extent(cells.iter().map(spread))[1])
}

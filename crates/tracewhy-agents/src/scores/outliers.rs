//! Scores that lie far outside the scale of the rest, and would swamp any mean.

use tracewhy_model::{Direction, Notation};
use tracewhy_summary::{Entry, Runs, Score};

use super::design::SIDES;

/// The scales that scores are usually given on, narrowest first.
const USUAL_SCALES: [[f64; 2]; 5] = [
    [0.0, 1.0],
    [-1.0, 1.0],
    [0.0, 5.0],
    [0.0, 10.0],
    [0.0, 100.0],
];
/// Outliers are at most one in this many scores at each end, or a single one.
const ONE_IN: usize = 10;
/// With fewer scores, there is no telling which are the rest.
const FEWEST: usize = 10;
/// How many widths of a usual scale lie between it and an outlier: if only one side has such
/// values, and if both do, as rewards of -1 among those of 0 and 1 may be.
const FAR: [f64; 2] = [1.0, 4.0];
/// The same for a scale that is only known by the scores on it.
const FAR_FROM_UNKNOWN: f64 = 20.0;

/// The outliers of one score, as a clause.
pub(super) fn find(runs: &Runs, score: &Score) -> Option<String> {
    let values = runs.entries().iter();
    let mut values = Vec::from_iter(values.filter_map(|run| Some((score.of(&run.head)?, run))));
    if values.len() < FEWEST {
        return None;
    }
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let trimmed = values.len() / ONE_IN;
    let middle = beyond(&values[trimmed..values.len() - trimmed], &values, score);
    // A judge's code for a failure may be common, but it is one value, and often on one side.
    let mut sides = SIDES.into_iter();
    let (scale, outliers) = middle.or_else(|| {
        sides.find_map(|side| {
            let own = Vec::from_iter(values.iter().copied().filter(|it| it.1.side == side));
            beyond(&own, &values, score).filter(|(_, outliers)| {
                2 * outliers.len() < values.len() - own.len()
                    && outliers.iter().all(|it| it.0 == outliers[0].0)
            })
        })
    })?;
    Some(clause(score, scale, &outliers))
}

/// A run's score, and the run.
type Scored<'a> = (f64, &'a Entry);

/// The scale of the sorted values in `core`, and those of `values` that lie far from it, if any do.
fn beyond<'a>(
    core: &[Scored],
    values: &[Scored<'a>],
    score: &Score,
) -> Option<([f64; 2], Vec<Scored<'a>>)> {
    let (low, high) = (core.first()?.0, core.last()?.0);
    let holds_core = |scale: &&[f64; 2]| scale[0] <= low && high <= scale[1];
    // Counts of faults, times and losses have long tails of their own.
    let is_graded_share = low >= 0.0 && high <= 1.0 && core.iter().any(|it| it.0.fract() != 0.0);
    if score.direction != Direction::Higher && !is_graded_share {
        return None;
    }
    let usual = USUAL_SCALES
        .iter()
        .find(holds_core)
        .map(|&scale| (scale, FAR));
    let ([low, high], far) = usual.unwrap_or(([low, high], [FAR_FROM_UNKNOWN; 2]));
    let widths = |value: f64| (low - value).max(value - high) / (high - low);
    let outside = Vec::from_iter(values.iter().filter(|(value, _)| widths(*value) > 0.0));
    let is_on_both = outside.iter().any(|it| it.1.side != outside[0].1.side);
    let mut distances = Vec::from_iter(outside.iter().map(|it| widths(it.0)));
    distances.sort_by(f64::total_cmp);
    // An outlier is also far from the values between it and the scale, which a long tail is not.
    let before = [0.0].iter().chain(&distances);
    let is_gap = |(at, before): &(&f64, &f64)| {
        **at - **before >= far[usize::from(is_on_both)] * (1.0 + *before)
    };
    let least = *distances.iter().zip(before).find(is_gap)?.0;
    let outliers = outside.into_iter().filter(|it| widths(it.0) >= least);
    (low < high).then(|| ([low, high], outliers.copied().collect()))
}

fn clause(score: &Score, [low, high]: [f64; 2], outliers: &[Scored]) -> String {
    let (value, run) = outliers[0];
    let [value, low, high] = [value, low, high].map(|it| Notation::Plain.value(it));
    let more = match outliers.len() - 1 {
        0 => String::new(),
        more => format!(", as do {more} more"),
    };
    format!(
        "the {}'s {} of {value} on task {} lies far outside the scale of the rest, {low} to {high}{more}",
        run.side.name(),
        score.name,
        run.head.task
    )
}

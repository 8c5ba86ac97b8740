//! The tests of all named scores, corrected for their number.

use tracewhy_explain::{Metric, Outcome, Standing};
use tracewhy_model::{Direction, counted};
use tracewhy_stats::{Test, holm};

use super::design::{Design, LEVEL, SIDES, Tested, standing};
use super::measure::Measure;
use super::scale::Scale;
use super::tasks;

/// No more scores than this are compared.
pub(super) const MOST_SCORES: usize = 256;
/// Among several further scores, some worsen by much through chance alone. Such a harm is in doubt
/// only if its p-value, times their number, is at most this.
const LARGE_AMONG_MANY: f64 = 0.5;
/// The one-sided p-value at which broken tasks are beyond chance. It is small, as it adds to how
/// often the test of the mean trips a gate.
const BROKEN_LEVEL: f64 = 0.03;

/// One score with its test.
pub(super) struct TestedScore<'a> {
    pub(super) scale: Scale<'a>,
    pub(super) metric: Metric,
    pub(super) tested: Tested,
    /// The level that its own test must reach, whatever the other scores show.
    pub(super) level: f64,
}

/// Each score that both sides have, the headline first. None if they lack the headline.
pub(super) fn compare<'a>(design: &Design<'a>) -> Vec<TestedScore<'a>> {
    let runs = design.runs;
    let is_chosen = design.is_score_chosen();
    let mut scores = Vec::new();
    for score in runs.scores().iter().take(MOST_SCORES) {
        let scale = Scale::new(runs, score);
        match design.test(&design.everything(), &Measure::score(runs, scale)) {
            Some(tested) => scores.push(TestedScore {
                metric: metric(
                    design,
                    scale,
                    &tested,
                    score.is_headline || score.is_view || !is_chosen,
                ),
                scale,
                tested,
                level: LEVEL,
            }),
            None if score.is_headline => break,
            None => {}
        }
    }
    for gates in [true, false] {
        correct(
            scores
                .iter_mut()
                .filter(|it| it.metric.gates == gates)
                .collect(),
        );
    }
    scores
}

/// Applies Holm's correction. A score that could not be significant costs the others nothing
/// (Tarone, 1990), and neither does one that repeats another under a second name.
fn correct(mut family: Vec<&mut TestedScore>) {
    let key = |score: &TestedScore| {
        let (tested, effect) = (&score.tested, &score.tested.effect);
        let means = [effect.baseline, effect.candidate];
        (means, [tested.gained, tested.lost], effect.p_value)
    };
    let mut distinct = Vec::new();
    for score in &family {
        if score.tested.difference.least_by_values <= LEVEL && !distinct.contains(&key(score)) {
            distinct.push(key(score));
        }
    }
    let corrected = holm(&Vec::from_iter(distinct.iter().map(|key| key.2)));
    let further = family.iter().filter(|it| !it.scale.score.is_headline);
    let further =
        further.filter(|it| it.tested.gained + it.tested.lost > 0 || !it.metric.outcome.paired);
    let further = further.count() as f64;
    let with_broken = family.len() as f64;
    for score in &mut family {
        let place = distinct.iter().position(|other| *other == key(score));
        let own = score.tested.effect.p_value;
        let tests = distinct.len() + usize::from(place.is_none());
        let p_value = place.map_or((own * tests as f64).min(1.0), |place| corrected[place]);
        let stands_out =
            score.scale.score.is_headline || further <= 1.0 || own * further <= LARGE_AMONG_MANY;
        let is_headline = score.scale.score.is_headline;
        score.level = LEVEL / tests as f64;
        score.metric.corrected_p_value = p_value;
        let outcome = &mut score.metric.outcome;
        outcome.detectable = score.tested.difference.power.detectable(score.level);
        outcome.effect.standing = match (outcome.effect.standing, standing(p_value, LEVEL)) {
            (Standing::TooFew, _) => Standing::TooFew,
            (_, Standing::WithinChance) if score.tested.is_large && stands_out => {
                Standing::Borderline
            }
            // More scores never let a fall in the headline pass that would not pass alone.
            (alone, Standing::WithinChance) if is_headline && alone != Standing::WithinChance => {
                Standing::Borderline
            }
            (_, corrected) => corrected,
        };
        judge_broken(&mut score.metric, with_broken);
    }
}

/// Broken tasks are harm, unless as many were fixed or the mean improved significantly.
fn judge_broken(metric: &mut Metric, tests: f64) {
    let (harm, standing) = (metric.harm(), metric.outcome.effect.standing);
    let Some(broken) = &mut metric.outcome.broken_tasks else {
        return;
    };
    broken.p_value = (broken.p_value * tests).min(1.0);
    let is_offset =
        broken.fixed >= broken.tasks.count || harm < 0.0 && standing == Standing::Established;
    broken.is_harm = broken.p_value <= BROKEN_LEVEL && !is_offset;
}

/// Whether a metric's broken tasks are beyond chance, whatever else happened.
pub(super) fn has_broken_tasks(metric: &Metric) -> bool {
    (metric.outcome.broken_tasks.iter()).any(|broken| broken.p_value <= BROKEN_LEVEL)
}

fn metric(design: &Design, scale: Scale, tested: &Tested, gates: bool) -> Metric {
    let score = scale.score;
    let is_only = design.runs.scores().len() == 1
        && score.direction == Direction::Higher
        && !score.is_direction_assumed;
    let paired = |count| design.is_paired.then_some(count);
    Metric {
        name: score.name.clone(),
        direction: score.direction,
        gates,
        outcome: Outcome {
            effect: tested.effect.clone(),
            method: method(design, scale, tested),
            paired: design.is_paired,
            gained: paired(tested.gained),
            lost: paired(tested.lost),
            clusters: design.cluster_field.as_ref().map(|_| tested.clusters),
            detectable: 0.0,
            broken_tasks: (score.direction != Direction::Unknown)
                .then(|| tasks::broken(design, scale))
                .flatten(),
        },
        corrected_p_value: tested.effect.p_value,
        subject: match is_only || score.name == "score" {
            true => "the score".to_owned(),
            false => score.name.clone(),
        },
        notation: scale.notation,
        range: scale.bounds[1] - scale.bounds[0],
    }
}

fn method(design: &Design, scale: Scale, tested: &Tested) -> String {
    let has_repeats = design
        .runs
        .tasks()
        .iter()
        .any(|task| SIDES.map(|side| task.side(side).len() > 1) != [false; 2]);
    let is_binary = scale.is_pass_fail() && !has_repeats && design.cluster_field.is_none();
    let mut method = String::from(match tested.difference.test {
        Test::SignFlip if is_binary => "exact McNemar test, paired by task",
        Test::SignFlip => "sign-flip test, paired by task",
        Test::SignFlipAndScore => "sign-flip and score tests, paired by task",
        Test::Fisher => "Fisher's exact test, unpaired",
        Test::Permutation => "exact permutation test, unpaired",
        Test::T => "Welch's and Student's t-tests, unpaired",
    });
    let mut reductions = design
        .runs
        .entries()
        .iter()
        .flat_map(|run| &run.head.reduced);
    match reductions.next().filter(|_| scale.score.is_headline) {
        Some(reduced) => method += &format!(", repeats reduced by {}", reduced.reducer),
        None if has_repeats => method += ", repeats averaged",
        None => {}
    }
    if let Some(field) = &design.cluster_field {
        method += &format!(", in {} by {field}", counted(tested.clusters, "cluster"));
    }
    method
}

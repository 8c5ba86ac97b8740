//! Identical transcripts with different scores, which only the grading can account for.

use std::collections::{BTreeMap, HashSet};

use tracewhy_explain::Standing;
use tracewhy_model::counted;
use tracewhy_stats::{mean, sign_flip};
use tracewhy_summary::Task;

use super::design::{Design, ROUNDING};
use super::metrics::TestedScore;

/// The p-value at which the grading is taken to have shifted. It is small, since a judge that is
/// merely noisy must seldom be blamed for a real regression.
const SHIFT_LEVEL: f64 = 0.01;

/// How one score differs on transcripts that both sides have.
pub(super) struct Regrading {
    /// The tasks on which it does.
    tasks: u64,
    /// Whether it does so in one direction, beyond chance.
    is_shift: bool,
    /// Whether they make up most of the change in the mean.
    is_most: bool,
    /// Whether the transcript is all that was graded. It is not if the agent always ends with the
    /// same words, as when its work is a changed file, or if equal repeats of one side score apart.
    is_all_logged: bool,
}

impl Regrading {
    pub(super) fn find(design: &Design, score: &TestedScore) -> Option<Self> {
        let mut by_cluster = BTreeMap::<usize, f64>::new();
        let (mut tasks, mut answers, mut matched) = (0, HashSet::new(), 0);
        let mut is_steady = true;
        for (task, cluster) in design.runs.tasks().iter().zip(&design.clusters) {
            let transcripts = by_transcript(design, score, task);
            let mut repeats = transcripts.iter().flatten();
            is_steady &= repeats.all(|values| values.iter().all(|value| *value == values[0]));
            let Some(change) = change(&transcripts) else {
                continue;
            };
            matched += 1;
            answers.extend(design.runs.entries()[task.candidate.start].answer);
            if change.abs() > ROUNDING * score.metric.range {
                tasks += 1;
                *by_cluster.entry(*cluster).or_default() += change;
            }
        }
        let effect = &score.tested.effect;
        let share = by_cluster.values().sum::<f64>() / (effect.difference * effect.tasks as f64);
        (tasks > 0).then(|| Self {
            tasks,
            is_shift: sign_flip(&Vec::from_iter(by_cluster.into_values())) <= SHIFT_LEVEL,
            is_most: share > 0.5,
            is_all_logged: is_steady && 2 * answers.len() > matched,
        })
    }

    /// Whether it accounts for a move that would otherwise be put down to the agent.
    pub(super) fn explains_move(&self, score: &TestedScore) -> bool {
        let standing = score.metric.outcome.effect.standing;
        self.is_shift || self.is_most && standing != Standing::WithinChance
    }

    /// Whether it accounts for most of that move, so that no step of the agent can.
    pub(super) fn accounts_for_move(&self, score: &TestedScore) -> bool {
        self.is_most && self.explains_move(score)
    }

    /// Whether the two sides were certainly graded by different standards. Only the headline is taken
    /// to be a grade of the transcript: another score may be a measurement, such as a time.
    pub(super) fn rules_out_comparison(&self, score: &TestedScore) -> bool {
        self.is_all_logged && self.explains_move(score) && score.scale.score.is_headline
    }

    /// What was seen, as a clause.
    pub(super) fn clause(&self, score: &TestedScore) -> String {
        let what = match score.scale.score.is_headline {
            true => "score",
            false => &score.metric.name,
        };
        let seen = format!(
            "in {}, an identical transcript got a different {what}",
            counted(self.tasks, "task")
        );
        match (self.rules_out_comparison(score), self.explains_move(score)) {
            (true, _) => format!("the grading changed, not the agent: {seen}"),
            (_, true) => format!("{seen}, so the grading changed, or something that is not logged"),
            _ => format!("{seen}, so the grading is noisy or has changed"),
        }
    }
}

/// For each distinct transcript of a task, its scores on each side.
fn by_transcript(design: &Design, score: &TestedScore, task: &Task) -> Vec<[Vec<f64>; 2]> {
    let mut by_transcript = BTreeMap::<u64, [Vec<f64>; 2]>::new();
    for run in &design.runs.entries()[task.runs()] {
        if let (Some(transcript), Some(value)) = (run.transcript, score.scale.score.of(&run.head)) {
            by_transcript.entry(transcript).or_default()[run.side as usize].push(value);
        }
    }
    by_transcript.into_values().collect()
}

/// The mean change in score over the transcripts that both sides have, if any.
fn change(transcripts: &[[Vec<f64>; 2]]) -> Option<f64> {
    let shared = transcripts
        .iter()
        .filter(|sides| sides.iter().all(|it| !it.is_empty()));
    let changes = Vec::from_iter(shared.map(|[before, after]| mean(after) - mean(before)));
    (!changes.is_empty()).then(|| mean(&changes))
}

//! The part of an explanation that only agent runs have.

use schemars::JsonSchema;
use serde::Serialize;
use tracewhy_model::{Direction, Evidence, Notation};

use crate::{Difference, Matrix};

/// What is reported of agent runs, beside their causes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct AgentFindings {
    /// How the headline score moved. `None` without scores on both sides.
    pub outcome: Option<Outcome>,
    /// How each named score that both sides have moved, the headline score first.
    pub metrics: Vec<Metric>,
    /// Every task, with its headline score on each side.
    pub tasks: Vec<TaskOutcome>,
    /// What in the evaluation keeps its scores from showing that the candidate is no worse.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flaw: Option<String>,
    /// Whether the flaw keeps them from showing that it is worse, too.
    #[serde(skip)]
    pub is_incomparable: bool,
    /// Each side by itself.
    pub sides: Sides,
    /// How the share of runs that crashed moved.
    pub crashes: Option<Effect>,
    /// How the share of runs that hit a limit moved.
    pub limits: Option<Effect>,
    /// How the share of runs that have no score, and did not crash, moved.
    pub missing_scores: Option<Effect>,
    /// How the use of tokens, money, time and tools moved, for those that both sides log.
    pub usage: Vec<UsageEffect>,
    /// The score by each value of the fields asked for.
    pub groups: Vec<Group>,
    /// Lesser differences in behaviour, which are not root causes.
    pub differences: Vec<Difference>,
    /// Where the failures of one set of runs lie.
    pub matrix: Option<Matrix>,
    /// How the headline score is written.
    #[serde(skip)]
    pub notation: Notation,
    /// Which way it is better.
    #[serde(skip)]
    pub direction: Direction,
}

impl AgentFindings {
    /// Every claim.
    pub fn evidence(&self) -> impl Iterator<Item = &Evidence> {
        (self.outcome_evidence())
            .chain(self.groups.iter().flat_map(|group| group.score.evidence()))
            .chain(self.differences.iter().flat_map(|each| &each.evidence))
            .chain(self.matrix.iter().flat_map(Matrix::evidence))
    }

    /// The claims about the scores, mishaps and usage of all runs.
    pub fn outcome_evidence(&self) -> impl Iterator<Item = &Evidence> {
        let outcomes = self.metrics.iter().map(|metric| &metric.outcome);
        let broken = outcomes.clone().flat_map(|outcome| &outcome.broken_tasks);
        let effects = (outcomes.map(|outcome| &outcome.effect))
            .chain(
                [&self.crashes, &self.limits, &self.missing_scores]
                    .into_iter()
                    .flatten(),
            )
            .chain(self.usage.iter().map(|usage| &usage.effect));
        let sides = self.sides.baseline.iter().chain([&self.sides.candidate]);
        let scores = sides.clone().filter_map(|side| side.score.as_ref());
        (effects.flat_map(|effect| &effect.evidence))
            .chain(broken.flat_map(|broken| &broken.evidence))
            .chain(scores.flat_map(|score| &score.evidence))
            .chain(sides.flat_map(|side| &side.evidence))
    }
}

/// How the mean of something moved. Repeats are averaged first, so each task counts once.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Effect {
    /// The tasks compared: those on both sides or, if unpaired, on either.
    pub tasks: u64,
    /// The baseline's mean.
    pub baseline: f64,
    /// The candidate's mean.
    pub candidate: f64,
    /// The candidate's less the baseline's.
    pub difference: f64,
    /// The 95% interval of `difference`.
    pub interval: [f64; 2],
    /// Two-sided, and not corrected for other tests.
    pub p_value: f64,
    /// What the test allows to be said.
    pub standing: Standing,
    /// The means, with their query.
    pub evidence: Vec<Evidence>,
}

/// What a test allows to be said of a change.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It is beyond chance, after any correction for other tests.
    Established,
    /// It is not established, but too nearly so, or too large, to be called none.
    Borderline,
    /// Chance could well give it.
    WithinChance,
    /// With so few tasks or clusters, no change could be established.
    #[default]
    TooFew,
}

/// How a score moved.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Outcome {
    /// The means and their test.
    #[serde(flatten)]
    pub effect: Effect,
    /// The test, in words.
    pub method: String,
    /// Whether each task was compared with itself.
    pub paired: bool,
    /// The tasks whose score improved, if paired.
    pub gained: Option<u64>,
    /// The tasks whose score worsened, if paired.
    pub lost: Option<u64>,
    /// How many clusters the tasks form, if a field was given to cluster by.
    pub clusters: Option<u64>,
    /// The minimum detectable change, at 80% power.
    pub detectable: f64,
    /// The tasks that went from always passing to always failing, if repeats show any.
    pub broken_tasks: Option<BrokenTasks>,
}

/// How one named score moved.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Metric {
    /// Its name in the logs.
    pub name: String,
    /// Which way it is better.
    pub direction: Direction,
    /// Whether it counts for the verdict and the gate. All do, unless one was chosen.
    pub gates: bool,
    /// The means and their test. Its standing follows the corrected p-value.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The p-value, corrected for the number of scores.
    pub corrected_p_value: f64,
    /// What sentences call it.
    #[serde(skip)]
    pub subject: String,
    /// How it is written.
    #[serde(skip)]
    pub notation: Notation,
    /// The width of its scale.
    #[serde(skip)]
    pub range: f64,
}

impl Metric {
    /// How much worse it got. It is negative for an improvement.
    pub fn harm(&self) -> f64 {
        self.direction.harm(self.outcome.effect.difference)
    }
}

/// Tasks whose every repeat passed in the baseline and failed in the candidate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct BrokenTasks {
    /// Which they are.
    #[serde(flatten)]
    pub tasks: TaskList,
    /// How many tasks went the other way.
    pub fixed: u64,
    /// The chance of so many if the sides did not differ, corrected for the number of scores.
    pub p_value: f64,
    /// Whether they are beyond chance, and not made up for by tasks that improved.
    #[serde(skip)]
    pub is_harm: bool,
    /// The counts, with their query.
    pub evidence: Vec<Evidence>,
}

impl BrokenTasks {
    /// A clause names no more of them than this.
    const MOST_NAMED: usize = 5;

    /// What happened to them, as a clause.
    pub fn clause(&self) -> String {
        format!(
            "{} went from always passing to always failing ({}; {})",
            tracewhy_model::counted(self.tasks.count, "task"),
            self.tasks.listed(Self::MOST_NAMED),
            Notation::p_value(self.p_value)
        )
    }
}

/// One task's headline score.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct TaskOutcome {
    /// Its id.
    pub id: String,
    /// Its score in the baseline, over its repeats.
    pub baseline: Option<f64>,
    /// Its score in the candidate, over its repeats.
    pub candidate: Option<f64>,
    /// How the two compare. `None` if a side has no score for it, and the other is not flaky.
    pub status: Option<TaskStatus>,
}

/// How a task's runs in the candidate compare with those in the baseline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    /// Each scored worse than all of the baseline's.
    Lost,
    /// Each scored better than all of the baseline's.
    Gained,
    /// Neither, and the repeats of a side both pass and fail.
    Flaky,
    /// None of these.
    Same,
}

/// The two sets of runs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Sides {
    /// `None` if there is one set of runs.
    pub baseline: Option<RunSet>,
    /// The candidate, or the only set.
    pub candidate: RunSet,
}

/// The runs of one side.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct RunSet {
    /// Its runs.
    pub runs: u64,
    /// Its tasks.
    pub tasks: u64,
    /// The runs that crashed.
    pub crashed: u64,
    /// The runs that hit a limit.
    pub limited: u64,
    /// The runs that have no score, did not crash and are not invalid.
    pub unscored: u64,
    /// The runs whose scores the harness marks as invalid. They are left out of every score.
    pub invalid: u64,
    /// The score over all its tasks. `None` if no run logs one.
    pub score: Option<Mean>,
    /// The names under which the scores were logged, unless the format or `--field` chose them.
    pub measures: Vec<String>,
    /// The chance that k tries at a task all pass, from k = 1. Empty without pass/fail repeats.
    pub pass_k: Vec<f64>,
    /// The tasks that both passed and failed.
    pub flaky_tasks: TaskList,
    /// The tasks that the other side lacks.
    pub unmatched_tasks: TaskList,
    /// These figures, with their queries.
    pub evidence: Vec<Evidence>,
}

/// A mean score over tasks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Mean {
    /// The tasks that have a score.
    pub tasks: u64,
    /// The mean of their means or, if the harness reports that, of their runs.
    pub mean: f64,
    /// Its 95% interval.
    pub interval: [f64; 2],
    /// The mean, with its query.
    pub evidence: Vec<Evidence>,
}

/// Some tasks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct TaskList {
    /// How many there are.
    pub count: u64,
    /// The first of them by name, up to [`TaskList::MOST_NAMED`].
    pub names: Vec<String>,
}

impl TaskList {
    /// More names than this would swamp a result.
    pub const MOST_NAMED: usize = 100;

    /// The first names, and a count of the rest.
    pub fn listed(&self, most: usize) -> String {
        let first = &self.names[..self.names.len().min(most)];
        match self.count - first.len() as u64 {
            0 => first.join(", "),
            more => format!("{} and {more} more", first.join(", ")),
        }
    }
}

impl<'a> FromIterator<&'a str> for TaskList {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        let mut names = names.into_iter().fuse();
        let first = names.by_ref().take(Self::MOST_NAMED);
        let first: Vec<_> = first.map(str::to_owned).collect();
        Self {
            count: (first.len() + names.count()) as u64,
            names: first,
        }
    }
}

/// How the use of one resource by a run moved.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct UsageEffect {
    /// Its column in `runs`: `calls`, `input_tokens`, `output_tokens`, `cost` or `seconds`.
    pub measure: &'static str,
    /// The means and their test.
    #[serde(flatten)]
    pub effect: Effect,
}

/// The runs that share one value of a field.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Group {
    /// The field.
    pub field: String,
    /// The value.
    pub value: String,
    /// Their score.
    #[serde(flatten)]
    pub score: GroupScore,
}

/// The score of a [`Group`].
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum GroupScore {
    /// Against the baseline.
    Compared {
        /// The means and their test. Its standing follows the corrected p-value.
        #[serde(flatten)]
        effect: Effect,
        /// The p-value, corrected for the number of groups.
        corrected_p_value: f64,
    },
    /// With no baseline.
    Alone(Mean),
}

impl GroupScore {
    /// Its claims.
    pub fn evidence(&self) -> &[Evidence] {
        match self {
            Self::Compared { effect, .. } => &effect.evidence,
            Self::Alone(mean) => &mean.evidence,
        }
    }
}

//! How an investigation went, and how set-ups compare over many.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::{EvidenceUse, FailureFamily, FailureMode, Intent, Metrics, Navigation, Score};

/// The answer of `rca grade` for one run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "schema", rename = "tracewhy.grade/1")]
pub struct Grade {
    /// The run's file.
    pub run: String,
    /// Its set-up.
    pub setup: String,
    /// Its case.
    pub case: String,
    /// The result in a sentence.
    pub summary: String,
    /// Each turn that queried the data. A round's number is its place here, from 0.
    pub rounds: Vec<Round>,
    /// The moves between the rounds that are about some service.
    pub transitions: Vec<Transition>,
    /// The failure modes that the run shows.
    pub failures: Vec<Failure>,
    /// Those that cannot be judged from it.
    pub not_judged: Vec<NotJudged>,
    /// The walk in figures.
    pub conduct: Conduct,
    /// What the run used.
    pub cost: Cost,
    /// The score of its answer, whose queries are not run.
    pub score: Score,
    /// The true graph, nearest a root first. Empty if the case has none.
    pub services: Vec<TrueService>,
    /// Its edges, from cause to effect.
    pub true_edges: Vec<[String; 2]>,
    /// What the reader should know.
    pub warnings: Vec<String>,
}

/// The queries of one turn.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Round {
    /// The turn's place, from 0, in the log's own list of messages.
    pub step: u32,
    /// The first in rank of its queries' intents.
    pub intent: Intent,
    /// That intent's stage.
    pub stage: &'static str,
    /// The service that it is mainly about, if any.
    pub primary: Option<String>,
    /// Whether that one is on the true graph.
    pub on_graph: bool,
    /// Its hops from the nearest root.
    pub distance: Option<usize>,
    /// The services that its filters name.
    pub action_services: Vec<String>,
    /// The services in its results.
    pub result_services: Vec<String>,
    /// Its queries.
    pub queries: Vec<Query>,
}

/// One query of a round.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Query {
    /// Its text.
    pub sql: String,
    /// What it is for.
    pub intent: Intent,
    /// Whether tracewhy could parse it.
    pub parsed: bool,
    /// Whether it came back as an error.
    pub failed: bool,
    /// How many rows came back, if they are JSON.
    pub rows: Option<usize>,
}

/// A move from one round to a later one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Transition {
    /// The earlier round.
    pub from: usize,
    /// The later round.
    pub to: usize,
    /// How it moves on the true graph.
    pub navigation: Navigation,
    /// Whether it follows up the earlier result.
    pub evidence_use: EvidenceUse,
}

/// A failure mode that a run shows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Failure {
    /// Its family.
    pub family: FailureFamily,
    /// The mode.
    pub mode: FailureMode,
    /// Its short name, such as `MIS2`.
    pub code: String,
    /// The round that shows it. For something never done, that is the last.
    pub round: usize,
    /// What shows it.
    pub reason: String,
}

/// A failure mode of which a run says nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct NotJudged {
    /// Its family.
    pub family: FailureFamily,
    /// The mode.
    pub mode: FailureMode,
    /// What is lacking.
    pub reason: String,
}

/// A walk in figures. A share of nothing is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct Conduct {
    /// Of the rounds that are about some service, the share on the true graph.
    pub on_graph: Option<f64>,
    /// Of the transitions after a result with services of the graph, the share `utilized`.
    pub evidence_used: Option<f64>,
    /// The first round whose filters name a root.
    pub first_at_root: Option<usize>,
}

/// What a run used, or the mean of that over runs which all record it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct Cost {
    /// Rounds.
    pub rounds: f64,
    /// Queries.
    pub queries: f64,
    /// Tokens read and written.
    pub tokens: Option<f64>,
    /// Time on the clock.
    pub seconds: Option<f64>,
}

/// A service of the true graph.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct TrueService {
    /// Its name.
    pub name: String,
    /// Its hops from the nearest root.
    pub distance: Option<usize>,
    /// Whether the answer blames it.
    pub blamed: bool,
}

/// The answer of `rca grade` for many runs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "schema", rename = "tracewhy.grades/1")]
pub struct Grades {
    /// The result in a sentence.
    pub summary: String,
    /// Each set-up, by name.
    pub setups: Vec<SetupGrades>,
    /// Each two set-ups, on the cases that both ran.
    pub comparisons: Vec<Comparison>,
    /// The unit of cost: `tokens` if every run with queries records them, and else `queries`.
    pub cost_unit: &'static str,
    /// The key of the measure of quality: `edge_f1` if every case has a graph, and else `service_f1`.
    pub quality: &'static str,
    /// Every run.
    pub runs: Vec<Grade>,
    /// What the reader should know.
    pub warnings: Vec<String>,
}

/// The runs of one set-up.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct SetupGrades {
    /// Its name.
    pub setup: String,
    /// How many there are.
    pub runs: usize,
    /// The means of their scores.
    pub metrics: Metrics,
    /// The mean of [`Conduct::on_graph`].
    pub on_graph: Option<f64>,
    /// The mean of [`Conduct::evidence_used`].
    pub evidence_used: Option<f64>,
    /// Their mean cost.
    pub cost: Cost,
    /// Transitions by navigation.
    pub navigation: BTreeMap<Navigation, usize>,
    /// Transitions by use of evidence.
    pub evidence_use: BTreeMap<EvidenceUse, usize>,
    /// Queries by intent.
    pub intents: BTreeMap<Intent, usize>,
    /// How often each failure mode fires.
    pub failures: Vec<FailureRate>,
    /// The quality of its costlier runs beside that of its cheaper ones.
    pub cost_and_quality: Option<Halves>,
}

/// How often a failure mode fires.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub struct FailureRate {
    /// The mode.
    pub mode: FailureMode,
    /// The runs that show it.
    pub fired: usize,
    /// The runs from which it can be judged.
    pub judged: usize,
}

/// Runs up to the median cost, and runs above it. It is an association: hard cases take longer.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct Halves {
    /// The mean cost of each half.
    pub cost: [f64; 2],
    /// The mean quality of each half.
    pub quality: [f64; 2],
    /// A 95% interval for the second less the first.
    pub interval: [f64; 2],
}

/// One measure of two set-ups.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Comparison {
    /// The two.
    pub setups: [String; 2],
    /// The measure's key.
    pub measure: &'static str,
    /// How many cases both ran.
    pub cases: usize,
    /// The second less the first.
    pub difference: f64,
    /// Its 95% interval.
    pub interval: [f64; 2],
    /// Two-sided, and corrected for the number of comparisons.
    pub p_value: f64,
    /// Whether that is at most 0.05.
    pub established: bool,
}

impl Grades {
    /// A run's cost and quality, in this set's terms, if its log shows a cost.
    pub fn cost_and_quality(&self, run: &Grade) -> Option<[f64; 2]> {
        let cost = match self.cost_unit {
            "tokens" => run.cost.tokens,
            _ => Some(run.cost.queries).filter(|&it| it > 0.0),
        };
        Some([cost?, run.score.metrics.get(self.quality)?])
    }
}

/// One grade, or those of a set.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Graded {
    /// For one run.
    One(Box<Grade>),
    /// For many.
    Many(Grades),
}

//! How good an answer is, and how good a set of them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::TrueCause;

macro_rules! metrics {
    ($($(#[$doc:meta])* $name:ident $title:literal;)*) => {
        /// The measures of one answer, each from 0 to 1. One that the case cannot give is `None`.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
        pub struct Metrics {
            $($(#[$doc])* pub $name: Option<f64>,)*
        }

        impl Metrics {
            /// Each measure's key in JSON, its title and its value.
            pub fn entries(&self) -> Vec<(&'static str, &'static str, Option<f64>)> {
                vec![$((stringify!($name), $title, self.$name),)*]
            }

            /// The measures that `value` gives for each key.
            pub fn from_fn(mut value: impl FnMut(&'static str) -> Option<f64>) -> Self {
                Self { $($name: value(stringify!($name)),)* }
            }
        }
    };
}

metrics! {
    /// Whether the claims are the faults, in service and kind, and no more.
    exact_match "Exact match";
    /// The share of claims that are right in service and kind.
    precision "Precision";
    /// The share of faults that are claimed, in service and kind.
    recall "Recall";
    /// The harmonic mean of those two.
    f1 "F1";
    /// Whether some claim names a faulty service.
    any_service "Any service";
    /// Whether every faulty service is named.
    all_services "All services";
    /// F1 with the kind left aside.
    service_f1 "Service F1";
    /// Of the claims with the right service, the share with the right kind.
    kind_accuracy "Kind accuracy";
    /// F1 of the services that the answer involves.
    node_f1 "Node F1";
    /// F1 of its directed edges.
    edge_f1 "Edge F1";
    /// Whether the answer's edges lead from a rightly named service to an alarm.
    path_reachability "Path reachability";
    /// The same, with edges walked both ways.
    path_reachability_undirected "Path, undirected";
    /// The same, directed, from a claim whose kind is right too.
    path_reachability_hit "Path from a hit";
    /// The same from such a claim, with edges walked both ways.
    path_reachability_hit_undirected "Path from a hit, undirected";
    /// Whether true edges of the answer lead from a rightly named service to an alarm.
    verified_path "Verified path";
    /// Whether a service is rightly named, and yet has no verified path.
    ungrounded "Ungrounded";
    /// The share of cited queries that run and return a row.
    sql_exec "SQL exec";
}

impl Metrics {
    /// The measure with this key.
    pub fn get(&self, key: &str) -> Option<f64> {
        self.entries().into_iter().find(|it| it.0 == key)?.2
    }
}

/// The answer of `rca score` for one case.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "schema", rename = "tracewhy.score/1")]
pub struct Score {
    /// The case's name.
    pub case: String,
    /// The result in a sentence.
    pub summary: String,
    /// Why the answer scores zero without being looked at.
    pub problem: Option<String>,
    /// Its measures.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// Each claimed cause, in the answer's order.
    pub claims: Vec<JudgedClaim>,
    /// The faults whose service no claim names.
    pub missed: Vec<TrueCause>,
    /// The answer's edges, and then the true ones that it lacks.
    pub edges: Vec<JudgedEdge>,
    /// Each cited query, if they were run.
    pub queries: Vec<JudgedQuery>,
    /// What the reader should know.
    pub warnings: Vec<String>,
}

/// A claimed cause beside the truth.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct JudgedClaim {
    /// The service that it blames.
    pub service: String,
    /// The kind that it names.
    pub fault_kind: Option<String>,
    /// How it compares.
    pub verdict: ClaimVerdict,
    /// The fault that it is paired with.
    pub truth: Option<TrueCause>,
}

/// How a claim compares with the faults.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClaimVerdict {
    /// Service and kind are right.
    Hit,
    /// The service is right, and the kind is wrong or not given.
    WrongKind,
    /// The service is right, and the true kind is not known.
    RightService,
    /// No fault is left at that service.
    Miss,
}

/// An edge of the answer or of the truth.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct JudgedEdge {
    /// The cause.
    pub from: String,
    /// The effect.
    pub to: String,
    /// How it compares.
    pub verdict: EdgeVerdict,
}

/// How an edge compares with the true graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EdgeVerdict {
    /// It is a true edge.
    True,
    /// Its opposite is.
    Reversed,
    /// A longer true path joins its ends.
    Shortcut,
    /// No true path does.
    Invented,
    /// It is true, and the answer lacks it.
    Missing,
}

/// A cited query, and what came of running it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct JudgedQuery {
    /// The query.
    pub sql: String,
    /// What came of it.
    pub status: QueryStatus,
    /// Why it failed.
    pub error: Option<String>,
}

/// What came of a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum QueryStatus {
    /// It returned rows.
    Ok,
    /// It returned none.
    Empty,
    /// It failed or was refused.
    SqlError,
}

/// The answer of `rca score` for a set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "schema", rename = "tracewhy.scores/1")]
pub struct Scores {
    /// The result in a sentence.
    pub summary: String,
    /// The means, if there is one set-up.
    #[serde(flatten)]
    pub metrics: Option<Metrics>,
    /// Each set-up, by name.
    pub setups: Vec<SetupScores>,
    /// What the reader should know.
    pub warnings: Vec<String>,
}

/// The scores of one set-up.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct SetupScores {
    /// Its name.
    pub setup: String,
    /// How many cases have no answer that can be read. They count as zero.
    pub unanswered: usize,
    /// The means over the cases.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// A 95% interval for each mean.
    pub intervals: BTreeMap<&'static str, [f64; 2]>,
    /// Each case's score.
    pub cases: Vec<Score>,
}

/// One score, or those of a set.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Scored {
    /// For one answer to one case.
    One(Score),
    /// For a set.
    Many(Scores),
}

//! How a candidate workflow differs from the golden one.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Alert, Node, Workflow};

/// The result of `workflow diff`, for one pair or for two sets.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Diff {
    /// `tracewhy.workflow-diff/1`.
    pub schema: &'static str,
    /// The one pair. For two sets: the worst verdict, all changes, and the mean metrics.
    #[serde(flatten)]
    pub whole: Comparison,
    /// For two sets, the counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
    /// For two sets, each pair by id.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workflows: Vec<Comparison>,
    /// What was left out, or could not be finished.
    pub warnings: Vec<String>,
}

/// One golden workflow against one candidate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Comparison {
    /// Its id in a set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The worst of its changes.
    pub verdict: Verdict,
    /// The worst first, and then in the golden workflow's order.
    pub changes: Vec<Change>,
    /// They describe the pair, and pass nothing.
    pub metrics: Metrics,
    /// The least and the most that a metric can be, where its search reached a limit.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub bounds: BTreeMap<Metric, [f64; 2]>,
    /// The thresholds of a calibration that it falls below.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<Alert>,
    /// What an LLM made of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<Judgement>,
    /// Why a side could not be read. Such a pair never passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The golden workflow and the candidate, for drawing.
    #[serde(skip)]
    pub sides: Option<Box<[Workflow; 2]>>,
}

/// The counts over two sets.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Summary {
    /// Pairs that pass.
    pub same: usize,
    /// Pairs that a person must read.
    pub review: usize,
    /// Pairs that differ, and ids that are on one side only.
    pub changed: usize,
    /// Pairs of which a side could not be read.
    pub unreadable: usize,
    /// How many pairs have a change of each kind.
    pub kinds: BTreeMap<ChangeKind, usize>,
}

/// Whether a candidate may ship.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It does what the golden workflow does.
    #[default]
    Same,
    /// The tool cannot tell.
    Review,
    /// It does something else.
    Changed,
}

/// What happened to a step or an edge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// Only the golden workflow has it.
    Missing,
    /// Only the candidate has it.
    Added,
    /// Several steps became one.
    Merged,
    /// One step became several.
    Split,
    /// A step comes before one that it followed.
    Reordered,
    /// An edge was lost, added or given to another branch.
    Rewired,
    /// A step says or sets something else.
    Altered,
    /// A step has other words.
    Reworded,
}

/// One difference.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Change {
    /// In the list of all changes of two sets, the workflow's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// What happened.
    pub kind: ChangeKind,
    /// The text of the golden step, steps or edge.
    pub golden: Option<String>,
    /// The candidate's.
    pub candidate: Option<String>,
    /// What it means for the gate.
    pub verdict: Verdict,
    /// Where, by the files' own numbers or ids, such as `step 3`.
    pub place: String,
    /// Why it has this kind and verdict.
    pub reason: String,
    /// The positions of its golden steps, from 0.
    pub golden_steps: Vec<usize>,
    /// Those of the candidate's.
    pub candidate_steps: Vec<usize>,
    /// For a `review`, the code by which to approve it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<String>,
    /// The edge that it is about, in the golden workflow and in the candidate.
    #[serde(skip)]
    pub edges: [Option<(Node, Node)>; 2],
    /// For a note that came, went or moved, the texts of the steps before and after it.
    #[serde(skip)]
    pub between: Option<[String; 2]>,
}

/// Scores of likeness, where 1 is the most. One that was not computed is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
pub struct Metrics {
    /// By the maximum common induced subgraph.
    pub graph_f1: Option<f64>,
    /// By the longest common run in any valid order.
    pub chain_f1: Option<f64>,
    /// Over the pairs that the golden workflow orders, from -1.
    pub kendall_tau: Option<f64>,
    /// Over the words of all steps.
    pub bleu: Option<f64>,
    /// Likewise.
    pub gleu: Option<f64>,
    /// Over the vectors of their tokens.
    pub bertscore: Option<f64>,
    /// The mean of an LLM's four marks, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<f64>,
}

/// The name of one of the [`Metrics`].
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Metric {
    GraphF1,
    ChainF1,
    KendallTau,
    Bleu,
    Gleu,
    Bertscore,
    Judge,
}

/// An LLM's marks, each from 1 to 5. They never move the verdict.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    /// Whether the steps do what the golden ones do.
    pub correctness: u8,
    /// Whether all are there.
    pub completeness: u8,
    /// Whether they come in a valid order.
    pub order: u8,
    /// Whether they are as plain to follow.
    pub clarity: u8,
    /// In its own words, unchecked.
    pub reason: String,
}

impl Diff {
    /// The result for one pair, or with `summary` and `workflows` filled in, for two sets.
    pub fn new(whole: Comparison) -> Self {
        Self {
            schema: "tracewhy.workflow-diff/1",
            whole,
            summary: None,
            workflows: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Each pair that was compared.
    pub fn pairs(&self) -> &[Comparison] {
        match self.summary {
            Some(_) => &self.workflows,
            None => std::slice::from_ref(&self.whole),
        }
    }
}

impl Comparison {
    /// What a message about it begins with: in a set, its id and a colon.
    pub fn prefix(&self) -> String {
        self.id
            .as_ref()
            .map(|id| format!("{id}: "))
            .unwrap_or_default()
    }
}

impl Verdict {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        ["same", "review", "changed"][self as usize]
    }
}

impl ChangeKind {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Added => "added",
            Self::Merged => "merged",
            Self::Split => "split",
            Self::Reordered => "reordered",
            Self::Rewired => "rewired",
            Self::Altered => "altered",
            Self::Reworded => "reworded",
        }
    }
}

impl Metric {
    /// The structural ones first.
    pub const ALL: [Self; 7] = [
        Self::GraphF1,
        Self::ChainF1,
        Self::KendallTau,
        Self::Bleu,
        Self::Gleu,
        Self::Bertscore,
        Self::Judge,
    ];

    /// As people write it.
    pub fn title(self) -> &'static str {
        match self {
            Self::GraphF1 => "Graph F1",
            Self::ChainF1 => "Chain F1",
            Self::KendallTau => "Kendall's tau",
            Self::Bleu => "BLEU",
            Self::Gleu => "GLEU",
            Self::Bertscore => "BERTScore",
            Self::Judge => "Judge",
        }
    }
}

impl Metrics {
    /// Each as a function gives it.
    pub fn from_fn(value: impl FnMut(Metric) -> Option<f64>) -> Self {
        let [
            graph_f1,
            chain_f1,
            kendall_tau,
            bleu,
            gleu,
            bertscore,
            judge,
        ] = Metric::ALL.map(value);
        Self {
            graph_f1,
            chain_f1,
            kendall_tau,
            bleu,
            gleu,
            bertscore,
            judge,
        }
    }

    /// One by its name.
    pub fn get(&self, metric: Metric) -> Option<f64> {
        match metric {
            Metric::GraphF1 => self.graph_f1,
            Metric::ChainF1 => self.chain_f1,
            Metric::KendallTau => self.kendall_tau,
            Metric::Bleu => self.bleu,
            Metric::Gleu => self.gleu,
            Metric::Bertscore => self.bertscore,
            Metric::Judge => self.judge,
        }
    }
}

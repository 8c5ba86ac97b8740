//! The question that `causal effect` is asked.

use crate::results::{ErrorKind, Learner, Method, Target};

/// What to estimate, and how. A column may also be given as `x^2` or `a*b`.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct EffectOptions {
    /// The settings whose effects are wanted.
    pub treatments: Vec<String>,
    /// The column that they act on.
    pub outcome: String,
    /// The covariates.
    pub adjust: Vec<String>,
    /// Columns of numbers that are codes.
    pub categorical: Vec<String>,
    /// The arm that the others are compared with.
    pub control: Option<String>,
    /// The only arm to compare with the control.
    pub treated: Option<String>,
    /// Fit one slope to a treatment with few values, and do not compare them by level.
    pub continuous: bool,
    /// Without it, one is chosen from the data.
    pub method: Option<Method>,
    /// Whom the effect is averaged over. Without it, all rows.
    pub target: Option<Target>,
    /// What `dml` and `aipw` cross-fit.
    pub learner: Option<Learner>,
    /// A DAG as `a -> b; b -> c`, DOT or Mermaid, or the path of a file that holds one.
    pub dag: Option<String>,
    /// Columns that move the treatment, and reach the outcome in no other way.
    pub instruments: Vec<String>,
    /// Columns through which the whole effect passes.
    pub mediators: Vec<String>,
    /// What is followed over time.
    pub unit: Option<String>,
    /// The period.
    pub time: Option<String>,
    /// Rows that share a value of this column are not independent.
    pub cluster: Option<String>,
    /// The known chance of treatment: a number, or a column.
    pub propensity: Option<String>,
    /// Holds the chances of treatment this far from 0 and from 1.
    pub clip: Option<f64>,
    /// Another form of standard error.
    pub errors: Option<ErrorKind>,
    /// For cross-fitting: a number, or a column that gives each row's fold. Without it, 5.
    pub folds: Option<String>,
    /// Also estimate the effect in each group of this column.
    pub by: Option<String>,
    /// A column to weigh the outcome against.
    pub cost: Option<String>,
    /// Whether the best set-up is that with the lowest outcome.
    pub lower_is_better: bool,
    /// Also run the refuters, and say how strong a hidden confounder would have to be.
    pub refute: bool,
    /// The refits of each refuter. Without it, 100, or 40 with a flexible learner.
    pub draws: Option<usize>,
    /// The covariate that a hidden confounder is measured by. Without it, the strongest.
    pub benchmark: Option<String>,
    /// For folds, learners and refuters.
    pub seed: u64,
}

impl EffectOptions {
    /// The effect of one column on another, with nothing adjusted for.
    pub fn new(treatment: &str, outcome: &str) -> Self {
        Self {
            treatments: vec![treatment.to_owned()],
            outcome: outcome.to_owned(),
            ..Self::default()
        }
    }
}

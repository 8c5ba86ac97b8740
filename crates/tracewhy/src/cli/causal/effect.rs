//! `causal effect`.

use std::path::Path;

use crate::causal::{self, EffectOptions, ErrorKind, Learner, Method, Target};
use clap::Args;

use super::{Common, one_of};
use crate::cli::answer::{Answer, Of};
use crate::cli::output::Failure;

const DESIGN: &str = "Design";
const TUNING: &str = "Tuning";
const CHECKS: &str = "Checks";

#[derive(Debug, Args)]
pub(crate) struct Effect {
    /// The setting whose effect is wanted, or several
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', required = true)]
    treatment: Vec<String>,
    /// The column that it acts on: numbers, or yes and no
    #[arg(long, value_name = "COLUMN")]
    outcome: String,
    /// What affects both. Write x^2 for a square, and a*b for a product
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    adjust: Vec<String>,
    /// A causal graph to take that from: 'a -> b; b -> c', or a DOT or Mermaid file
    #[arg(long, value_name = "DAG")]
    dag: Option<String>,
    /// How to estimate it [default: chosen from the data, with the reason]
    #[arg(long, ignore_case = true, value_parser = one_of!(Method))]
    method: Option<Method>,
    /// Average over all rows, or over the treated ones [default: ate]
    #[arg(long, ignore_case = true, value_parser = one_of!(Target))]
    target: Option<Target>,
    /// The arm to compare with [default: no, control, baseline or else the lowest]
    #[arg(long, value_name = "VALUE")]
    control: Option<String>,
    /// The only arm to compare with the control
    #[arg(long, value_name = "VALUE")]
    treated: Option<String>,
    /// Columns of numbers that are codes, and not quantities
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    categorical: Vec<String>,
    /// Fit one slope to a treatment with few values, and do not compare them as arms
    #[arg(long)]
    continuous: bool,
    /// Also give the effect in each group of this column
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// Weigh the outcome against this column, and give the Pareto front
    #[arg(long, value_name = "COLUMN")]
    cost: Option<String>,
    /// The best set-up is that with the lowest outcome
    #[arg(long)]
    lower_is_better: bool,
    /// For whatever is drawn at random
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Treat rows that share a value of this column as one unit of evidence
    #[arg(long, value_name = "COLUMN", help_heading = DESIGN)]
    cluster: Option<String>,
    /// The known chance of treatment, as a number or a column
    #[arg(long, value_name = "CHANCE", help_heading = DESIGN)]
    propensity: Option<String>,
    /// What moves the treatment, and reaches the outcome in no other way
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = DESIGN)]
    instrument: Vec<String>,
    /// What the whole effect passes through, for the front door
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = DESIGN)]
    mediator: Vec<String>,
    /// What is followed over time, for a difference in differences
    #[arg(long, value_name = "COLUMN", help_heading = DESIGN)]
    unit: Option<String>,
    /// The period, for the same
    #[arg(long, value_name = "COLUMN", help_heading = DESIGN)]
    time: Option<String>,
    /// What dml and aipw cross-fit [default for dml: boosted]
    #[arg(long, ignore_case = true, value_parser = one_of!(Learner), help_heading = TUNING)]
    learner: Option<Learner>,
    /// The number of folds, or a column of each row's fold [default: 5]
    #[arg(long, value_name = "FOLDS", help_heading = TUNING)]
    folds: Option<String>,
    /// Hold chances of treatment this far from 0 and 1 [default: 0, or 0.01 if learned]
    #[arg(long, value_name = "CHANCE", help_heading = TUNING)]
    clip: Option<f64>,
    /// Another form of standard error. known-weights takes IPW's weights as known
    #[arg(long, ignore_case = true, value_parser = one_of!(ErrorKind), help_heading = TUNING)]
    errors: Option<ErrorKind>,
    /// Refit with a placebo, a random cause and subsets, and size a hidden confounder
    #[arg(long, help_heading = CHECKS)]
    refute: bool,
    /// The refits of each refuter [default: 100, or 40 with a flexible learner]
    #[arg(long, value_name = "N", help_heading = CHECKS)]
    draws: Option<usize>,
    /// The covariate to measure a hidden confounder by [default: the strongest]
    #[arg(long, value_name = "COLUMN", help_heading = CHECKS)]
    benchmark: Option<String>,
    #[command(flatten)]
    common: Common,
}

impl Effect {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        let data = self
            .common
            .data(&None, self.dag.as_deref().map(Path::new))?;
        let mut options = EffectOptions::default();
        options.treatments.clone_from(&self.treatment);
        options.outcome.clone_from(&self.outcome);
        options.adjust.clone_from(&self.adjust);
        options.dag.clone_from(&self.dag);
        options.method = self.method;
        options.target = self.target;
        options.control.clone_from(&self.control);
        options.treated.clone_from(&self.treated);
        options.categorical.clone_from(&self.categorical);
        options.continuous = self.continuous;
        options.by.clone_from(&self.by);
        options.cost.clone_from(&self.cost);
        options.lower_is_better = self.lower_is_better;
        options.seed = self.seed;
        options.cluster.clone_from(&self.cluster);
        options.propensity.clone_from(&self.propensity);
        options.instruments.clone_from(&self.instrument);
        options.mediators.clone_from(&self.mediator);
        options.unit.clone_from(&self.unit);
        options.time.clone_from(&self.time);
        options.learner = self.learner;
        options.folds.clone_from(&self.folds);
        options.clip = self.clip;
        options.errors = self.errors;
        options.refute = self.refute;
        options.draws = self.draws;
        options.benchmark.clone_from(&self.benchmark);
        let result = causal::effect(&data, &options)?;
        Ok(Of::report(result, &self.common.report, |result, _| {
            tracewhy_causal::report::effect_report(result)
        })
        .warning(|it| &it.warnings))
    }
}

//! `causal uplift`.

use std::path::PathBuf;

use crate::causal::{self, Learner, UpliftMethod, UpliftOptions};
use clap::Args;

use super::{Common, one_of};
use crate::cli::answer::{Answer, Of};
use crate::cli::flags::OUTPUT;
use crate::cli::output::{self, Failure};

#[derive(Debug, Args)]
pub(crate) struct Uplift {
    /// The setting that is chosen
    #[arg(long, value_name = "COLUMN")]
    treatment: String,
    /// The column that it acts on: numbers, or yes and no
    #[arg(long, value_name = "COLUMN")]
    outcome: String,
    /// What is known of a row before it is treated, confounders included
    #[arg(
        long,
        value_name = "COLUMNS",
        value_delimiter = ',',
        visible_alias = "adjust"
    )]
    features: Vec<String>,
    /// The methods to compare [default: all]
    #[arg(long, ignore_case = true, value_delimiter = ',', value_parser = one_of!(UpliftMethod))]
    method: Vec<UpliftMethod>,
    /// What they are built on [default: boosted]
    #[arg(long, ignore_case = true, value_parser = one_of!(Learner))]
    learner: Option<Learner>,
    /// The arm to compare with [default: no, control, baseline or else the lowest]
    #[arg(long, value_name = "VALUE")]
    control: Option<String>,
    /// The only arm to compare with the control
    #[arg(long, value_name = "VALUE")]
    treated: Option<String>,
    /// Columns of numbers that are codes, and not quantities
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    categorical: Vec<String>,
    /// Also draw the curve of these scores, from elsewhere
    #[arg(long, value_name = "COLUMN")]
    score: Option<String>,
    /// The known chance of treatment, as a number or a column
    #[arg(long, value_name = "CHANCE")]
    propensity: Option<String>,
    /// Hold chances of treatment this far from 0 and 1 [default: 0.01 if learned]
    #[arg(long, value_name = "CHANCE")]
    clip: Option<f64>,
    /// Treat rows that share a value of this column as one unit of evidence
    #[arg(long, value_name = "COLUMN")]
    cluster: Option<String>,
    /// What treating one row costs, in units of the outcome
    #[arg(long, value_name = "AMOUNT", default_value_t = 0.0)]
    cost_per_row: f64,
    /// A lower outcome is a gain
    #[arg(long)]
    lower_is_better: bool,
    /// The most segments of the rule [default: 4]
    #[arg(long, value_name = "N")]
    segments: Option<usize>,
    /// Also write CSV, with each row's effect by the first method
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    table: Option<PathBuf>,
    /// For whatever is drawn at random
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    common: Common,
}

impl Uplift {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        let data = self.common.data(&self.table, None)?;
        let mut options = UpliftOptions::default();
        options.treatment.clone_from(&self.treatment);
        options.outcome.clone_from(&self.outcome);
        options.features.clone_from(&self.features);
        options.methods.clone_from(&self.method);
        options.learner = self.learner;
        options.control.clone_from(&self.control);
        options.treated.clone_from(&self.treated);
        options.categorical.clone_from(&self.categorical);
        options.score.clone_from(&self.score);
        options.propensity.clone_from(&self.propensity);
        options.clip = self.clip;
        options.cluster.clone_from(&self.cluster);
        options.cost_per_row = self.cost_per_row;
        options.lower_is_better = self.lower_is_better;
        options.segments = self.segments;
        options.seed = self.seed;
        options.row_effects = self.table.is_some();
        let result = causal::uplift(&data, &options)?;
        if let Some(path) = &self.table {
            output::write_file(path, &tracewhy_causal::report::uplift_csv(&result))?;
        }
        Ok(Of::report(result, &self.common.report, |result, _| {
            tracewhy_causal::report::uplift_report(result)
        })
        .warning(|it| &it.warnings))
    }
}

//! `causal shap`.

use std::path::PathBuf;

use crate::causal::{self, Learner, ShapMethod, ShapOptions};
use clap::Args;

use super::{Common, one_of};
use crate::cli::answer::{Answer, Of};
use crate::cli::flags::OUTPUT;
use crate::cli::output::{self, Failure};

#[derive(Debug, Args)]
pub(crate) struct Shap {
    /// The column to predict [default: score]
    #[arg(long, value_name = "COLUMN")]
    outcome: Option<String>,
    /// What to predict it from [default: all but ids; for runs, their settings or components]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    features: Vec<String>,
    /// Columns of numbers that are codes, and not quantities
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    categorical: Vec<String>,
    /// How to work out the values [default: tree, for trees]
    #[arg(long, ignore_case = true, value_parser = one_of!(ShapMethod))]
    method: Option<ShapMethod>,
    /// What to fit [default: boosted]
    #[arg(long, ignore_case = true, value_parser = one_of!(Learner))]
    learner: Option<Learner>,
    /// Explain these trees, and fit nothing
    #[arg(long, value_name = "FILE")]
    trees: Option<PathBuf>,
    /// A column of yes and no that marks the background rows [default: 100 are drawn]
    #[arg(long, value_name = "COLUMN")]
    background: Option<String>,
    /// How many rows to explain [default: up to 10000 by trees, fewer otherwise]
    #[arg(long, value_name = "N")]
    rows: Option<usize>,
    /// Also write CSV, with each explained row's values
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    table: Option<PathBuf>,
    /// For whatever is drawn at random
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    common: Common,
}

impl Shap {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        let data = self.common.data(&self.table, self.trees.as_deref())?;
        let mut options = ShapOptions::default();
        options.outcome.clone_from(&self.outcome);
        options.features.clone_from(&self.features);
        options.categorical.clone_from(&self.categorical);
        options.method = self.method;
        options.learner = self.learner;
        options.trees.clone_from(&self.trees);
        options.background.clone_from(&self.background);
        options.rows = self.rows;
        options.seed = self.seed;
        let result = causal::shap(&data, &options)?;
        if let Some(path) = &self.table {
            output::write_file(path, &tracewhy_causal::report::shap_csv(&result))?;
        }
        Ok(Of::report(result, &self.common.report, |result, _| {
            tracewhy_causal::report::shap_report(result)
        })
        .warning(|it| &it.warnings))
    }
}

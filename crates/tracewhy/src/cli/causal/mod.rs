//! The `causal` commands.

mod discover;
mod effect;
mod paths;
mod shap;
mod uplift;

use std::path::{Path, PathBuf};

use crate::causal::Data;
use clap::{Args, Subcommand};

use crate::cli::answer::Answer;
use crate::cli::flags::{ReportFlags, RunFlags};
use crate::cli::output::{self, Failure};

/// Parses one of the named values of a type, and lists them in the help.
macro_rules! one_of {
    ($type:ty) => {
        clap::builder::TypedValueParser::try_map(
            clap::builder::PossibleValuesParser::new(<$type>::ALL.iter().map(|it| it.name())),
            |name| name.parse::<$type>(),
        )
    };
}
use one_of;

#[derive(Debug, Subcommand)]
pub(crate) enum Causal {
    /// Estimate the effect of a setting that was not assigned at random
    #[command(after_help = r"Examples:
  tracewhy causal effect examples/causal/temperature.csv \
    --treatment temperature --outcome consistency --adjust query_type \
    --refute
  tracewhy causal effect examples/causal/prompts.csv --treatment prompt \
    --outcome score --by complexity
  tracewhy causal effect runs.csv --treatment cache --outcome passed \
    --dag 'load -> cache -> passed; load -> passed'")]
    Effect(Box<effect::Effect>),
    /// Find who gains from a setting and who is harmed, and a rule for whom to give it
    #[command(after_help = r"Examples:
  tracewhy causal uplift examples/causal/prompts.csv --treatment prompt \
    --outcome score --features complexity,length")]
    Uplift(uplift::Uplift),
    /// Say which columns a predictor of the outcome leans on, by Shapley values
    #[command(after_help = r"Examples:
  tracewhy causal shap examples/causal/settings.csv --outcome score \
    --features prompt,retries,difficulty
  tracewhy causal shap examples/agent/baseline examples/agent/candidate")]
    Shap(shap::Shap),
    /// Share out successes among the steps of paths, or among an agent's tools
    #[command(after_help = "Examples:
  tracewhy causal paths examples/agent/candidate")]
    Paths(paths::Paths),
    /// Suggest a causal graph, as hypotheses to test
    #[command(after_help = r"Examples:
  tracewhy causal discover examples/causal/settings.csv --method ges \
    --html graph.html")]
    Discover(discover::Discover),
}

impl Causal {
    pub(crate) fn run(&self) -> Result<Answer, Failure> {
        match self {
            Self::Effect(it) => it.run(),
            Self::Uplift(it) => it.run(),
            Self::Shap(it) => it.run(),
            Self::Paths(it) => it.run(),
            Self::Discover(it) => it.run(),
        }
    }
}

/// The flags that every one of them has.
#[derive(Debug, Args)]
struct Common {
    /// CSV, TSV, Parquet, JSON lines, an .xlsx workbook, agent runs, or - for standard input. Several
    /// are stacked, with a column `input` of their names
    #[arg(required = true, value_name = "TABLE")]
    inputs: Vec<PathBuf>,
    /// The sheet of a workbook [default: the first]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    runs: RunFlags,
}

impl Common {
    /// Checks the outputs first. `table` is a further output, and `also_read` a further input.
    fn data(&self, table: &Option<PathBuf>, also_read: Option<&Path>) -> Result<Data, Failure> {
        let inputs = self.inputs.iter().chain(&self.runs.side_table).cloned();
        let inputs = Vec::from_iter(inputs.chain(also_read.map(Path::to_owned)));
        output::check_targets(&self.report.targets(&[("--table", table)]), &inputs)?;
        let mut data = Data::new(&self.inputs);
        data.sheet.clone_from(&self.sheet);
        data.fields.clone_from(&self.runs.field);
        data.side_tables.clone_from(&self.runs.side_table);
        Ok(data)
    }
}

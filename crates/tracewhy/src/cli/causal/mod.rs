//! The `causal` commands.

mod discover;
mod effect;
mod paths;
mod shap;
mod uplift;

use std::path::{Path, PathBuf};

use crate::causal::Data;
use clap::{Args, Subcommand};
use serde::Serialize;
use tracewhy_report::Sheet;

use crate::cli::answer::{Answer, Of};
use crate::cli::args::parse_pair;
use crate::cli::output::{self, Failure};

const INPUT: &str = "Input and output";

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
    #[command(after_help = "Examples:
  tracewhy causal effect examples/causal/temperature.csv --treatment temperature --outcome consistency --adjust query_type --refute
  tracewhy causal effect examples/causal/prompts.csv --treatment prompt --outcome score --by complexity
  tracewhy causal effect runs.csv --treatment cache --outcome passed --dag 'load -> cache -> passed; load -> passed'")]
    Effect(Box<effect::Effect>),
    /// Find who gains from a setting and who is harmed, and a rule for whom to give it
    #[command(after_help = "Example:
  tracewhy causal uplift examples/causal/prompts.csv --treatment prompt --outcome score --features complexity,length")]
    Uplift(uplift::Uplift),
    /// Say which columns a predictor of the outcome leans on, by Shapley values
    #[command(after_help = "Examples:
  tracewhy causal shap examples/causal/settings.csv --outcome score --features prompt,retries,difficulty
  tracewhy causal shap examples/agent/baseline examples/agent/candidate")]
    Shap(shap::Shap),
    /// Share out successes among the steps of paths, or among an agent's tools
    #[command(after_help = "Example:
  tracewhy causal paths examples/agent/candidate")]
    Paths(paths::Paths),
    /// Suggest a causal graph, as hypotheses to test
    #[command(after_help = "Example:
  tracewhy causal discover examples/causal/settings.csv --method ges --html graph.html")]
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
    #[arg(long, value_name = "NAME", help_heading = INPUT)]
    sheet: Option<String>,
    /// For agent runs: name the key that holds a field, as in task=eval.case_id. May be repeated
    #[arg(long, value_name = "NAME=KEY", value_parser = parse_pair, help_heading = INPUT)]
    field: Vec<(String, String)>,
    /// For agent runs: a table of task ids, scores and other fields. May be repeated
    #[arg(long, value_name = "FILE", help_heading = INPUT)]
    side_table: Vec<PathBuf>,
    /// Print one JSON document
    #[arg(long, help_heading = INPUT)]
    json: bool,
    /// Also write a self-contained page, with plots
    #[arg(long, value_name = "FILE", help_heading = INPUT)]
    html: Option<PathBuf>,
}

impl Common {
    /// Checks the outputs first. `table` is a further output, and `also_read` a further input.
    fn data(&self, table: Option<&Path>, also_read: Option<&Path>) -> Result<Data, Failure> {
        let table = Vec::from_iter(table.map(|it| ("--output", it)));
        let targets = Vec::from_iter(
            self.html
                .as_deref()
                .map(|it| ("--html", it))
                .into_iter()
                .chain(table.clone()),
        );
        let inputs = Vec::from_iter(
            self.inputs
                .iter()
                .chain(&self.side_table)
                .cloned()
                .chain(also_read.map(Path::to_owned)),
        );
        output::check_outside(&table, &inputs)?;
        output::check_targets(&targets, &inputs)?;
        let mut data = Data::new(&self.inputs);
        (data.sheet, data.fields, data.side_tables) = (
            self.sheet.clone(),
            self.field.clone(),
            self.side_table.clone(),
        );
        Ok(data)
    }

    fn show<T: Serialize + Send + Sync + 'static>(
        &self,
        result: T,
        sheet: fn(&T) -> Sheet,
    ) -> Of<T> {
        Of::new(result, self.json, move |it, width| sheet(it).text(width))
            .html(&self.html, move |it| sheet(it).html())
    }
}

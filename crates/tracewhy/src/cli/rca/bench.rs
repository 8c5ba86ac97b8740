//! The `rca bench` command.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use crate::rca::BenchOptions;
use clap::Args;

use super::investigate::AgentFlags;
use crate::cli::Host;
use crate::cli::answer::{Answer, Of};
use crate::cli::flags::{OUTPUT, ReportFlags, TelemetryFlags, parse_duration};
use crate::cli::llm::LlmFlags;
use crate::cli::output::{self, Failure, Progress};

#[derive(Debug, Args)]
pub(crate) struct Bench {
    /// A folder with case folders in it, at any depth
    #[arg(value_name = "DIR")]
    benchmark: PathBuf,
    /// Your own method. It reads the case's folder and the task as JSON, and prints an answer.
    /// {case} in an argument stands for that folder
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    /// Any of explain, ranking, plain, guarded and assisted [default: explain,ranking]
    #[arg(long, value_name = "METHOD", value_delimiter = ',')]
    method: Vec<String>,
    /// Keep each run here. Running again resumes, and earlier methods stay on the leaderboard
    #[arg(short, long, value_name = "DIR", help_heading = OUTPUT)]
    output: Option<PathBuf>,
    /// The command's name on the leaderboard, and a prefix for the agent's modes
    #[arg(long)]
    name: Option<String>,
    /// Stop the command after this long on one case [default: 30m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    time_limit: Option<Duration>,
    /// Run again the cases on which a method gave no answer
    #[arg(long)]
    retry_errors: bool,
    /// The metric that ranks the methods
    #[arg(long, value_name = "METRIC", default_value_t = BenchOptions::default().rank_by)]
    rank_by: String,
    /// How many cases to work on at once [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Resources")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    scoring: super::score::ScoringFlags,
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    llm: LlmFlags,
    #[command(flatten)]
    reading: TelemetryFlags,
}

impl Bench {
    pub(super) fn asked(&self) -> Result<BenchOptions, Failure> {
        let mut asked = BenchOptions::default();
        asked.methods.clone_from(&self.method);
        asked.command.clone_from(&self.command);
        asked.name.clone_from(&self.name);
        asked.output.clone_from(&self.output);
        asked.rank_by.clone_from(&self.rank_by);
        asked.time_limit = self.time_limit.unwrap_or(asked.time_limit);
        asked.llm = self.llm.named()?;
        asked.agent = self.agent.options();
        asked.scoring = self.scoring.options(&self.reading);
        asked.retry_errors = self.retry_errors;
        asked.jobs = self.jobs;
        Ok(asked)
    }

    pub(super) fn run(&self, host: &Host) -> Result<Answer, Failure> {
        output::check_targets(
            &self.report.targets(&[]),
            std::slice::from_ref(&self.benchmark),
        )?;
        let mut asked = self.asked()?;
        asked.scoring.reading.workers.clone_from(&host.workers);
        let bar = Progress::new();
        let board = crate::rca::bench(&self.benchmark, &asked, move |done, of| {
            bar.show("ran", done, of)
        })?;
        Ok(Of::report(board, &self.report, |result, _| {
            tracewhy_rca::report::leaderboard_report(result)
        })
        .warning(|it| &it.warnings))
    }
}

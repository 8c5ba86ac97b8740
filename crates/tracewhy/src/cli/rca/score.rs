//! The `rca score` command.

use std::path::PathBuf;

use crate::rca::{ScoreOptions, Scored};
use clap::Args;

use crate::cli::answer::{Answer, Of};
use crate::cli::flags::{JsonFlag, TelemetryFlags};
use crate::cli::output::Failure;

#[derive(Debug, Args)]
pub(crate) struct Score {
    /// An answer or a run, - for standard input, or many: a folder, or one on each line
    answer: PathBuf,
    /// A case folder, a true graph, a benchmark, or an index of runs
    case: PathBuf,
    #[command(flatten)]
    scoring: ScoringFlags,
    #[command(flatten)]
    printed: JsonFlag,
    #[command(flatten)]
    reading: TelemetryFlags,
}

#[derive(Debug, Args)]
pub(super) struct ScoringFlags {
    /// Take older true graphs with their defects, as the benchmark's own code does
    #[arg(long)]
    faithful: bool,
    /// Do not run the queries that an answer cites
    #[arg(long)]
    no_sql: bool,
}

impl ScoringFlags {
    pub(super) fn options(&self, reading: &TelemetryFlags) -> ScoreOptions {
        let mut options = ScoreOptions::default();
        (options.faithful, options.run_sql) = (self.faithful, !self.no_sql);
        options.reading = reading.options();
        options
    }
}

impl Score {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        let options = self.scoring.options(&self.reading);
        let scored = crate::rca::score(&self.answer, &self.case, &options)?;
        Ok(Of::new(scored, &self.printed, |scored, width| {
            tracewhy_rca::report::score_report(scored).text(width)
        })
        .warning(|it| match it {
            Scored::One(score) => &score.warnings,
            Scored::Many(scores) => &scores.warnings,
        }))
    }
}

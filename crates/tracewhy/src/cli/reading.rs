//! The inputs of `explain` and `sql`, which read alike.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::flags::{DirectionFlags, RunFlags, SplitFlag, TelemetryFlags};
use crate::{Options, Subject};

#[derive(Debug, Clone, Copy, ValueEnum)]
enum ReadAs {
    Agents,
    Services,
}

#[derive(Debug, Args)]
pub(super) struct InputFlags {
    /// A baseline and a candidate, one set of agent runs, one case folder, or one continuous
    /// recording. Each is a file, a folder, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// What the inputs are records of [default: what they hold]
    #[arg(long = "as", value_name = "KIND", ignore_case = true)]
    subject: Option<ReadAs>,
    #[command(flatten)]
    pub runs: RunFlags,
    #[command(flatten)]
    directions: DirectionFlags,
    #[command(flatten)]
    split: SplitFlag,
    #[command(flatten)]
    telemetry: TelemetryFlags,
}

impl InputFlags {
    pub(super) fn options(&self) -> Options {
        Options {
            subject: self.subject.map(|subject| match subject {
                ReadAs::Agents => Subject::Agents,
                ReadAs::Services => Subject::Services,
            }),
            at: self.split.at,
            ..self
                .directions
                .add_to(self.runs.add_to(self.telemetry.options()))
        }
    }
}

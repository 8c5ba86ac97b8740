//! The `rca grade` command.

use std::path::PathBuf;

use crate::rca::{GradeOptions, Graded};
use clap::Args;

use crate::cli::answer::{Answer, Of};
use crate::cli::flags::ReportFlags;
use crate::cli::output::{self, Failure};

#[derive(Debug, Args)]
pub(crate) struct Grade {
    /// A run's log or list of messages, - for standard input, a folder of runs, or an index of them
    run: PathBuf,
    /// A true graph, a case folder, a benchmark, or lines of an index. An index needs none
    #[arg(long, value_name = "GRAPH")]
    truth: Option<PathBuf>,
    /// Take older true graphs with their defects, as the benchmark's own code does
    #[arg(long)]
    faithful: bool,
    #[command(flatten)]
    report: ReportFlags,
}

impl Grade {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        let targets = self.report.targets(&[]);
        let inputs: Vec<_> = self.truth.iter().chain([&self.run]).cloned().collect();
        output::check_targets(&targets, &inputs)?;
        let mut options = GradeOptions::default();
        options.faithful = self.faithful;
        let graded = crate::rca::grade(&self.run, self.truth.as_deref(), &options)?;
        let runs = match &graded {
            Graded::One(grade) => std::slice::from_ref(&**grade),
            Graded::Many(grades) => &grades.runs[..],
        };
        // An index names further inputs.
        output::check_targets(
            &targets,
            &Vec::from_iter(runs.iter().map(|it| it.run.clone().into())),
        )?;
        let answer = Of::report(graded, &self.report, tracewhy_rca::report::grade_report);
        Ok(answer.warning(|it| match it {
            Graded::One(grade) => &grade.warnings,
            Graded::Many(grades) => &grades.warnings,
        }))
    }
}

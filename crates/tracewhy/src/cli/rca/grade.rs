//! The `rca grade` command.

use std::path::PathBuf;

use clap::Args;
use tracewhy::rca::{GradeOptions, Graded};

use crate::output::{self, Failure};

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
    /// Print one JSON document, with each round and query
    #[arg(long)]
    json: bool,
    /// Also write a self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Grade {
    pub(super) fn run(&self) -> Result<(), Failure> {
        let targets = Vec::from_iter(self.html.as_deref().map(|path| ("--html", path)));
        let inputs: Vec<_> = self.truth.iter().chain([&self.run]).cloned().collect();
        output::check_targets(&targets, &inputs)?;
        let mut options = GradeOptions::default();
        options.faithful = self.faithful;
        let graded = tracewhy::rca::grade(&self.run, self.truth.as_deref(), &options)?;
        let (runs, warnings) = match &graded {
            Graded::One(grade) => (std::slice::from_ref(&**grade), &grade.warnings),
            Graded::Many(grades) => (&grades.runs[..], &grades.warnings),
        };
        if let Some(path) = &self.html {
            // An index names further inputs.
            output::check_targets(
                &targets,
                &Vec::from_iter(runs.iter().map(|it| it.run.clone().into())),
            )?;
            output::write_file(path, &tracewhy_report::grade_html(&graded)?)?;
        }
        let text = |width| tracewhy_report::grade_text(&graded, width);
        super::print(&graded, self.json, text, warnings)
    }
}

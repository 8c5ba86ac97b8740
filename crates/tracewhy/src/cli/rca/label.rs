//! The `rca label` command.

use std::path::PathBuf;

use clap::Args;

use super::flags::{InjectionFlags, RulesFlag};
use crate::cli::answer::{Answer, Of};
use crate::cli::flags::{OUTPUT, ReportFlags, TelemetryFlags};
use crate::cli::output::{self, Failure};

/// The one file of a case that labelling may write anew, since no command reads it as telemetry.
const GRAPH: &str = "causal_graph.json";

#[derive(Debug, Args)]
pub(crate) struct Label {
    /// A case folder, or a continuous recording: a file, a folder, or - for standard input
    #[arg(value_name = "CASE")]
    input: PathBuf,
    /// Also write the paths, as a benchmark's causal_graph.json
    #[arg(short, long, value_name = "FILE", help_heading = OUTPUT)]
    output: Option<PathBuf>,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    rules: RulesFlag,
    #[command(flatten)]
    injection: InjectionFlags,
    #[command(flatten)]
    reading: TelemetryFlags,
}

impl Label {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        self.check_targets()?;
        let (injected, options) = (self.injection.injected(), self.reading.options());
        let label = crate::rca::label(&self.input, &injected, &self.rules.rules()?, &options)?;
        if let Some(path) = &self.output {
            output::write_file(path, &output::json(&label.causal_graph())?)?;
        }
        let answer = Of::report(label, &self.report, tracewhy_rca::report::label_report);
        Ok(answer.warning(|it| &it.warnings))
    }

    fn check_targets(&self) -> Result<(), Failure> {
        let mut targets = self.report.targets(&[("--output", &self.output)]);
        let mut inputs = Vec::from_iter(
            [&self.injection.injection, &self.rules.file]
                .into_iter()
                .flatten()
                .cloned(),
        );
        output::check_targets(&targets, &inputs)?;
        targets.retain(|(_, path)| !(path.ends_with(GRAPH) && self.input.is_dir()));
        inputs.push(self.input.clone());
        output::check_targets(&targets, &inputs)
    }
}

//! The `rca label` command.

use std::path::PathBuf;

use clap::Args;

use super::flags::{InjectionFlags, ReadingFlags, RulesFlag};
use crate::cli::answer::{Answer, Of};
use crate::cli::output::{self, Failure};

/// The one file of a case that labelling may write anew, since no command reads it as telemetry.
const GRAPH: &str = "causal_graph.json";

#[derive(Debug, Args)]
pub(crate) struct Label {
    /// A case folder, or a continuous recording: a file, a folder, or - for standard input
    #[arg(value_name = "CASE")]
    input: PathBuf,
    /// Also write the paths, as a benchmark's causal_graph.json
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print one JSON document, with every dropped candidate and the query for each claim
    #[arg(long)]
    json: bool,
    /// Also write a self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    rules: RulesFlag,
    #[command(flatten)]
    injection: InjectionFlags,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Label {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        self.check_targets()?;
        let (experiment, options) = (self.injection.experiment(), self.reading.options());
        let label = crate::rca::label(&self.input, &experiment, &self.rules.rules()?, &options)?;
        if let Some(path) = &self.output {
            output::write_file(path, &output::json(&label.causal_graph())?)?;
        }
        let answer = Of::new(label, self.json, tracewhy_report::label_text);
        Ok(answer
            .html(&self.html, tracewhy_report::label_html)
            .warning(|it| &it.warnings))
    }

    fn check_targets(&self) -> Result<(), Failure> {
        let targets = [("-o", &self.output), ("--html", &self.html)];
        let targets = targets.map(|(flag, path)| Some((flag, path.as_deref()?)));
        let mut targets: Vec<_> = targets.into_iter().flatten().collect();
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

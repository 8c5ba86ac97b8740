//! `workflow calibrate`.

use std::path::PathBuf;

use crate::workflow::{self, CalibrateOptions};
use clap::Args;

use super::{ModelFlags, VariantFlags, parse_share};
use crate::cli::answer::{Answer, Of};
use crate::cli::flags::{OUTPUT, ReportFlags};
use crate::cli::llm::LlmFlags;
use crate::cli::output::{self, Failure};

#[derive(Debug, Args)]
pub(crate) struct Calibrate {
    /// Approved workflows: a folder, a JSON-lines file, or - for standard input
    input: PathBuf,
    /// Write the calibration here, for `workflow diff --calibration`
    #[arg(short, long, value_name = "FILE", help_heading = OUTPUT)]
    output: Option<PathBuf>,
    /// The share of harmless variants on which the thresholds together may alert
    #[arg(long, value_name = "PERCENT", default_value = "5%", value_parser = parse_share)]
    false_alarms: f64,
    /// Send each variant and its workflow to the LLM, and add the curves of its marks
    #[arg(long)]
    judge: bool,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    variants: VariantFlags,
    #[command(flatten)]
    models: ModelFlags,
    #[command(flatten)]
    llm: LlmFlags,
}

impl Calibrate {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        let targets = self.report.targets(&[("--output", &self.output)]);
        let inputs = std::slice::from_ref(&self.input);
        output::check_outside(&targets, inputs)?;
        output::check_targets(&targets, inputs)?;
        let mut options = CalibrateOptions::default();
        options.variants = self.variants.options(&self.llm)?;
        options.models = self.models.models();
        options.false_alarms = self.false_alarms;
        options.judge = self.judge.then(|| self.llm.llm()).transpose()?;
        let calibration = workflow::calibrate(&self.input, &options)?;
        if let Some(path) = &self.output {
            output::write_file(path, &output::json(&calibration)?)?;
        }
        Ok(Of::report(
            calibration,
            &self.report,
            tracewhy_workflow::report::calibration_report,
        )
        .warning(|it| &it.warnings))
    }
}

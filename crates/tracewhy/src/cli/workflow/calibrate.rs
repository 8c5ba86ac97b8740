//! `workflow calibrate`.

use std::path::PathBuf;

use crate::workflow::{self, CalibrateOptions};
use clap::Args;

use super::{ModelFlags, VariantFlags, parse_share};
use crate::cli::answer::{Answer, Of};
use crate::cli::llm::LlmFlags;
use crate::cli::output::{self, Failure};

#[derive(Debug, Args)]
pub(crate) struct Calibrate {
    /// Approved workflows: a folder, a JSON-lines file, or - for standard input
    input: PathBuf,
    /// Write the calibration here, for `workflow diff --calibration`
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The share of harmless variants on which the thresholds together may alert
    #[arg(long, value_name = "PERCENT", default_value = "5%", value_parser = parse_share)]
    false_alarms: f64,
    /// Send each variant and its workflow to the LLM, and add the curves of its marks
    #[arg(long)]
    judge: bool,
    /// Print one JSON document, which is the calibration
    #[arg(long)]
    json: bool,
    /// Also write a self-contained page, with the curves
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write the tables as Markdown
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    #[command(flatten)]
    variants: VariantFlags,
    #[command(flatten)]
    models: ModelFlags,
    #[command(flatten)]
    llm: LlmFlags,
}

impl Calibrate {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        let targets = [
            ("--output", &self.output),
            ("--html", &self.html),
            ("--markdown", &self.markdown),
        ];
        let targets: Vec<_> = targets
            .iter()
            .filter_map(|&(flag, path)| Some((flag, path.as_deref()?)))
            .collect();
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
        Ok(
            Of::new(calibration, self.json, tracewhy_report::calibration_text)
                .html(&self.html, tracewhy_report::calibration_html)
                .markdown(&self.markdown, tracewhy_report::calibration_markdown)
                .warning(|it| &it.warnings),
        )
    }
}

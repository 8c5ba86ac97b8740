//! The `rca cut` command.

use std::path::PathBuf;

use clap::Args;

use super::flags::InjectionFlags;
use crate::cli::answer::{Answer, Of};
use crate::cli::flags::{JsonFlag, OUTPUT, TelemetryFlags};
use crate::cli::output::Failure;

#[derive(Debug, Args)]
pub(crate) struct Cut {
    /// A file, a folder, or - for standard input
    #[arg(value_name = "RECORDING")]
    input: PathBuf,
    /// The case folder to make
    #[arg(short, long, value_name = "CASE", help_heading = OUTPUT)]
    output: PathBuf,
    /// The name of the system, by which `rca curate` selects [default: the injection's namespace]
    #[arg(long, value_name = "NAME")]
    system: Option<String>,
    #[command(flatten)]
    printed: JsonFlag,
    #[command(flatten)]
    injection: InjectionFlags,
    #[command(flatten)]
    reading: TelemetryFlags,
}

impl Cut {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        let (injected, options) = (self.injection.injected(), self.reading.options());
        let system = self.system.as_deref();
        let cut = crate::rca::cut(&self.input, &injected, system, &self.output, &options)?;
        let case = self.output.display().to_string();
        let text = move |it: &crate::rca::Cut, width| {
            tracewhy_rca::report::cut_report(&case, &it.faults, [&it.baseline, &it.candidate])
                .text(width)
        };
        Ok(Of::new(cut, &self.printed, text).warning(|it| &it.warnings))
    }
}

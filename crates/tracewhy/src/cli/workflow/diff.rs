//! `workflow diff`.

use std::path::{Path, PathBuf};

use crate::workflow::{self, DiffOptions, Verdict};
use clap::Args;
use tracewhy_io::Lock;

use super::ModelFlags;
use crate::Error;
use crate::cli::answer::{Answer, GATE_TRIPPED, Of};
use crate::cli::flags::{OUTPUT, ReportFlags};
use crate::cli::llm::LlmFlags;
use crate::cli::output::{self, Failure, note};

/// How many unreadable workflows of a set are named on standard error.
const MOST_ERRORS: usize = 10;

#[derive(Debug, Args)]
pub(crate) struct Diff {
    /// The approved workflow: a file, a folder or JSON-lines file of several, or - for standard input
    golden: PathBuf,
    /// The new one
    candidate: PathBuf,
    /// A file of rewordings that a person has approved
    #[arg(long, value_name = "FILE")]
    approvals: Option<PathBuf>,
    /// Add the reviews with these codes to that file; `all` adds every review
    #[arg(
        long,
        value_name = "CODE",
        value_delimiter = ',',
        requires = "approvals"
    )]
    approve: Vec<String>,
    /// Thresholds from `workflow calibrate`, below which a rewording needs a review
    #[arg(long, value_name = "FILE")]
    calibration: Option<PathBuf>,
    /// Send both workflows to the LLM, for marks on correctness, completeness, order and clarity
    #[arg(long)]
    judge: bool,
    #[command(flatten)]
    report: ReportFlags,
    /// Also write the gate's checks as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    junit: Option<PathBuf>,
    #[command(flatten)]
    models: ModelFlags,
    #[command(flatten)]
    llm: LlmFlags,
}

impl Diff {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        self.check_targets()?;
        let mut options = DiffOptions::default();
        options.models = self.models.models();
        options.approvals = self
            .approvals
            .clone()
            .filter(|it| self.approve.is_empty() || it.exists());
        options.calibration.clone_from(&self.calibration);
        let judge = self.judge.then(|| self.llm.llm()).transpose()?;
        if let Some(file) = self.approvals.as_ref().filter(|_| !self.approve.is_empty()) {
            let before = workflow::diff(&self.golden, &self.candidate, &options)?;
            // Other processes may be adding to the same file.
            let lock = Lock::acquire(file).map_err(|error| Error::writing(file, error))?;
            output::write_file(file, &workflow::approve(&before, &self.approve, file)?)?;
            drop(lock);
            note(
                "approved",
                &format!("commit {} with the workflow", file.display()),
            );
            options.approvals = Some(file.clone());
        }
        options.judge = judge;
        let diff = workflow::diff(&self.golden, &self.candidate, &options)?;
        let mut errors: Vec<_> = diff
            .workflows
            .iter()
            .filter_map(|it| it.error.clone())
            .collect();
        let status = match diff.whole.verdict {
            _ if !errors.is_empty() => Failure::BAD_INPUT,
            Verdict::Same => 0,
            Verdict::Review | Verdict::Changed => GATE_TRIPPED,
        };
        if errors.len() > MOST_ERRORS {
            let more = errors.drain(MOST_ERRORS..).count();
            errors.push(format!("and {more} more, which --json lists"));
        }
        let mut answer = Of::report(diff, &self.report, tracewhy_workflow::report::diff_report)
            .junit(&self.junit, tracewhy_workflow::report::diff_junit)
            .warning(|it| &it.warnings);
        answer
            .notes
            .extend(errors.into_iter().map(|it| ("error", it)));
        answer.status = status;
        Ok(answer)
    }

    fn check_targets(&self) -> Result<(), Failure> {
        let sides = [self.golden.clone(), self.candidate.clone()];
        let (written, read) = match self.approve.is_empty() {
            true => (&None, &self.approvals),
            false if sides.iter().any(|it| it == Path::new("-")) => {
                return Err(Failure::usage(
                    "--approve reads each side twice, which standard input does not allow".into(),
                    "give files",
                ));
            }
            false => (&self.approvals, &None),
        };
        let targets = self
            .report
            .targets(&[("--junit", &self.junit), ("--approvals", written)]);
        let inputs: Vec<_> = sides
            .iter()
            .chain(read)
            .chain(&self.calibration)
            .cloned()
            .collect();
        output::check_outside(&targets, &sides)?;
        output::check_targets(&targets, &inputs)
    }
}

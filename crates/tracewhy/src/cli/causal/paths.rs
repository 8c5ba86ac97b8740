//! `causal paths`.

use crate::causal::{self, PathsOptions};
use clap::Args;

use super::Common;
use crate::cli::answer::{Answer, Of};
use crate::cli::output::Failure;

#[derive(Debug, Args)]
pub(crate) struct Paths {
    /// The column of paths, such as 'search > read > answer' [default: path, or the runs' tools]
    #[arg(long, value_name = "COLUMN")]
    path: Option<String>,
    /// Yes and no, a score from 0 to 1, or a count of successes [default: conversions or score]
    #[arg(long, value_name = "COLUMN")]
    outcome: Option<String>,
    /// With counts, the journeys that failed [default: total_null]
    #[arg(long, value_name = "COLUMN")]
    failures: Option<String>,
    /// What the successes are worth, to share out in their place
    #[arg(long, value_name = "COLUMN")]
    value: Option<String>,
    /// What stands between two steps [default: >]
    #[arg(long, value_name = "TEXT")]
    separator: Option<String>,
    /// How many steps the Markov chain remembers [default: 1]
    #[arg(long, value_name = "N")]
    order: Option<usize>,
    #[command(flatten)]
    common: Common,
}

impl Paths {
    pub(super) fn run(&self) -> Result<Answer, Failure> {
        let data = self.common.data(&None, None)?;
        let mut options = PathsOptions::default();
        options.path.clone_from(&self.path);
        options.outcome.clone_from(&self.outcome);
        options.failures.clone_from(&self.failures);
        options.value.clone_from(&self.value);
        options.separator.clone_from(&self.separator);
        options.order = self.order;
        let result = causal::paths(&data, &options)?;
        Ok(Of::report(result, &self.common.report, |result, _| {
            tracewhy_causal::report::paths_report(result)
        })
        .warning(|it| &it.warnings))
    }
}

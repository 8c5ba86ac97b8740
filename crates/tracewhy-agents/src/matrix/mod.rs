//! Which part of an agent's work goes wrong in the runs that fail. All of it is association.

mod advice;
mod assessment;
mod base_rates;
mod deviations;
mod path;
mod single_run;
mod tally;
mod task;

use std::io;

use assessment::Assessment;
use base_rates::BaseRates;
use rayon::prelude::*;
use tally::Tally;
use tracewhy_explain::{Explanation, Verdict};
use tracewhy_model::{ComponentRow, counted};
use tracewhy_summary::Runs;

use crate::counting;
use crate::scores::{Grouping, GroupingError, Scale, describe_set};

/// How many tasks one thread takes at a time.
const BATCH: usize = 64;
/// With fewer runs than this, shares are too rough to act on.
const FEW_RUNS: u64 = 50;

/// Why one set of runs could not be explained.
#[derive(Debug, thiserror::Error)]
pub enum RunSetError {
    /// A field to group by is not there.
    #[error(transparent)]
    Grouping(#[from] GroupingError),
    /// Runs that were spilled to disk could not be read back.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Describes one set of runs: its score, and how its failures divide among the components.
pub fn explain_run_set(runs: &Runs, grouping: &Grouping) -> Result<Explanation, RunSetError> {
    let mut explanation = Explanation::default();
    let mut findings = describe_set(runs, grouping, &mut explanation.warnings)?;
    let (assessments, base_rates) = assess_all(runs)?;
    let tally = Tally::new(runs, &assessments, &base_rates);
    let mut matrix = tally.matrix();
    matrix.next_step = advice::next_step(&matrix);
    explanation.verdict = Verdict::NoBaseline;
    explanation.summary = advice::summary(&findings, &matrix);
    explanation.needed = advice::needed(&findings, tally.failed_without_reference(), matrix.failed);
    explanation.suspects = tally.suspects();
    let all = findings.sides.candidate.runs;
    if all < FEW_RUNS && matrix.failed > 0 {
        explanation.warnings.push(format!(
            "with only {}, the shares are rough; reading the failed runs will tell more",
            counted(all, "run")
        ));
    }
    explanation.warnings.extend(counting::warnings(runs));
    explanation.leave_unchecked(counting::possible_repeats(runs));
    findings.matrix = Some(matrix);
    explanation.agents = Some(findings);
    Ok(explanation)
}

/// The row of the component matrix for each of [`Runs::entries`].
pub fn component_rows(runs: &Runs) -> io::Result<Vec<ComponentRow>> {
    let (assessments, base_rates) = assess_all(runs)?;
    Ok(assessments
        .iter()
        .map(|assessment| assessment.row(&base_rates))
        .collect())
}

/// What each run shows, and what is usual in all of them.
fn assess_all(runs: &Runs) -> io::Result<(Vec<Assessment>, BaseRates)> {
    let scale = Scale::of(runs);
    let batch = |tasks: &[_]| {
        let (mut assessments, mut base_rates) = (Vec::new(), BaseRates::default());
        for each in tasks {
            assessments.extend(task::assess(runs, each, scale, &mut base_rates)?);
        }
        Ok((assessments, base_rates))
    };
    let batches: io::Result<Vec<_>> = runs.tasks().par_chunks(BATCH).map(batch).collect();
    let (mut all, mut usual) = (Vec::new(), BaseRates::default());
    for (assessments, base_rates) in batches? {
        all.extend(assessments);
        usual.merge(base_rates);
    }
    Ok((all, usual))
}

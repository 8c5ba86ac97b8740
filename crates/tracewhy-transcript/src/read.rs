//! Reads the sources of one side.

use rayon::prelude::*;
use tracewhy_input::policy::{Outcome, Policy};
use tracewhy_input::{Cause, Error, Found, ReadError, ReadReport, Source};
use tracewhy_model::run::Run;
use tracewhy_model::{Side, Unchecked, counted};
use tracewhy_telemetry::Tally;

use crate::context::Context;
use crate::error::RunError;
use crate::formats::harbor;
use crate::roles::{Role, Roles};
use crate::{RunOptions, SideTables, Transcript, file, spans};

const POLICY: Policy = Policy {
    records: "runs",
    unrelated: "not a log of runs",
    unknown: "no runs were found there",
    tolerates_loss: true,
};

/// Hands every run in `sources` to `sink`, on the current rayon pool and in no defined order.
///
/// A log that is cut off gives the runs that it has, and counts as one damaged record.
pub fn read_runs(
    sources: &[Source],
    side: Side,
    options: &RunOptions,
    tables: &SideTables,
    sink: &(impl Fn(Run) + Sync),
) -> Result<ReadReport, Error> {
    let derive = |transcript: Transcript| sink(transcript.into());
    read_all(&Context::new(
        sources,
        side,
        Roles::new(options)?,
        false,
        tables,
        &derive,
    ))
}

/// As [`read_runs`], with every id, time, request and payload that the logs have.
pub fn read_transcripts(
    sources: &[Source],
    side: Side,
    options: &RunOptions,
    tables: &SideTables,
    sink: &(impl Fn(Transcript) + Sync),
) -> Result<ReadReport, Error> {
    read_all(&Context::new(
        sources,
        side,
        Roles::new(options)?,
        true,
        tables,
        sink,
    ))
}

fn read_all(context: &Context<'_>) -> Result<ReadReport, Error> {
    let sources = context.sources;
    let Some(input) = sources.first().map(|source| source.input.display()) else {
        return Ok(ReadReport::default());
    };
    let indices = (0..sources.len() as u32).into_par_iter();
    let attempts: Vec<_> = indices.map(|index| attempt(context, index)).collect();
    let (mut report, mut outcomes) = (ReadReport::default(), Vec::new());
    let (mut in_trials, mut first_loss) = (0, None);
    for ((source, attempt), index) in sources.iter().zip(attempts).zip(0..) {
        let file = source.shown.display().to_string();
        outcomes.push(match attempt {
            Attempt::Settled(outcome) => outcome,
            Attempt::InTrial => {
                in_trials += 1;
                Outcome::Ignored
            }
            Attempt::Read(mut tally) => {
                let cut = tally.stop.take();
                tally.add_to(&mut report, &file);
                if let Some(cut) = cut {
                    report.damaged += 1;
                    let cut = Error::new(&file, cut);
                    report
                        .warnings
                        .push(format!("{cut}; what comes before is kept"));
                }
                Outcome::Read
            }
            Attempt::Failed(error) => {
                let error = Error::new(&file, error);
                // Runs that have gone to the sink cannot be taken back.
                match POLICY
                    .judge(source, &error)
                    .filter(|_| !context.has_emitted(index))
                {
                    None => return Err(error),
                    Some(outcome) => {
                        if matches!(outcome, Outcome::Lost(_) | Outcome::Empty) {
                            first_loss.get_or_insert(error);
                        }
                        outcome
                    }
                }
            }
        });
    }
    POLICY.settle(sources, outcomes, &mut report)?;
    if in_trials > 0 {
        report.warnings.push(format!(
            "{input}: skipped {} in Harbor trials, where only result.json and the trajectory count",
            counted(in_trials, "file")
        ));
    }

    let cannot_spill = |error| Error::new(&input, Cause::Spool(error));
    context.fragments.assemble(context).map_err(cannot_spill)?;
    let other_traces = spans::assemble(context).map_err(cannot_spill)?;
    context.tables.check()?;
    let of_runs = context.finish();
    if of_runs.runs == 0 {
        let problem = if other_traces > 0 {
            RunError::NoAgentSpans
        } else {
            RunError::NoRuns
        };
        return Err(first_loss.unwrap_or_else(|| Error::new(&input, problem)));
    }
    check_names(context, &input.to_string())?;
    // A side on which nothing crashed may rightly have no key for errors.
    if let Some(name) = context
        .roles
        .name(Role::Error)
        .filter(|_| context.is_unused(Role::Error))
    {
        report.warnings.push(format!(
            "{input}: no run has `{name}`, so none counts as crashed by it"
        ));
    }
    if other_traces > 0 {
        let traces = counted(other_traces as u64, "trace");
        report.warnings.push(format!(
            "{input}: left out {traces} without spans of an agent"
        ));
        let what = format!("{traces} in {input}");
        (report.unchecked).push(Unchecked::new(what, "no span there is an agent's"));
    }
    report.runs = of_runs.runs;
    report.warnings.extend(of_runs.warnings);
    report.unchecked.extend(of_runs.unchecked);
    report.weigh_damage(&input.to_string());
    Ok(report)
}

/// What came of one source.
enum Attempt {
    Read(Box<Tally>),
    Failed(ReadError),
    /// It was not read, because of what it is or of the files beside it.
    Settled(Outcome),
    /// A by-product of a Harbor trial.
    InTrial,
}

fn attempt(context: &Context<'_>, index: u32) -> Attempt {
    let source = context.source(index);
    if source.found == Found::Unrelated || context.tables.is_one(source) {
        Attempt::Settled(Outcome::Skipped(POLICY.unrelated.into()))
    } else if let Some(later) = context.folder.successor(index) {
        let later = context.source(later).shown.display();
        Attempt::Settled(Outcome::Skipped(format!(
            "{later} is a later log of the same eval"
        )))
    } else if context.folder.is_report(index) || context.folder.is_index(source) {
        Attempt::Settled(Outcome::Ignored)
    } else if context.trials.is_result(source) {
        harbor::defer(context, index);
        Attempt::Settled(Outcome::Read)
    } else if context.trials.is_by_product(source) {
        Attempt::InTrial
    } else {
        file::read(context, index).map_or_else(Attempt::Failed, |tally| Attempt::Read(tally.into()))
    }
}

/// A name that matched nothing is a slip, which would otherwise leave every run without that role.
fn check_names(context: &Context<'_>, input: &str) -> Result<(), Error> {
    let mut unused = Role::all().filter(|&role| context.is_unused(role));
    let named =
        |role: Role| Some((role, context.roles.name(role)?)).filter(|_| role != Role::Error);
    match unused.find_map(named) {
        Some((role, name)) => Err(Error::new(
            format_args!("--field {}={name}", role.name()),
            RunError::UnusedName {
                name: name.into(),
                input: input.into(),
            },
        )),
        None => Ok(()),
    }
}

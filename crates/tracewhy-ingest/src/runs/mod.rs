//! The runs of an agent, from the logs of harnesses, chat APIs and tracers.
//!
//! A record that is a whole run goes to the sink at once. Spans and other parts of runs wait in a
//! [`spill_buffer`] until every file is read, since one run may cross lines and files.

mod agent_spans;
mod draft;
mod file;
mod folder;
mod formats;
mod fragments;
mod labels;
mod long_format;
mod message;
mod notes;
mod outcome;
mod pieces;
mod problem;
mod reading;
mod record;
mod roles;
mod scores;
mod secrets;
mod setup;
mod side;
mod sniff;
mod spans;
mod spill_buffer;
mod usage;
mod value;

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use tracewhy_model::run::Run;
use tracewhy_model::{Side, Unchecked};

pub use self::agent_spans::{AgentSpans, agent_spans};
use self::file::Outcome;
pub(crate) use self::pieces::{is_json, json_records};
pub(crate) use self::problem::Problem;
use self::reading::Reading;
pub use self::roles::RunOptions;
use self::roles::{Role, Roles};
pub use self::side::SideTables;
pub use self::sniff::holds_runs;
use crate::error::{Cause, Error};
use crate::{Report, Source};

/// Beyond this many, files that were skipped are counted and not named.
const NAMED_SKIPS: usize = 8;

/// The steps of one conversation, in the shape of any chat API.
pub(crate) fn steps_of(messages: &[serde_json::Value]) -> Vec<tracewhy_model::run::Step> {
    let mut draft = draft::Draft::default();
    draft.add_all(messages);
    draft.run.steps
}

/// Hands every run in `sources` to `sink`, on the current rayon pool and in no defined order.
///
/// A log that is cut off gives the runs that it has, and counts as one damaged record.
pub fn read_runs(
    sources: &[Source],
    side: Side,
    options: &RunOptions,
    tables: &SideTables,
    sink: &(impl Fn(Run) + Sync),
) -> Result<Report, Error> {
    read_all(&Reading::new(
        sources,
        side,
        Roles::new(options)?,
        tables,
        sink,
    ))
}

fn read_all(reading: &Reading<'_>) -> Result<Report, Error> {
    let sources = reading.sources;
    let Some(input) = sources.first().map(|source| source.input.display()) else {
        return Ok(Report::default());
    };
    let indices = (0..sources.len() as u32).into_par_iter();
    let outcomes: Vec<_> = indices.map(|index| file::read(reading, index)).collect();
    let mut report = Report::default();
    let (mut skipped, mut unread) = (Vec::new(), Vec::new());
    let mut in_trials = 0;
    let mut first_loss = None;
    let logs = sources.iter().zip(&outcomes);
    let logs = logs.filter(|(_, outcome)| matches!(outcome, Ok(Outcome::Read(..))));
    let logs = HashSet::<_>::from_iter(logs.map(|(source, _)| series(source)));
    for (source, outcome) in sources.iter().zip(outcomes) {
        let file = source.shown.display().to_string();
        report.add_tail(source);
        match outcome.map_err(|fault| Error::new(&file, fault))? {
            Outcome::Read(tally, cut) => {
                report.add(&file, *tally);
                if let Some(cut) = cut {
                    report.damaged += 1;
                    let cut = Error::new(&file, cut);
                    report
                        .warnings
                        .push(format!("{cut}; what comes before is kept"));
                }
            }
            Outcome::Empty(_) if !logs.contains(&series(source)) => {
                skipped.push(format!("{file}: skipped: it is empty"));
                unread.extend((!source.is_named_as_trouble()).then_some(file));
            }
            Outcome::Lost(fault) | Outcome::Empty(fault) => {
                let loss = Error::new(&file, fault);
                report.damaged += 1;
                report.warnings.push(format!("{loss}; skipped as damaged"));
                first_loss.get_or_insert(loss);
            }
            Outcome::Skipped(why) => skipped.push(format!("{file}: skipped: {why}")),
            Outcome::Unread(why) => {
                skipped.push(format!("{file}: skipped: {why}"));
                unread.push(file);
            }
            Outcome::InTrial => in_trials += 1,
        }
    }
    let more = skipped.len().saturating_sub(NAMED_SKIPS);
    report
        .warnings
        .extend(skipped.into_iter().take(NAMED_SKIPS));
    if more > 0 {
        report.warnings.push(format!(
            "{input}: skipped {} without runs",
            counted(more, "more file")
        ));
    }
    if in_trials > 0 {
        report.warnings.push(format!(
            "{input}: skipped {} in Harbor trials, where only result.json and the trajectory count",
            counted(in_trials, "file")
        ));
    }

    let cannot_spill = |error| Error::new(&input, Cause::Spool(error));
    fragments::assemble(reading).map_err(cannot_spill)?;
    let other_traces = spans::assemble(reading).map_err(cannot_spill)?;
    reading.tables.check()?;
    let of_runs = reading.finish();
    if of_runs.runs == 0 {
        let problem = if other_traces > 0 {
            Problem::NoAgentSpans
        } else {
            Problem::NoRuns
        };
        return Err(first_loss.unwrap_or_else(|| Error::new(&input, problem)));
    }
    check_names(reading, &input.to_string())?;
    // A side on which nothing crashed may rightly have no key for errors.
    if let Some(name) = reading
        .roles
        .name(Role::Error)
        .filter(|_| reading.is_unused(Role::Error))
    {
        report.warnings.push(format!(
            "{input}: no run has `{name}`, so none counts as crashed by it"
        ));
    }
    if other_traces > 0 {
        let traces = counted(other_traces, "trace");
        report.warnings.push(format!(
            "{input}: left out {traces} without spans of an agent"
        ));
        let what = format!("{traces} in {input}");
        (report.unchecked).push(Unchecked::new(what, "no span there is an agent's"));
    }
    report.runs = of_runs.runs;
    report.warnings.extend(of_runs.warnings);
    report.unchecked.extend(of_runs.unchecked);
    report.leave_unread(&unread, "no runs were found there");
    report.weigh_damage(&input.to_string());
    Ok(report)
}

/// A file's name without its digits, which the logs of several tasks or shards share.
fn series(source: &Source) -> String {
    source
        .lower_name()
        .replace(|letter: char| letter.is_ascii_digit(), "")
}

/// A name that matched nothing is a slip, which would otherwise leave every run without that role.
fn check_names(reading: &Reading<'_>, input: &str) -> Result<(), Error> {
    let mut unused = Role::all().filter(|&role| reading.is_unused(role));
    let named =
        |role: Role| Some((role, reading.roles.name(role)?)).filter(|_| role != Role::Error);
    match unused.find_map(named) {
        Some((role, name)) => Err(Error::new(
            format_args!("--field {}={name}", role.name()),
            Problem::UnusedName {
                name: name.into(),
                input: input.into(),
            },
        )),
        None => Ok(()),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A score as people write one, such as `0.5`, `85%`, `true` or `pass`. The outer `None` is for what is
/// no score, and the inner one for a missing score.
pub fn parse_score(value: &serde_json::Value) -> Option<Option<f64>> {
    outcome::score(value).ok()
}

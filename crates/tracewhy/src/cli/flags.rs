//! The flags that several commands have, so that each means one thing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use clap::Args;

use crate::{DurationUnit, Nanos, Options};

pub(super) const AGENTS: &str = "Agent runs";
pub(super) const SERVICES: &str = "Services";
pub(super) const OUTPUT: &str = "Output";

/// Less than this would write to disk a few records at a time.
const MIN_MEMORY: ByteSize = ByteSize::kb(100);

/// Files to write, each with its flag.
pub(super) type Targets<'a> = Vec<(&'static str, &'a Path)>;

/// Those of the flags that were given.
pub(super) fn targets<'a>(flags: &[(&'static str, &'a Option<PathBuf>)]) -> Targets<'a> {
    let given = |&(flag, path): &(_, &'a Option<PathBuf>)| Some((flag, path.as_deref()?));
    flags.iter().filter_map(given).collect()
}

#[derive(Debug, Args)]
pub(crate) struct JsonFlag {
    /// Print one JSON document
    #[arg(long, help_heading = OUTPUT)]
    pub json: bool,
}

/// The formats of every command that reports.
#[derive(Debug, Args)]
pub(crate) struct ReportFlags {
    #[command(flatten)]
    pub printed: JsonFlag,
    /// Also write a self-contained page
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    pub html: Option<PathBuf>,
    /// Also write a summary for a pull request or a job page
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    pub markdown: Option<PathBuf>,
}

impl ReportFlags {
    /// Its own files, and those of `more` flags.
    pub(super) fn targets<'a>(
        &'a self,
        more: &[(&'static str, &'a Option<PathBuf>)],
    ) -> Targets<'a> {
        targets(
            &[
                &[("--html", &self.html), ("--markdown", &self.markdown)],
                more,
            ]
            .concat(),
        )
    }
}

#[derive(Debug, Args)]
pub(super) struct RunFlags {
    /// Name the attribute, key or column that holds a run's task, trial, score or another role,
    /// as in task=eval.case_id. May be repeated
    #[arg(long, value_name = "NAME=KEY", value_parser = parse_pair, help_heading = AGENTS)]
    pub field: Vec<(String, String)>,
    /// A table of task ids, scores, expected calls and other fields. May be repeated
    #[arg(long, value_name = "FILE", help_heading = AGENTS)]
    pub side_table: Vec<PathBuf>,
}

impl RunFlags {
    pub(super) fn add_to(&self, options: Options) -> Options {
        Options {
            fields: self.field.clone(),
            side_tables: self.side_table.clone(),
            ..options
        }
    }
}

#[derive(Debug, Args)]
pub(super) struct DirectionFlags {
    /// Take this score to be better when lower, whatever its name says. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = AGENTS)]
    lower_is_better: Vec<String>,
    /// Take this score to be better when higher, whatever its name says. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = AGENTS)]
    higher_is_better: Vec<String>,
}

impl DirectionFlags {
    pub(super) fn add_to(&self, options: Options) -> Options {
        Options {
            lower_is_better: self.lower_is_better.clone(),
            higher_is_better: self.higher_is_better.clone(),
            ..options
        }
    }
}

#[derive(Debug, Args)]
pub(super) struct MemoryFlag {
    /// Keep records on disk past this much memory [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size(MIN_MEMORY), help_heading = "Resources")]
    memory: Option<usize>,
}

impl MemoryFlag {
    pub(super) fn options(&self) -> Options {
        let mut options = Options::default();
        options.memory = self.memory.unwrap_or(options.memory);
        options
    }
}

#[derive(Debug, Args)]
pub(super) struct SplitFlag {
    /// Split one recording at this time (UTC unless it has an offset) instead of finding the onset
    #[arg(long, value_name = "TIME", value_parser = tracewhy_input::parse_time, help_heading = SERVICES)]
    pub at: Option<Nanos>,
}

#[derive(Debug, Args)]
pub(super) struct TelemetryFlags {
    /// Name the column of a table that holds a field, as in service=App. May be repeated
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = parse_pair, help_heading = SERVICES)]
    column: Vec<(String, String)>,
    /// The unit of a table's duration column: ns, us, ms or s
    #[arg(long, value_name = "UNIT", help_heading = SERVICES)]
    duration_unit: Option<DurationUnit>,
    #[command(flatten)]
    memory: MemoryFlag,
}

impl TelemetryFlags {
    pub(super) fn options(&self) -> Options {
        Options {
            columns: self.column.clone(),
            duration_unit: self.duration_unit,
            ..self.memory.options()
        }
    }
}

fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, key) = text
        .split_once('=')
        .ok_or("write two names with = between them")?;
    Ok((name.trim().to_owned(), key.trim().to_owned()))
}

/// A size under `least` is a slip, such as a unit that was left out.
pub(super) fn parse_size(least: ByteSize) -> impl Fn(&str) -> Result<usize, String> + Clone {
    move |text| match text.parse::<ByteSize>() {
        Ok(size) if size >= least => Ok(size.as_u64().try_into().unwrap_or(usize::MAX)),
        _ => Err(format!(
            "give a size of at least {}KB, with its unit, as in 512MB or 2GiB",
            least.as_u64() / 1000
        )),
    }
}

/// A bare number is of seconds. Past a year, a deadline could not be worked out on every system.
pub(super) fn parse_duration_or_zero(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().trim_end_matches('s').parse().ok();
    let bare = seconds.and_then(|it| Duration::try_from_secs_f64(it).ok());
    let with_unit = tracewhy_rca::read::parse_duration(text);
    with_unit
        .map(|it| Duration::from_nanos(it.unsigned_abs()))
        .or(bare)
        .filter(|it| *it <= Duration::from_hours(24 * 366))
        .ok_or("give a length of time of up to a year, as in 90s or 5m")
}

pub(super) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let duration = Some(parse_duration_or_zero(text)?).filter(|it| !it.is_zero());
    duration.ok_or("give a length of time above 0, as in 90s or 5m")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_has_a_unit_or_is_in_seconds() {
        for text in ["90", "90s", " 1m30s", "1.5m", "90000ms"] {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(90)), "{text}");
        }
        for text in ["", "0", "-1", "soon", "1e18", "NaN"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
        assert_eq!(parse_duration_or_zero("0s"), Ok(Duration::ZERO));
    }
}

//! The flags that the `rca` commands share.

use std::path::PathBuf;
use std::time::Duration;

use crate::rca::{self, Experiment, Rule};
use crate::{Nanos, Options, Unit};
use clap::Args;
use tracewhy_ingest::parse_time;

use crate::cli::args::{parse_memory, parse_pair};

#[derive(Debug, Args)]
#[command(next_help_heading = "Injection")]
pub(super) struct InjectionFlags {
    /// An injection.json or a Chaos Mesh manifest [default: the input's injection.json]
    #[arg(long, value_name = "FILE")]
    pub injection: Option<PathBuf>,
    /// The service, pod or container that got the fault. This and the next four may be repeated,
    /// once for each fault
    #[arg(long, value_name = "SERVICE")]
    target: Vec<String>,
    /// The type of fault, such as NetworkDelay, cpu_stress or 17
    #[arg(long, value_name = "TYPE")]
    fault: Vec<String>,
    /// The other end, for a fault between two services
    #[arg(long, value_name = "SERVICE")]
    peer: Vec<String>,
    /// When it began: UTC unless it has an offset, or a Unix epoch
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    start: Vec<Nanos>,
    /// When it ended
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    end: Vec<Nanos>,
    /// How much of a recording before it is the baseline, as in 5m [default: as long as it lasted]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    baseline: Option<Duration>,
}

impl InjectionFlags {
    pub(super) fn experiment(&self) -> Experiment {
        let mut experiment = Experiment::default();
        experiment.injection.clone_from(&self.injection);
        experiment.targets.clone_from(&self.target);
        experiment.faults.clone_from(&self.fault);
        experiment.peers.clone_from(&self.peer);
        experiment.starts.clone_from(&self.start);
        experiment.ends.clone_from(&self.end);
        experiment.baseline = self.baseline;
        experiment
    }
}

#[derive(Debug, Args)]
pub(crate) struct RulesFlag {
    /// Further propagation rules, as JSON or YAML. One with a built-in rule's id replaces it
    #[arg(long = "rules", value_name = "FILE")]
    pub(super) file: Option<PathBuf>,
}

impl RulesFlag {
    pub(super) fn rules(&self) -> Result<Vec<Rule>, crate::Error> {
        rca::rules(self.file.as_deref())
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Reading")]
pub(super) struct ReadingFlags {
    /// Name the column of a table that holds a field, as in service=App. May be repeated
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = parse_pair)]
    column: Vec<(String, String)>,
    /// The unit of a table's duration column: ns, us, ms or s
    #[arg(long, value_name = "UNIT")]
    duration_unit: Option<Unit>,
    /// Keep records on disk past this much memory [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    memory: Option<usize>,
}

impl ReadingFlags {
    pub(super) fn options(&self) -> Options {
        let mut options = Options::default();
        options.columns.clone_from(&self.column);
        options.duration_unit = self.duration_unit;
        options.memory = self.memory.unwrap_or(options.memory);
        options
    }
}

pub(super) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let nanos = tracewhy_ingest::rca::parse_duration(text);
    let nanos = nanos.ok_or("give a length of time with its unit, as in 90s or 5m")?;
    Ok(Duration::from_nanos(nanos.unsigned_abs()))
}

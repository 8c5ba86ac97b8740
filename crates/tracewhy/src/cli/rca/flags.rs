//! The flags that the `rca` commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use tracewhy_input::parse_time;

use crate::Nanos;
use crate::cli::flags::parse_duration;
use crate::rca::{self, Injected, Rule};

#[derive(Debug, Args)]
#[command(next_help_heading = "Injection")]
pub(super) struct InjectionFlags {
    /// An injection.json or a Chaos Mesh manifest [default: the input's injection.json]
    #[arg(long, value_name = "FILE")]
    pub injection: Option<PathBuf>,
    /// The service, pod or container that got the fault. This and the next four may be repeated,
    /// once for each fault
    #[arg(long, value_name = "SERVICE")]
    service: Vec<String>,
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
    before: Option<Duration>,
}

impl InjectionFlags {
    pub(super) fn injected(&self) -> Injected {
        let mut injected = Injected::default();
        injected.injection.clone_from(&self.injection);
        injected.services.clone_from(&self.service);
        injected.faults.clone_from(&self.fault);
        injected.peers.clone_from(&self.peer);
        injected.starts.clone_from(&self.start);
        injected.ends.clone_from(&self.end);
        injected.before = self.before;
        injected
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

//! The `rca curate` command.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::rca::{Criteria, CurateOptions};
use clap::Args;

use super::flags::RulesFlag;
use crate::cli::Host;
use crate::cli::answer::{Answer, Of};
use crate::cli::flags::{JsonFlag, OUTPUT, TelemetryFlags};
use crate::cli::output::{Failure, Progress};

const SELECTION: &str = "Selection";

#[derive(Debug, Args)]
pub(crate) struct Curate {
    /// A folder with case folders in it, at any depth
    pool: PathBuf,
    /// The benchmark's folder. Running again resumes, and brings it up to date
    #[arg(short, long, value_name = "DIR", help_heading = OUTPUT)]
    output: PathBuf,
    /// Keep at most this many cases, balanced by system, fault family and root service
    #[arg(long, value_name = "N", help_heading = SELECTION)]
    size: Option<NonZeroUsize>,
    /// Keep only these systems. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = SELECTION)]
    system: Vec<String>,
    /// Keep only these families (pod, stress, http, dns, time, network, jvm, hybrid) or types of
    /// fault. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = SELECTION)]
    family: Vec<String>,
    /// Keep only cases with one of these root services. May be repeated
    #[arg(long, value_name = "SERVICE", value_delimiter = ',', help_heading = SELECTION)]
    root: Vec<String>,
    /// Drop a case as trivial if its longest path to users has fewer hops between services
    #[arg(long, value_name = "N", default_value_t = Criteria::default().min_hops, help_heading = SELECTION)]
    min_hops: usize,
    /// Picks the names, the cases among equals, and the audit sample
    #[arg(long, default_value_t = Criteria::default().seed, help_heading = SELECTION)]
    seed: u64,
    /// How many of the kept cases get a page for audit
    #[arg(long, value_name = "N", default_value_t = Criteria::default().audit)]
    audit: usize,
    /// How many cases to work on at once [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Resources")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    printed: JsonFlag,
    #[command(flatten)]
    rules: RulesFlag,
    #[command(flatten)]
    reading: TelemetryFlags,
}

impl Curate {
    pub(super) fn run(&self, host: &Host) -> Result<Answer, Failure> {
        let mut asked = self.asked()?;
        asked.reading.workers.clone_from(&host.workers);
        let bar = Progress::new();
        let curation =
            crate::rca::curate(&self.pool, &self.output, &asked, move |doing, done, of| {
                bar.show(doing, done, of)
            })?;
        let folder = self.output.display().to_string();
        let text =
            move |it: &_, width| tracewhy_rca::report::curation_report(it, &folder).text(width);
        Ok(Of::new(curation, &self.printed, text).warning(|it| &it.warnings))
    }

    pub(super) fn work(&self, task: crate::remote::Task) -> Result<Vec<Vec<u8>>, Failure> {
        Ok(crate::rca::curate::work(
            &self.output,
            &self.asked()?,
            task,
        )?)
    }

    fn asked(&self) -> Result<CurateOptions, Failure> {
        let mut asked = CurateOptions::default();
        let criteria = &mut asked.criteria;
        criteria.size = self.size.map(usize::from);
        criteria.systems.clone_from(&self.system);
        criteria.families.clone_from(&self.family);
        criteria.roots.clone_from(&self.root);
        (criteria.min_hops, criteria.seed, criteria.audit) = (self.min_hops, self.seed, self.audit);
        asked.rules = self.rules.rules()?;
        asked.jobs = self.jobs;
        asked.reading = self.reading.options();
        Ok(asked)
    }
}

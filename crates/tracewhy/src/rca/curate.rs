//! `rca curate`: from a pool of injections to a benchmark.

use std::num::NonZeroUsize;
use std::path::Path;

use tracewhy_rca::Criteria;
use tracewhy_rca::cases::curate::{self, Labeller};
use tracewhy_rca::results::{Curation, Rule};

use super::workers::anywhere;
use crate::remote::{self, Task};
use crate::{Error, Options};

/// How a pool is labelled, and which of its cases are kept.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CurateOptions {
    /// Which cases are wanted.
    pub criteria: Criteria,
    /// The propagation rules.
    pub rules: Vec<Rule>,
    /// How many cases are worked on at once. Without it, one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// How the telemetry is read. The cases that are worked on share its memory.
    pub reading: Options,
}

impl Default for CurateOptions {
    fn default() -> Self {
        Self {
            criteria: Criteria::default(),
            rules: tracewhy_services::default_rules(),
            jobs: None,
            reading: Options::default(),
        }
    }
}

/// Labels every case under `pool`, and writes those that qualify to `benchmark`.
///
/// The same call resumes a run that was stopped. `progress` is told what is being done, and to how
/// many of how many cases. Telemetry that is not Parquet is converted, which needs DuckDB.
pub fn curate(
    pool: impl AsRef<Path>,
    benchmark: impl AsRef<Path>,
    asked: &CurateOptions,
    progress: impl Fn(&str, usize, usize) + Sync,
) -> Result<Curation, Error> {
    let jobs = asked.jobs.map_or(rayon::current_num_threads(), usize::from);
    let options = &Options {
        memory: asked.reading.memory / jobs,
        ..asked.reading.clone()
    };
    let labeller = Labeller {
        rules: &asked.rules,
        reader: options,
        benchmark: benchmark.as_ref(),
    };
    let progress = &progress;
    let told = |doing: &'static str| move |done, of| progress(doing, done, of);
    curate::curate(
        pool.as_ref(),
        benchmark.as_ref(),
        asked.criteria.clone(),
        |sources| {
            anywhere(
                sources,
                (options, Task::Label),
                jobs,
                &told("labelled"),
                |source| labeller.labelled(source),
            )
        },
        |cases| {
            anywhere(
                cases,
                (options, Task::Write),
                jobs,
                &told("written"),
                |case| labeller.write(case),
            )
        },
    )
}

/// A worker's side of [`curate()`].
pub(crate) fn work(
    benchmark: &Path,
    asked: &CurateOptions,
    task: Task,
) -> Result<Vec<Vec<u8>>, Error> {
    let labeller = Labeller {
        rules: &asked.rules,
        reader: &asked.reading,
        benchmark,
    };
    match task {
        Task::Label(source) => remote::one(&source, |source| labeller.labelled(source)),
        Task::Write(case) => remote::one(&case, |case| labeller.write(case)),
        _ => unreachable!("curation makes no other task"),
    }
}

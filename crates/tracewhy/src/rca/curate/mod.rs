//! `rca curate`: from a pool of injections to a benchmark.

mod folder;
mod labelled;

use std::num::NonZeroUsize;
use std::path::Path;

use tracewhy_model::rca::{ChaosFamily, Curation, FaultType, Rule};
use tracewhy_rca::{Criteria, case_name, check_filters, decide, summarise};

use self::folder::{AUDIT, Folder, MANIFEST, SUMMARY, WORK};
use self::labelled::Labeller;
use super::{files, pool, workers};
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
    let (pool, benchmark) = (pool.as_ref(), benchmark.as_ref());
    let mut criteria = asked.criteria.clone();
    criteria.families = criteria
        .families
        .iter()
        .map(|it| family(it))
        .collect::<Result<_, _>>()?;
    let sources = pool::find(pool)?;
    let folder = Folder::open(benchmark, pool)?;
    let jobs = asked.jobs.map_or(rayon::current_num_threads(), usize::from);
    let options = &Options {
        memory: asked.reading.memory / jobs,
        ..asked.reading.clone()
    };
    let labeller = Labeller {
        rules: &asked.rules,
        options,
        kept_in: &folder.path.join(WORK),
    };
    let progress = &progress;
    let told = |doing: &'static str| move |done, of| progress(doing, done, of);

    let labels = workers::anywhere(
        &sources,
        (options, Task::Label),
        jobs,
        &told("labelled"),
        |it| labeller.labelled(it),
    )?;
    let names: Vec<_> = sources.iter().map(|source| &*source.name).collect();
    let profiles = labels.iter().map(|labelled| match labelled {
        Ok(it) => Ok((case_name(it.telemetry, criteria.seed), &it.profile)),
        Err(rejected) => Err(rejected.clone()),
    });
    let candidates = Vec::from_iter(names.iter().copied().zip(profiles));
    check_filters(&candidates, &criteria).map_err(|cause| {
        Error::bad_input(
            cause,
            "no case was written or removed; fix the name, or leave it out",
        )
    })?;
    let decisions = decide(&candidates, &criteria);
    let curation = summarise(&candidates, &decisions, &criteria);

    let kept = decisions.iter().zip(&sources).zip(&labels);
    let kept = kept.filter_map(|((entry, source), labelled)| {
        Some((entry.as_ref().ok()?, source, labelled.as_ref().ok()?))
    });
    let mut kept: Vec<_> = kept.collect();
    // The pool's order follows the original names, and so would tell of the answers.
    kept.sort_by_key(|(entry, ..)| &entry.name);
    folder.reopen(&kept.iter().map(|(entry, ..)| &*entry.name).collect())?;
    let cases = kept.iter().map(|&(entry, source, labelled)| Kept {
        name: entry.name.clone(),
        source: source.clone(),
        labelled: labelled.clone(),
        is_audited: curation.audit.contains(&entry.name),
    });
    workers::anywhere(
        &Vec::from_iter(cases),
        (options, Task::Write),
        jobs,
        &told("written"),
        |it| write(it, &folder, &labeller),
    )?;
    files::write(&folder.path.join(SUMMARY), &files::pretty(&curation))?;
    let lines = kept
        .iter()
        .map(|(entry, ..)| format!("{}\n", serde_json::json!(entry)));
    files::write(&folder.path.join(MANIFEST), &lines.collect::<String>())?;
    Ok(curation)
}

/// A case that goes into the benchmark.
#[derive(serde::Serialize, serde::Deserialize)]
struct Kept {
    name: String,
    source: pool::Source,
    labelled: labelled::Labelled,
    is_audited: bool,
}

fn write(case: &Kept, folder: &Folder, labeller: &Labeller<'_>) -> Result<(), Error> {
    folder.write_case(&case.name, &case.source, &case.labelled, labeller.options)?;
    if !case.is_audited {
        return Ok(());
    }
    let label = labeller
        .read(&case.source.folder, false)?
        .label(labeller.rules)?;
    let path = folder.path.join(AUDIT).join(format!("{}.html", case.name));
    let page = tracewhy_rca::report::label_report(&label, tracewhy_report::Format::Html).html();
    files::write(
        &path,
        &page.map_err(|error| Error::writing(&path, std::io::Error::other(error)))?,
    )
}

/// A worker's side of [`curate`].
pub(crate) fn work(
    benchmark: &Path,
    asked: &CurateOptions,
    task: Task,
) -> Result<Vec<Vec<u8>>, Error> {
    let labeller = Labeller {
        rules: &asked.rules,
        options: &asked.reading,
        kept_in: &benchmark.join(WORK),
    };
    match task {
        Task::Label(source) => remote::one(&source, |it| labeller.labelled(it)),
        Task::Write(case) => {
            remote::one(&case, |it| write(it, &Folder::shared(benchmark), &labeller))
        }
        _ => unreachable!("curation makes no other task"),
    }
}

/// A family or a type of fault, as the manifest spells it.
fn family(text: &str) -> Result<String, Error> {
    let names = ChaosFamily::ALL.map(ChaosFamily::name);
    let spelled = [text.to_owned(), format!("{text}Chaos")];
    let mut families = names.into_iter().chain(["hybrid"]);
    let family = families.find(|name| spelled.iter().any(|it| it.eq_ignore_ascii_case(name)));
    let name = family.or_else(|| Some(FaultType::named(text)?.name));
    name.map(str::to_owned).ok_or_else(|| {
        Error::bad_input(
            format!("--family: `{text}` is neither a family nor a type of fault"),
            &format!("the families are {} and hybrid", names.join(", ")),
        )
    })
}

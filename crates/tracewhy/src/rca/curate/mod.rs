//! `rca curate`: from a pool of injections to a benchmark.

mod folder;
mod labelled;

use std::num::NonZeroUsize;
use std::path::Path;

use tracewhy_grade::{Criteria, case_name, check_filters, decide, summarise};
use tracewhy_model::rca::{ChaosFamily, Curation, FaultType, Rule};

use self::folder::{AUDIT, Folder, MANIFEST, SUMMARY, WORK};
use self::labelled::Labeller;
use super::{files, pool, workers};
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
            rules: tracewhy_diagnose::default_rules(),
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
    pool: &Path,
    benchmark: &Path,
    asked: &CurateOptions,
    progress: impl Fn(&str, usize, usize) + Sync,
) -> Result<Curation, Error> {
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

    let labels = workers::each(&sources, jobs, &told("labelled"), |it| {
        labeller.labelled(it)
    })?;
    let names: Vec<_> = sources.iter().map(|source| &*source.name).collect();
    let profiles = labels.iter().map(|labelled| match labelled {
        Ok(it) => Ok((case_name(it.telemetry, criteria.seed), &it.profile)),
        Err(rejected) => Err(rejected.clone()),
    });
    let candidates = Vec::from_iter(names.iter().copied().zip(profiles));
    check_filters(&candidates, &criteria).map_err(|cause| {
        Error::bad_input(
            cause,
            "no case was written or removed; mend the name, or leave it out",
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
    workers::each(
        &kept,
        jobs,
        &told("written"),
        |(entry, source, labelled)| {
            folder.write_case(&entry.name, source, labelled, options)?;
            if curation.audit.contains(&entry.name) {
                let label = labeller.read(&source.folder, false)?.label(&asked.rules)?;
                let path = folder.path.join(AUDIT).join(format!("{}.html", entry.name));
                let page = tracewhy_report::label_html(&label);
                files::write(
                    &path,
                    &page.map_err(|error| Error::writing(&path, std::io::Error::other(error)))?,
                )?;
            }
            Ok(())
        },
    )?;
    files::write(&folder.path.join(SUMMARY), &files::pretty(&curation))?;
    let lines = kept
        .iter()
        .map(|(entry, ..)| format!("{}\n", serde_json::json!(entry)));
    files::write(&folder.path.join(MANIFEST), &lines.collect::<String>())?;
    Ok(curation)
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

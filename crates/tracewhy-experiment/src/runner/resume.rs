//! Bringing a folder into line with a plan, so that what is left to do is known.

use std::fs;

use xxhash_rust::xxh3::Xxh3;

use crate::analysis::Scores;
use crate::store::lines::{self, Lines};
use crate::store::{Folder, Retired, Trial, hex};
use crate::{Error, Plan, digest};

/// A folder that is ready for more trials.
pub(super) struct Resumed {
    pub log: Lines,
    pub scores: Scores,
    pub retired: Retired,
    pub archive: Lines,
    pub warnings: Vec<String>,
}

impl Plan {
    /// Stands for the limits under which a trial may have failed.
    pub(crate) fn error_terms(&self) -> u128 {
        digest(&(
            self.limits.timeout,
            self.limits.retries,
            self.limits.output_bytes,
        ))
    }

    /// Stands for every trial, and its place.
    fn digest(&self) -> String {
        let mut all = Xxh3::new();
        let terms = self.tasks.iter().map(|task| self.scorer.terms(task));
        let own = [
            self.error_terms(),
            digest(&(&self.layout.factors, &self.layout.arms, self.layout.seed)),
        ];
        own.into_iter()
            .chain(terms)
            .chain(self.keys.iter().copied())
            .for_each(|it| all.update(&it.to_le_bytes()));
        hex(all.digest128())
    }

    /// Takes the retired trial that serves a slot as it is, if there is one.
    pub(crate) fn reuse(
        &self,
        slot: usize,
        retired: &mut Retired,
        retry_errors: bool,
    ) -> Option<lines::Extent> {
        let terms = std::cell::LazyCell::new(|| self.scorer.terms(self.task(slot)));
        let fits = |is_error, is_scored, its| {
            if is_error {
                !retry_errors && its == self.error_terms()
            } else {
                is_scored && its == *terms
            }
        };
        retired
            .take(self.keys[slot], |it| {
                fits(it.is_error, it.is_scored, it.terms)
            })
            .map(|it| it.extent)
    }

    /// Gives a trial its place in this plan.
    pub(super) fn place(&self, slot: usize, trial: &mut Trial) {
        let arm = self.layout.arm(slot);
        (trial.arm, trial.settings) = (
            self.layout.name(slot % self.layout.width()),
            self.layout.settings(&arm),
        );
        trial.experiment.slot = slot;
    }
}

pub(super) fn resume(
    plan: &Plan,
    folder: Folder<'_>,
    retry_errors: bool,
) -> Result<Resumed, Error> {
    let (digest, path) = (plan.digest(), folder.log());
    let mut retired = Retired::default();
    let (mut archive, _) = Lines::open(&folder.retired(), |trial: Trial, extent| {
        Ok(retired.add(&trial, extent))
    })?;
    let mut is_current = folder.stored()?.is_some_and(|it| it.digest == digest);
    let mut scores = Scores::new(&plan.layout);
    let problems = lines::scan(&path, |trial: Trial, _| {
        let is_done = trial.score.is_some() || (trial.error.is_some() && !retry_errors);
        is_current = is_current && is_done && scores.set(&trial);
        Ok(true)
    })?;
    let mut warnings = Vec::new();
    if let Some(first) = problems.damaged.first() {
        let copy = folder.retired().with_file_name(format!(
            "damaged-{}.jsonl",
            &hex(crate::digest(&(&digest, &problems.damaged)))[..8]
        ));
        fs::copy(&path, &copy).map_err(|cause| Error::System(copy.clone(), cause))?;
        warnings.push(format!("{}: {} damaged, the first at line {first}; their trials run again, and the old log is kept as {}", path.display(), tracewhy_model::counted(problems.damaged.len() as u64, "line"), copy.display()));
    }
    if !is_current || !problems.damaged.is_empty() {
        lines::scan(&path, |trial: Trial, _| {
            Ok(retired.has(&trial) || retired.add(&trial, archive.append(&trial)?))
        })?;
        archive.sync()?;
        tracewhy_io::private::create(&path)
            .and_then(|it| it.sync_all())
            .map_err(|cause| Error::System(path.clone(), cause))?;
        scores = Scores::new(&plan.layout);
    }
    folder.store(digest, &plan.layout)?;
    let (mut log, _) = Lines::open(&path, |trial: Trial, _| {
        retired.forget(&trial);
        Ok(true)
    })?;
    for slot in plan.layout.schedule() {
        if let Some(extent) = (!scores.is_done(slot))
            .then(|| plan.reuse(slot, &mut retired, retry_errors))
            .flatten()
        {
            let mut trial: Trial = archive.read(extent)?;
            plan.place(slot, &mut trial);
            log.append(&trial)?;
            scores.set(&trial);
        }
    }
    Ok(Resumed {
        log,
        scores,
        retired,
        archive,
        warnings,
    })
}

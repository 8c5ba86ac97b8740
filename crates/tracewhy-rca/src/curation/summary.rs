//! The account of a curation.

use tracewhy_model::counted;

use super::{Candidate, Criteria, Rejected, drawn};
use crate::results::{Curation, Decision, ManifestEntry};

/// Counts what became of the cases in `pool`, and draws the audit sample.
pub fn summarise(
    pool: &[Candidate<'_>],
    decisions: &[Result<ManifestEntry, Rejected>],
    criteria: &Criteria,
) -> Curation {
    let mut curation = Curation::default();
    for ((source, case), decision) in pool.iter().zip(decisions) {
        match decision {
            Ok(entry) => {
                *curation.systems.entry(entry.system.clone()).or_default() += 1;
                *curation.families.entry(entry.family.clone()).or_default() += 1;
                *curation.hops.entry(entry.hops).or_default() += 1;
                for root in &entry.root_services {
                    *curation.root_services.entry(root.clone()).or_default() += 1;
                }
                curation.audit.push(entry.name.clone());
            }
            Err((reason, _)) => *curation.dropped.entry(*reason).or_default() += 1,
        }
        let (reason, detail) = decision.clone().err().unzip();
        curation.cases.push(Decision {
            source: (*source).to_owned(),
            name: decision.as_ref().ok().map(|entry| entry.name.clone()),
            reason,
            detail,
            warnings: case
                .as_ref()
                .map(|it| it.1.warnings.clone())
                .unwrap_or_default(),
        });
    }
    (curation.pool, curation.kept) = (decisions.len(), curation.audit.len());
    curation
        .audit
        .sort_by_key(|name| drawn(criteria.seed, "audit", name));
    curation.audit.truncate(criteria.audit);
    curation.audit.sort();
    let (kept, pool) = (curation.kept, counted(curation.pool as u64, "case"));
    curation.summary = format!("Kept {kept} of {pool}.");
    let warned = |case: &&Decision| case.name.is_some() && !case.warnings.is_empty();
    let warned: Vec<_> = curation.cases.iter().filter(warned).collect();
    if let Some(first) = warned.first() {
        let cases = counted(warned.len() as u64, "kept case");
        curation.warnings.push(format!(
            "summary.json has warnings on {cases}, such as {}: {}",
            first.source, first.warnings[0]
        ));
    }
    if let Some(size) = criteria.size.filter(|&size| kept < size) {
        let warning =
            format!("{size} cases were asked for, and the pool has only {kept} that qualify");
        curation.warnings.push(warning);
    }
    curation
}

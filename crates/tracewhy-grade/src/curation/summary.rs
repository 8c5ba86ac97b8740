//! The account of a curation.

use tracewhy_model::counted;
use tracewhy_model::rca::{Curation, Decision, ManifestEntry};

use super::{Criteria, Rejected, drawn};

/// Counts what became of the cases in `sources`, and draws the audit sample.
pub fn summarise(
    sources: &[&str],
    decisions: &[Result<ManifestEntry, Rejected>],
    criteria: &Criteria,
) -> Curation {
    let mut curation = Curation::default();
    for (source, decision) in sources.iter().zip(decisions) {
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
    if let Some(size) = criteria.size.filter(|&size| kept < size) {
        let warning =
            format!("{size} cases were asked for, and the pool has only {kept} that qualify");
        curation.warnings.push(warning);
    }
    curation
}

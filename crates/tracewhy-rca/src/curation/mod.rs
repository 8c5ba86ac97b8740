//! Choosing the cases of a benchmark from a pool of labelled injections.

mod profile;
mod select;
mod summary;

use std::collections::{BTreeMap, BTreeSet};

use tracewhy_model::stable_hash;

use crate::results::{ManifestEntry, Rejection};

pub use self::profile::{Profile, family_of, system_of};
pub use self::summary::summarise;

/// Which of the sound cases are wanted.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Criteria {
    /// The fewest hops between services that a case's longest path to users may have.
    pub min_hops: usize,
    /// The most cases to keep.
    pub size: Option<usize>,
    /// Only cases of these systems, unless it is empty.
    pub systems: Vec<String>,
    /// Only cases with a fault of one of these families or types, unless it is empty.
    pub families: Vec<String>,
    /// Only cases with one of these root services, unless it is empty.
    pub roots: Vec<String>,
    /// How many cases the audit sample has.
    pub audit: usize,
    /// Picks the names, the cases among equals, and the audit sample.
    pub seed: u64,
}

impl Default for Criteria {
    fn default() -> Self {
        Self {
            // The paper drops paths of depth 1 or less.
            min_hops: 2,
            size: None,
            systems: Vec::new(),
            families: Vec::new(),
            roots: Vec::new(),
            audit: 20,
            seed: 0,
        }
    }
}

/// Why a case was dropped, and the same in words.
pub type Rejected = (Rejection, String);

/// A case's folder and, if it could be labelled, its name and profile.
pub type Candidate<'a> = (&'a str, Result<(String, &'a Profile), Rejected>);

/// A case's name in a benchmark. It comes from a digest of the telemetry, which whoever is tested
/// has anyway, so it tells nothing of the original name or of the injection.
pub fn case_name(telemetry: u128, seed: u64) -> String {
    format!("case-{:016x}", drawn(seed, "name", &telemetry.to_string()))
}

/// A number that looks random, and depends on nothing else in the pool. So a pool that grows keeps
/// its names and most of its choices.
fn drawn(seed: u64, purpose: &str, subject: &str) -> u64 {
    stable_hash(format!("{seed}\n{purpose}\n{subject}").as_bytes())
}

/// Refuses a system, root service or choice of faults that no case of the pool has, since a slip
/// would drop them all.
pub fn check_filters(pool: &[Candidate<'_>], criteria: &Criteria) -> Result<(), String> {
    let profiles = || {
        pool.iter()
            .filter_map(|(_, case)| Some(case.as_ref().ok()?.1))
    };
    let systems: BTreeSet<_> = profiles().map(Profile::system).collect();
    let roots: BTreeSet<_> = profiles().flat_map(Profile::roots).collect();
    let system = criteria
        .systems
        .iter()
        .find(|it| !systems.contains(system_of(it)));
    let root = criteria
        .roots
        .iter()
        .find(|it| !roots.contains(it.as_str()));
    let kinds: BTreeSet<_> = profiles().flat_map(Profile::kinds).collect();
    let has_none = !criteria.families.iter().any(|it| kinds.contains(&**it));
    let kind = criteria.families.first().filter(|_| has_none);
    let (what, name, known) = match (system, root, kind) {
        (Some(name), ..) => ("system", name, systems),
        (_, Some(name), _) => ("root service", name, roots),
        (.., Some(name)) => ("fault", name, kinds),
        _ => return Ok(()),
    };
    let known = match known.is_empty() {
        true => "none of its cases could be read".to_owned(),
        false => format!("it has {}", Vec::from_iter(known).join(", ")),
    };
    Err(format!(
        "no case of the pool has the {what} `{name}`; {known}"
    ))
}

/// Keeps or drops each case.
pub fn decide(pool: &[Candidate<'_>], criteria: &Criteria) -> Vec<Result<ManifestEntry, Rejected>> {
    let mut sources = BTreeMap::new();
    let screen = |(source, case): &Candidate<'_>| {
        let (name, profile) = case.as_ref().map_err(Clone::clone)?;
        let entry = profile.screen(name, criteria)?;
        match sources.entry(name.clone()).or_insert((*source).to_owned()) {
            first if first == source => Ok(entry),
            first => Err((
                Rejection::Duplicate,
                format!("{first} has the same telemetry"),
            )),
        }
    };
    let mut decisions: Vec<_> = pool.iter().map(screen).collect();
    if let Some(size) = criteria.size {
        let chosen = select::balanced(decisions.iter().flatten().collect(), size, criteria.seed);
        for decision in &mut decisions {
            if decision
                .as_ref()
                .is_ok_and(|entry| !chosen.contains(&entry.name))
            {
                let detail = format!("the benchmark's {size} places went to other cases");
                *decision = Err((Rejection::NotSelected, detail));
            }
        }
    }
    decisions
}

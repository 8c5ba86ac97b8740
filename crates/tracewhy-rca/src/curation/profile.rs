//! What curation needs to know of a case, and the tests that it must pass.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tracewhy_model::counted;

use super::{Criteria, Rejected};
use crate::results::{CausalGraph, FaultType, Label, LabelVerdict, ManifestEntry, Rejection};

/// The family of a case with several faults.
const HYBRID: &str = "hybrid";

/// A labelled case, before any criteria are applied.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// Its verified paths.
    pub graph: CausalGraph,
    system: String,
    /// Each fault's target and type.
    faults: Vec<(String, String)>,
    hops: usize,
    /// Why no benchmark should have it.
    problem: Option<Rejected>,
    /// What the reader of its label should know.
    pub(super) warnings: Vec<String>,
}

impl Profile {
    /// `namespace` names the system. `baseline_problem` is what was wrong before the injection.
    pub fn of(label: &Label, namespace: Option<&str>, baseline_problem: Option<String>) -> Self {
        let graph = label.causal_graph();
        let faults = label.faults.iter().map(|it| &it.fault);
        let services = label.faults.iter().map(|it| it.path.len()).max();
        Self {
            system: system_of(namespace.unwrap_or_default()).to_owned(),
            faults: faults
                .map(|it| (it.service.clone(), it.fault_type.name.to_owned()))
                .collect(),
            hops: services.unwrap_or(0).saturating_sub(1),
            problem: problem(label, &graph, baseline_problem),
            graph,
            warnings: label.warnings.clone(),
        }
    }

    pub(super) fn system(&self) -> &str {
        &self.system
    }

    pub(super) fn roots(&self) -> BTreeSet<&str> {
        self.faults.iter().map(|it| &*it.0).collect()
    }

    fn types(&self) -> Vec<FaultType> {
        let types = self.faults.iter().filter_map(|it| FaultType::named(&it.1));
        types.collect()
    }

    /// The families and types of fault by which it can be asked for.
    pub(super) fn kinds(&self) -> BTreeSet<&str> {
        let types = self.types();
        let kinds = types.iter().flat_map(|it| [it.family.name(), it.name]);
        kinds.chain([family_of(&types)]).collect()
    }

    /// Its line in the manifest, unless it is unsound or unwanted.
    pub(super) fn screen(
        &self,
        name: &str,
        criteria: &Criteria,
    ) -> Result<ManifestEntry, Rejected> {
        self.problem.clone().map_or(Ok(()), Err)?;
        if self.hops < criteria.min_hops {
            let hops = counted(self.hops as u64, "hop");
            let detail = format!(
                "its longest path to users has {hops}, and {} are asked for",
                criteria.min_hops
            );
            return Err((Rejection::Trivial, detail));
        }
        let roots = self.roots();
        let systems = criteria.systems.iter().map(|it| system_of(it).to_owned());
        let systems: Vec<_> = systems.collect();
        let filters = [
            ("system", &systems, [&*self.system].into()),
            ("fault", &criteria.families, self.kinds()),
            ("root", &criteria.roots, roots.clone()),
        ];
        for (what, wanted, own) in filters {
            if !wanted.is_empty() && !wanted.iter().any(|it| own.contains(&**it)) {
                let own = Vec::from_iter(own).join(", ");
                return Err((
                    Rejection::FilteredOut,
                    format!("its {what} ({own}) is not asked for"),
                ));
            }
        }
        Ok(ManifestEntry {
            name: name.to_owned(),
            system: self.system.clone(),
            primary_kind: self
                .faults
                .first()
                .map(|it| it.1.clone())
                .unwrap_or_default(),
            root_services: roots.into_iter().map(str::to_owned).collect(),
            family: family_of(&self.types()).to_owned(),
            hops: self.hops,
        })
    }
}

/// The family of a case with these faults.
pub fn family_of(types: &[FaultType]) -> &'static str {
    match types {
        [] => "unknown",
        [only] => only.family.name(),
        _ => HYBRID,
    }
}

/// The system in a namespace. Copies of one system run side by side in numbered namespaces.
pub fn system_of(namespace: &str) -> &str {
    match namespace
        .trim_end_matches(|c: char| c.is_ascii_digit())
        .trim_end_matches(['-', '_'])
    {
        "" if namespace.is_empty() => "unknown",
        "" => namespace,
        stem => stem,
    }
}

/// The first test that a case fails. Each would make the later ones unreliable.
fn problem(
    label: &Label,
    graph: &CausalGraph,
    baseline_problem: Option<String>,
) -> Option<Rejected> {
    // Every fault is named as a root cause, so each must have reached users.
    let when = |verdict| {
        let holds = label.faults.iter().any(|it| it.verdict == verdict);
        holds.then(|| label.summary.clone())
    };
    let damaged = label.skipped_records > 0;
    let tests = [
        (
            Rejection::Damaged,
            damaged.then(|| {
                format!(
                    "{} could not be read",
                    counted(label.skipped_records, "record")
                )
            }),
        ),
        (Rejection::Thin, label.needed.clone()),
        (Rejection::DirtyBaseline, baseline_problem),
        (Rejection::Ineffective, when(LabelVerdict::Ineffective)),
        (Rejection::NoUserImpact, when(LabelVerdict::Absorbed)),
        (Rejection::NoPath, when(LabelVerdict::UnexplainedImpact)),
        (Rejection::Cyclic, circle(graph)),
    ];
    tests
        .into_iter()
        .find_map(|(reason, detail)| Some((reason, detail?)))
}

/// Names the services that are left once those at either end of the graph are peeled off.
fn circle(graph: &CausalGraph) -> Option<String> {
    let mut edges = graph.service_edges();
    loop {
        let (causes, effects): (BTreeSet<_>, BTreeSet<_>) = edges.iter().copied().unzip();
        let before = edges.len();
        edges.retain(|(from, to)| effects.contains(from) && causes.contains(to));
        if edges.len() == before {
            let services = Vec::from_iter(causes).join(", ");
            return (before > 0).then(|| format!("effects run in a circle among {services}"));
        }
    }
}

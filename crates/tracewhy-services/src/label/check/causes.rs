//! Whether a service that is blamed shows a fault of its own.

use tracewhy_explain::Explanation;

use super::super::observed::Observations;
use super::super::signature::{Marks, signature};
use super::super::target::service_named;
use super::{refuted, undecided, verified};
use crate::compare::THIN;
use crate::injection::{ClaimedCause, Fault, FaultType, Judgement, Mechanism};

/// These can leave no mark at all on their target.
const MAY_HIDE: [Mechanism; 3] = [
    Mechanism::CodeDamage,
    Mechanism::RouteDamage,
    Mechanism::Clock,
];

/// How each claim stands, with the fault that it is taken for if it is verified.
pub(super) fn judge(
    observations: &Observations<'_, '_>,
    claims: &[ClaimedCause],
    blind: &Explanation,
) -> Vec<(Judgement, Option<Fault>)> {
    let claimed = |claim| readings(observations, claim, claim.fault_kind.as_deref()).ok();
    let firsts = claims
        .iter()
        .filter_map(|it| claimed(it)?.into_iter().next());
    let all: Vec<_> = firsts.collect();
    let shown = |faults: Vec<Fault>| {
        faults.into_iter().find_map(|fault| {
            let evidence = Marks::of(observations, &fault, &all).evidence;
            (!evidence.is_empty()).then_some((evidence, fault))
        })
    };
    let one = |claim: &ClaimedCause| {
        let faults = match readings(observations, claim, claim.fault_kind.as_deref()) {
            Ok(faults) => faults,
            Err(unknown) => return (refuted(unknown), None),
        };
        let fault = faults[0].clone();
        let is_cause = blind
            .root_causes
            .iter()
            .any(|it| it.component == fault.service);
        // Some kind of fault fits almost any victim, such as one on its link to the true cause.
        let is_victim = !is_cause && blind.propagation.iter().any(|it| it.to == fault.service);
        let kind = claim.fault_kind.as_deref().and_then(FaultType::named);
        let may_show = kind.is_some() || !is_victim;
        if let Some((evidence, fault)) = may_show.then(|| shown(faults)).flatten() {
            return (verified(&evidence), Some(fault));
        }
        let expected = signature(fault.fault_type.mechanism).expected;
        let lacking = match &claim.fault_kind {
            Some(kind) => format!("{kind} would show there as {expected}, and there is none"),
            None => "no fault of its own is seen".to_owned(),
        };
        let judgement = match is_cause {
            true if claim.fault_kind.is_none() => undecided(lacking),
            true => refuted(format!("it deviates, but {lacking}")),
            false => unshown(observations, &fault, lacking, blind),
        };
        (judgement, None)
    };
    claims.iter().map(one).collect()
}

/// The faults that a claim may mean: those of its kind or, without one, of every kind.
fn readings(
    observations: &Observations<'_, '_>,
    claim: &ClaimedCause,
    kind: Option<&str>,
) -> Result<Vec<Fault>, String> {
    let named = |name: &str| service_named(observations.system.sides, name);
    let service = named(&claim.service).map_err(|it| it.as_service().to_string())?;
    let ends = claim.direction.iter().flat_map(|it| [&it.src, &it.dst]);
    let mut ends = ends.map(|end| named(end).unwrap_or_else(|_| end.clone()));
    let peer = ends.find(|end| *end != service);
    let label = kind.and_then(FaultType::named).map(|it| it.label);
    let types = FaultType::ALL.iter();
    let types = types.filter(|it| label.is_none_or(|label| it.label == label));
    let fault = |&fault_type: &FaultType| {
        let mut fault = Fault::new(&*service, fault_type);
        // Without a kind, a peer would let any victim pass for one end of a bad link.
        fault.peer = peer.clone().filter(|_| label.is_some());
        fault
    };
    Ok(types.map(fault).collect())
}

/// A claim on a service that shows no such fault, and that is no cause by itself either.
fn unshown(
    observations: &Observations<'_, '_>,
    fault: &Fault,
    lacking: String,
    blind: &Explanation,
) -> Judgement {
    let service = &fault.service;
    if let Some(hop) = blind.propagation.iter().find(|hop| hop.to == *service) {
        return refuted(format!(
            "it is a victim, whose harm comes with its calls to {}; {lacking}",
            hop.from
        ));
    }
    let [before, after] = observations.system.requests_of(&service.as_str().into());
    let may_hide = MAY_HIDE.contains(&fault.fault_type.mechanism) && blind.root_causes.is_empty();
    if before.min(after) < THIN {
        undecided(format!(
            "it handled {before} requests before and {after} during the incident, too few to tell"
        ))
    } else if may_hide {
        undecided("it shows nothing, but such a fault can leave no mark".to_owned())
    } else {
        refuted(lacking)
    }
}

//! Pairs an answer's claims with the faults.

use super::{harmonic, ratio};
use crate::results::{
    ChaosFamily, ClaimVerdict, ClaimedCause, FaultType, JudgedClaim, Mechanism, Metrics, TrueCause,
};
use crate::truth::key;

/// The claims in their order, and the faults that none of them is paired with.
pub(crate) fn pair(
    claims: &[ClaimedCause],
    faults: &[TrueCause],
) -> (Vec<JudgedClaim>, Vec<TrueCause>) {
    let unpaired = |claim: &ClaimedCause| JudgedClaim {
        service: claim.service.clone(),
        fault_kind: claim.fault_kind.clone(),
        verdict: ClaimVerdict::Miss,
        truth: None,
    };
    let (mut judged, mut left) = (Vec::from_iter(claims.iter().map(unpaired)), faults.to_vec());
    for wanted in [
        ClaimVerdict::Hit,
        ClaimVerdict::WrongKind,
        ClaimVerdict::RightService,
    ] {
        for (claim, judged) in claims.iter().zip(&mut judged) {
            if judged.truth.is_none()
                && let Some(index) = left.iter().position(|it| verdict(claim, it) == wanted)
            {
                (judged.verdict, judged.truth) = (wanted, Some(left.remove(index)));
            }
        }
    }
    (judged, left)
}

/// Whether `service` is a right name for a fault. One on the network is at either end.
pub(crate) fn is_at(service: &str, fault: &TrueCause) -> bool {
    let on_network = fault
        .fault_type
        .is_some_and(|it| it.family == ChaosFamily::Network);
    let mut ends = fault
        .peer
        .iter()
        .filter(|_| on_network)
        .chain([&fault.service]);
    let service = key(service);
    !service.is_empty() && ends.any(|end| key(end) == service)
}

fn verdict(claim: &ClaimedCause, fault: &TrueCause) -> ClaimVerdict {
    let claimed = claim.fault_kind.as_deref().and_then(FaultType::named);
    // The telemetry cannot always tell a pod that was killed from one that was made to fail.
    let is_same = |a: FaultType, b: FaultType| {
        a.label == b.label || (a.mechanism, b.mechanism) == (Mechanism::Kill, Mechanism::Kill)
    };
    match fault.fault_type {
        _ if !is_at(&claim.service, fault) => ClaimVerdict::Miss,
        None => ClaimVerdict::RightService,
        Some(kind) if claimed.is_some_and(|it| is_same(it, kind)) => ClaimVerdict::Hit,
        Some(_) => ClaimVerdict::WrongKind,
    }
}

/// The measures of the outcome. Those of the kind need every fault's kind.
pub(super) fn measure(claims: &[JudgedClaim], faults: &[TrueCause]) -> Metrics {
    let hits = claims
        .iter()
        .filter(|it| it.verdict == ClaimVerdict::Hit)
        .count();
    let named = claims.iter().filter(|it| it.truth.is_some()).count();
    let shares = |right| [ratio(right, claims.len()), ratio(right, faults.len())];
    let has_kinds = faults.iter().all(|it| it.fault_type.is_some());
    let of_kind = |value: f64| has_kinds.then_some(value);
    let [precision, recall] = shares(hits);
    Metrics {
        exact_match: of_kind((hits > 0 && hits == claims.len() && hits == faults.len()).into()),
        precision: of_kind(precision),
        recall: of_kind(recall),
        f1: of_kind(harmonic([precision, recall])),
        any_service: Some((named > 0).into()),
        all_services: Some((named > 0 && named == faults.len()).into()),
        service_f1: Some(harmonic(shares(named))),
        kind_accuracy: of_kind(ratio(hits, named)).filter(|_| named > 0),
        ..Metrics::default()
    }
}

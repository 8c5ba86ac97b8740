//! Why each candidate that did not hold was dropped.

use std::collections::{BTreeMap, BTreeSet};

use tracewhy_verify::Refusal;

use super::Followed;
use super::observed::Observations;
use crate::injection::{DropReason, Dropped, Layer};

pub(super) fn dropped(
    observations: &Observations<'_, '_>,
    followed: &[Followed<'_>],
    candidates: &BTreeSet<[usize; 2]>,
) -> Vec<Dropped> {
    let vertices = &observations.topology.vertices;
    let entry = |from: Option<usize>, to: usize, (reason, detail): (DropReason, String)| Dropped {
        reason,
        source: from.map(|from| vertices[observations.named(from)].component()),
        target: vertices[to].component(),
        from: from.map(|from| vertices[from].service.to_string()),
        to: vertices[to].service.to_string(),
        detail,
    };
    let (mut held, mut reached, mut refused) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    let mut all = Vec::new();
    for Followed {
        fault,
        marks,
        spread,
    } in followed
    {
        reached.extend(
            spread
                .reached
                .iter()
                .map(|&at| spread.deviations[at].vertex),
        );
        for (hop, _) in &spread.hops {
            held.insert(hop.deviations.map(|at| spread.deviations[at].vertex));
            held.extend(hop.route.array_windows::<2>().copied());
        }
        for (hop, refusal) in &spread.refused {
            let [cause, effect] = hop.deviations.map(|at| &spread.deviations[at]);
            let states = [cause, effect].map(|vertex_state| vertex_state.deviation.state.name());
            let why = worded(*refusal, states);
            let kept = refused
                .entry([cause.vertex, effect.vertex])
                .or_insert(why.clone());
            *kept = why.min(kept.clone());
        }
        for service in observations.topology.within(&fault.service, Layer::Service) {
            let set_aside = marks.set_aside.iter().filter(|_| marks.evidence.is_empty());
            all.extend(set_aside.map(|why| entry(None, service, why.clone())));
        }
    }
    let is_late = |vertex: usize| {
        let findings = observations.findings.iter();
        let mut own = findings.filter(|it| it.place.operation() == vertices[vertex].operation);
        own.all(|finding| followed.iter().all(|it| finding.is_too_late_for(it.fault)))
    };
    for hop @ &[from, to] in candidates.difference(&held) {
        let why = |reason, detail: &str| (reason, detail.to_owned());
        let why = match refused.remove(hop) {
            Some(why) => why,
            None if !reached.contains(&from) => {
                why(DropReason::NotReached, "the path ends before this hop")
            }
            None if observations.deviates(to) && is_late(to) => {
                why(DropReason::TooLate, "it began after the fault had ended")
            }
            None if observations.deviates(to) && vertices[from].layer == Layer::Span => why(
                DropReason::NotCarried,
                "it deviates, but not by what comes this way",
            ),
            None if observations.deviates(to) => why(
                DropReason::NotCarried,
                "it deviates, but not as the fault would make it",
            ),
            None if observations.timelines.at(to).is_empty() => {
                why(DropReason::NoDeviation, "it stays within its baseline")
            }
            None => why(
                DropReason::NoDeviation,
                "what was flagged is within the noise of its baseline",
            ),
        };
        all.push(entry(Some(from), to, why));
    }
    let routed: BTreeSet<_> = candidates
        .iter()
        .flatten()
        .map(|&at| vertices[at].service)
        .collect();
    for (at, vertex) in vertices.iter().enumerate() {
        let states: Vec<_> = observations
            .timelines
            .states(at)
            .iter()
            .map(|it| it.name())
            .collect();
        let flagged = vertex.layer == Layer::Service && !states.is_empty();
        if flagged && !routed.contains(vertex.service) && !observations.is_driver(at) {
            let detail = format!(
                "flagged as {}, but no rule leads to it from a target",
                states.join(", ")
            );
            all.push(entry(None, at, (DropReason::NoRoute, detail)));
        }
    }
    all.sort();
    all.dedup();
    all
}

fn worded(refusal: Refusal, [cause, effect]: [&str; 2]) -> (DropReason, String) {
    match refusal {
        Refusal::NoRule => (
            DropReason::NoRule,
            format!("no rule leads this way from {cause} to {effect}"),
        ),
        Refusal::TooEarly => (
            DropReason::TooEarly,
            format!("its {effect} began before its cause"),
        ),
        Refusal::TooSmall => (
            DropReason::TooSmall,
            "too little delay comes this way to account for its own".to_owned(),
        ),
    }
}

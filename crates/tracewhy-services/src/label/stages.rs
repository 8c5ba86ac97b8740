//! The system at the level of services, before and after each phase.

use std::collections::{BTreeMap, BTreeSet};

use super::observed::Observations;
use crate::injection::{Label, Layer, Stage, Stages, State};

pub(super) fn stages(
    observations: &Observations<'_, '_>,
    candidates: &BTreeSet<[usize; 2]>,
    label: &Label,
) -> Stages {
    let topology = &observations.topology;
    let spans =
        (0..topology.vertices.len()).filter(|&at| topology.vertices[at].layer == Layer::Span);
    // A hop from an operation to itself keeps a service that has no calls.
    let calls = spans.flat_map(|at| {
        topology
            .next(at, Layer::Span)
            .chain([at])
            .map(move |to| [at, to])
    });
    Stages {
        observed: flagged(observations, calls),
        candidates: flagged(observations, candidates.iter().copied()),
        verified: verified(label),
    }
}

fn flagged(observations: &Observations<'_, '_>, hops: impl Iterator<Item = [usize; 2]>) -> Stage {
    let (mut services, mut edges) = (BTreeMap::new(), BTreeSet::new());
    for hop in hops.filter(|hop| !hop.iter().any(|&at| observations.is_driver(at))) {
        let [from, to] = hop.map(|at| observations.topology.vertices[at].service.to_string());
        for service in [&from, &to] {
            let vertex = observations.topology.find(Layer::Service, service);
            services.extend(vertex.map(|at| (service.clone(), observations.timelines.states(at))));
        }
        edges.extend((from != to).then_some((from, to)));
    }
    Stage {
        services,
        edges: Vec::from_iter(edges),
    }
}

fn verified(label: &Label) -> Stage {
    let mut services = BTreeMap::<_, Vec<_>>::new();
    for node in &label.nodes {
        let states = services.entry(node.service.clone()).or_default();
        states.extend(node.state.iter().filter(|&&it| it != State::Healthy));
        states.sort();
        states.dedup();
    }
    let hops = label.propagation.iter();
    let edges: BTreeSet<_> = hops.map(|hop| (hop.from.clone(), hop.to.clone())).collect();
    Stage {
        services,
        edges: Vec::from_iter(edges),
    }
}

//! The system at the level of services, before and after each phase.

use std::collections::{BTreeMap, BTreeSet};

use tracewhy_model::rca::{Label, Layer, Stage, Stages, State};

use super::scene::Scene;

pub(super) fn stages(
    scene: &Scene<'_, '_>,
    candidates: &BTreeSet<[usize; 2]>,
    label: &Label,
) -> Stages {
    let topology = &scene.topology;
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
        observed: flagged(scene, calls),
        candidates: flagged(scene, candidates.iter().copied()),
        verified: verified(label),
    }
}

fn flagged(scene: &Scene<'_, '_>, hops: impl Iterator<Item = [usize; 2]>) -> Stage {
    let (mut services, mut edges) = (BTreeMap::new(), BTreeSet::new());
    for hop in hops.filter(|hop| !hop.iter().any(|&at| scene.is_driver(at))) {
        let [from, to] = hop.map(|at| scene.topology.vertices[at].service.to_string());
        for service in [&from, &to] {
            let vertex = scene.topology.find(Layer::Service, service);
            services.extend(vertex.map(|at| (service.clone(), scene.timelines.states(at))));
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

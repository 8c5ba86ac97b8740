//! Phase 1: where the rules could lead from the targets, whatever was measured.

use std::collections::BTreeSet;

use super::observed::Observations;
use super::rules::causes;
use super::signature::signature;
use crate::injection::{Fault, Layer, Rule, State};

/// The candidate hops, each from a vertex to an operation. A route over several calls counts as
/// its calls.
pub(super) fn candidates(
    observations: &Observations<'_, '_>,
    faults: &[Fault],
    rules: &[Rule],
) -> BTreeSet<[usize; 2]> {
    let topology = &observations.topology;
    let (mut hops, mut open) = (BTreeSet::new(), Vec::new());
    for fault in faults {
        let (layer, state) = signature(fault.fault_type.mechanism).root;
        for root in observations.roots(&fault.service, layer) {
            open.push((root, state));
            for span in topology.within(&fault.service, Layer::Span) {
                hops.insert([root, span]);
                open.extend([(span, State::Injected), (span, State::Healthy)]);
            }
        }
    }
    let mut seen = BTreeSet::new();
    while let Some((vertex, state)) = open.pop() {
        let applies = |(index, rule): &(usize, &Rule)| {
            rule.from == topology.vertices[vertex].layer
                && causes(rule).contains(&state)
                && seen.insert((vertex, *index))
        };
        for (_, rule) in rules.iter().enumerate().filter(applies) {
            for route in topology.routes(vertex, &rule.through) {
                let end = route[route.len() - 1];
                match rule.through.iter().all(|&layer| layer == Layer::Span) {
                    true => hops.extend(route.array_windows().copied()),
                    false => _ = hops.insert([vertex, end]),
                }
                open.extend(rule.to.iter().map(|&state| (end, state)));
            }
        }
    }
    hops.retain(|&[_, to]| !observations.is_driver(to));
    hops
}

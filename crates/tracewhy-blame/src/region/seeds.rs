//! Where regions start: the graph error amplification field (GEAF) and the seeds that it gives.

use super::HORIZON;
use super::digraph::Digraph;
use super::network::Network;
use super::radius::Radius;

const SEEDS: usize = 6;
/// Nodes and edges of all the neighbourhoods that are solved. Nodes are taken by their best
/// possible score, so only a large graph with many near ties runs out.
const MAX_WORK: usize = 100_000;

/// The nodes that score highest on error × GEAF × (1 + coupling), with their scores, best first.
///
/// GEAF is a node's error times the radius of what it reaches within the horizon, or times 1 if
/// that is more. `ceiling` is the radius of the whole adjacency, which no part exceeds.
pub(super) fn seeds(
    network: &Network<'_>,
    coupling: &[f64],
    ceiling: f64,
    is_allowed: impl Fn(usize) -> bool,
) -> Vec<(usize, f64)> {
    let best_first = |a: &(usize, f64), b: &(usize, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    let mut plain: Vec<_> = (0..network.len())
        .filter(|&node| network.error[node] > 0.0 && is_allowed(node))
        .map(|node| (node, network.error[node].powi(2) * (1.0 + coupling[node])))
        .collect();
    plain.sort_by(best_first);
    let (mut seeds, mut work) = (Vec::<(usize, f64)>::new(), 0);
    for (node, score) in plain {
        let last = seeds.get(SEEDS - 1);
        if last.is_some_and(|last| score * ceiling.max(1.0) <= last.1 || work > MAX_WORK) {
            break;
        }
        let mut amplification = 1.0;
        if ceiling > 1.0 {
            let ahead = ahead(&network.children, node);
            work += ahead.size();
            amplification = Radius::of(&ahead).value.max(1.0);
        }
        seeds.push((node, score * amplification));
        seeds.sort_by(best_first);
        seeds.truncate(SEEDS);
    }
    seeds
}

fn ahead(graph: &Digraph, node: usize) -> Digraph {
    let mut members = vec![node];
    for _ in 0..HORIZON {
        let next: Vec<_> = members.iter().flat_map(|&it| graph.of(it)).collect();
        members.extend(next);
        members.sort_unstable();
        members.dedup();
    }
    graph.induced(&members)
}

//! The smallest connected region that holds the likely root and what carries its error.

use std::collections::{BTreeSet, BinaryHeap};

use super::flow::Dependency;
use crate::graph::ErrorGraph;

/// The share of a run's cost that a region may have, unless a budget is given.
const USUAL_BUDGET: f64 = 0.4;
/// A rival joins the region if it has this share of the root's blame, and more than an average node.
const RIVAL: f64 = 0.25;
/// How many nodes may be taken only to connect a rival.
const BRIDGE: usize = 3;
/// How many rivals are tried.
const RIVALS: usize = 8;

/// What an error does to a node that it reaches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Impact {
    Affected,
    Sound,
    /// It cannot be redone: it is the user's, or where the failure shows.
    Fixed,
}

/// The root is kept whatever it costs. Nodes come in ascending order.
pub(super) fn region(
    graph: &ErrorGraph,
    scores: &[f64],
    impacts: &[Impact],
    root: usize,
    budget: Option<f64>,
) -> Vec<usize> {
    let cost = |node: usize| graph.nodes[node].cost;
    let whole: f64 = (0..scores.len()).map(cost).sum();
    let mut room = budget.unwrap_or(USUAL_BUDGET * whole) - cost(root);
    let (mut near, mut dependents) = (
        vec![Vec::new(); scores.len()],
        vec![Vec::new(); scores.len()],
    );
    for edge in graph
        .edges
        .iter()
        .filter(|edge| impacts[edge.from] != Impact::Fixed && impacts[edge.to] != Impact::Fixed)
    {
        near[edge.from].push(edge.to);
        near[edge.to].push(edge.from);
        if edge.kind != Dependency::Next.name() && edge.kind != Dependency::Delegation.name() {
            dependents[edge.from].push(edge.to);
        }
    }
    let mut region = BTreeSet::from([root]);
    let mut take = |region: &mut BTreeSet<_>, nodes: &[usize]| {
        let price: f64 = nodes.iter().map(|&node| cost(node)).sum();
        let fits = price <= room;
        if fits {
            room -= price;
            region.extend(nodes);
        }
        fits
    };
    let least = (RIVAL * scores[root]).max(1.0 / scores.len() as f64);
    let mut rivals: Vec<_> = (0..scores.len())
        .filter(|&node| scores[node] > least && node != root)
        .collect();
    rivals.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    for rival in rivals.into_iter().take(RIVALS) {
        if let Some(path) = bridge(&near, &region, rival, BRIDGE) {
            take(&mut region, &path);
        }
    }
    let mut open = BinaryHeap::from([std::cmp::Reverse(root)]);
    let mut seen = BTreeSet::from([root]);
    while let Some(std::cmp::Reverse(node)) = open.pop() {
        if region.contains(&node) || take(&mut region, &[node]) {
            let affected = dependents[node]
                .iter()
                .filter(|&&child| impacts[child] == Impact::Affected && seen.insert(child));
            open.extend(affected.map(|&child| std::cmp::Reverse(child)));
        }
    }
    region.into_iter().collect()
}

/// The fewest nodes that join `node` to the region, itself among them.
fn bridge(
    near: &[Vec<usize>],
    region: &BTreeSet<usize>,
    node: usize,
    most: usize,
) -> Option<Vec<usize>> {
    let (mut paths, mut seen) = (vec![vec![node]], BTreeSet::from([node]));
    for _ in (0..most).filter(|_| !region.contains(&node)) {
        let mut longer = Vec::new();
        for path in paths {
            let around = &near[path[path.len() - 1]];
            if around.iter().any(|next| region.contains(next)) {
                return Some(path);
            }
            longer.extend(
                around
                    .iter()
                    .filter(|&&next| seen.insert(next))
                    .map(|&next| [&path[..], &[next]].concat()),
            );
        }
        paths = longer;
    }
    None
}

//! The simple ways to choose a region, against which WM-SAR is measured.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::digraph::Digraph;
use super::network::Network;
use super::search::Region;

/// The published cascade scan passes over errors up to this, and stops when the mean error that is
/// left is no more than [`SCAN_DONE`], or at [`SCAN_NODES`].
const SCAN_THRESHOLD: f64 = 0.3;
const SCAN_DONE: f64 = 0.06;
const SCAN_NODES: usize = 15;

/// Like WM-SAR, none of them repairs the sink.
pub(super) struct Baselines<'a> {
    network: &'a Network<'a>,
    /// By falling error.
    loudest: Vec<usize>,
    /// In the order of execution.
    timeline: Vec<usize>,
    /// With the hops from the loudest node, nearest first and then loudest.
    nearest: Vec<(usize, usize)>,
}

impl<'a> Baselines<'a> {
    pub(super) fn new(network: &'a Network<'a>) -> Self {
        let louder = |a: usize, b: usize| network.error[b].total_cmp(&network.error[a]);
        let mut timeline = timeline(network);
        timeline.retain(|&node| network.can_repair(node));
        let mut loudest = ascending(timeline.iter().copied());
        loudest.sort_by(|&a, &b| louder(a, b));
        let nearest = loudest.first().map(|&node| network.neighbours.reach(node));
        let mut nearest = nearest.unwrap_or_default();
        nearest.retain(|&(node, _)| network.can_repair(node));
        nearest.sort_by(|a, b| a.1.cmp(&b.1).then(louder(a.0, b.0)));
        Self {
            network,
            loudest,
            timeline,
            nearest,
        }
    }

    pub(super) fn top(&self, size: usize) -> Region {
        ascending(self.loudest.iter().copied().take(size))
    }

    /// The consecutive steps with the most error.
    pub(super) fn window(&self, size: usize) -> Region {
        let size = size.min(self.timeline.len());
        let error = |window: &[usize]| self.network.error_of(window);
        let windows = self.timeline.windows(size.max(1)).rev();
        let best = windows.max_by(|a, b| error(a).total_cmp(&error(b)));
        ascending(best.unwrap_or_default().iter().copied().take(size))
    }

    pub(super) fn within_hops(&self, hops: usize) -> Region {
        self.nearest(self.nearest.partition_point(|&(_, it)| it <= hops))
    }

    /// The loudest node and those nearest to it.
    pub(super) fn nearest(&self, size: usize) -> Region {
        self.filled(self.nearest.iter().map(|&(node, _)| node), size)
    }

    /// Repairs erring nodes in the order of execution until little error is left.
    pub(super) fn cascade(&self) -> Region {
        let error = &self.network.error;
        let mut left: f64 = error.iter().sum();
        let erring = self
            .timeline
            .iter()
            .filter(|&&it| error[it] > SCAN_THRESHOLD);
        let mut region = Vec::new();
        for &node in erring.take(SCAN_NODES) {
            region.push(node);
            left -= error[node];
            if left <= SCAN_DONE * error.len() as f64 {
                break;
            }
        }
        ascending(region.into_iter())
    }

    /// The first nodes that err.
    pub(super) fn earliest(&self, size: usize) -> Region {
        let erring = self
            .timeline
            .iter()
            .filter(|&&it| self.network.error[it] > 0.0);
        self.filled(erring.copied(), size)
    }

    /// The first `size` of `preferred`, made up with the loudest if there are too few.
    fn filled(&self, preferred: impl Iterator<Item = usize>, size: usize) -> Region {
        let mut seen = vec![false; self.network.len()];
        let all = preferred.chain(self.loudest.iter().copied());
        ascending(
            all.filter(|&it| !std::mem::replace(&mut seen[it], true))
                .take(size),
        )
    }
}

fn ascending(nodes: impl Iterator<Item = usize>) -> Region {
    let mut region = Vec::from_iter(nodes);
    region.sort_unstable();
    region
}

/// The topological order nearest to the graph's own (Kahn 1962), or its own if it has cycles.
fn timeline(network: &Network<'_>) -> Vec<usize> {
    let parents: &Digraph = &network.parents;
    let mut waiting: Vec<_> = (0..network.len()).map(|it| parents.of(it).len()).collect();
    let entry = |node: usize| Reverse((network.position[node], node));
    let sources = (0..network.len()).filter(|&node| waiting[node] == 0);
    let mut ready: BinaryHeap<_> = sources.map(entry).collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, node))) = ready.pop() {
        order.push(node);
        for &child in network.children.of(node) {
            waiting[child] -= 1;
            ready.extend((waiting[child] == 0).then(|| entry(child)));
        }
    }
    if order.len() == network.len() {
        order
    } else {
        network.number.clone()
    }
}

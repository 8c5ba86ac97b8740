//! The search of WM-SAR: grow a region from each seed, prune, merge and choose.

use std::iter::successors;

use super::operator::{Residual, coupling};
use super::seeds::seeds;

/// The most nodes that growth gives a region.
const MAX_NODES: usize = 20;
// The method's weights in the gain of adding a node.
const ERROR_WEIGHT: f64 = 1.2;
const RELIEF_WEIGHT: f64 = 1.5;
const COST_FLOOR: f64 = 0.1;
/// A change of radius below this is none.
const NEGLIGIBLE: f64 = 1e-6;
/// Regions merge when their Jaccard index is above this.
const OVERLAP: f64 = 0.5;
/// Of more neighbours than this, only the most promising are tried in full.
const SHORTLIST: usize = 32;

/// Ascending numbers of nodes.
pub(super) type Region = Vec<usize>;

pub(super) struct Search<'a> {
    residual: &'a Residual<'a>,
    coupling: Vec<f64>,
    budget: Option<f64>,
}

impl<'a> Search<'a> {
    pub(super) fn new(residual: &'a Residual<'a>, budget: Option<f64>) -> Self {
        let network = residual.network;
        let coupling = (0..network.len()).map(|it| coupling(network, it)).collect();
        Self {
            residual,
            coupling,
            budget,
        }
    }

    pub(super) fn affords(&self, region: &[usize]) -> bool {
        let cost = || self.residual.network.cost_of(region);
        self.budget.is_none_or(|budget| cost() <= budget)
    }

    pub(super) fn seeds(&self) -> Vec<(usize, f64)> {
        let network = self.residual.network;
        let ceiling = self.residual.exact(&[]).0.node_to_node;
        let is_allowed = |node| network.can_repair(node) && self.affords(&[node]);
        seeds(network, &self.coupling, ceiling, is_allowed)
    }

    /// The method as published, but that the region stays connected.
    pub(super) fn published(&self, seeds: &[(usize, f64)]) -> Region {
        let grown = seeds.iter().map(|&(seed, _)| self.grow(vec![seed]));
        let pruned = grown.map(|region| self.prune(region, None));
        self.choose(self.merge(pruned.collect()))
    }

    /// The same, but that each region starts as the way from `root` to a seed, and keeps `root`.
    pub(super) fn rooted(&self, root: usize) -> Region {
        let ways = self.ways(root, &self.seeds());
        let starts = ways.into_iter().filter(|way| self.affords(way));
        let pruned = starts.map(|start| self.prune(self.grow(start), Some(root)));
        self.choose(self.merge(pruned.collect()))
    }

    /// `root` alone, and a shortest path along the edges from it to each seed that is near enough.
    fn ways(&self, root: usize, seeds: &[(usize, f64)]) -> Vec<Region> {
        let network = self.residual.network;
        let mut hops = vec![usize::MAX; network.len()];
        for (node, distance) in network.children.reach(root) {
            hops[node] = distance;
        }
        let back = |&node: &usize| {
            let parents = network.parents.of(node).iter().copied();
            parents
                .filter(|&it| hops[it] < hops[node] && network.can_repair(it))
                .max_by(|&a, &b| network.error[a].total_cmp(&network.error[b]))
        };
        let ends = seeds.iter().map(|&(seed, _)| seed);
        let ends = ends.filter(|&seed| (1..MAX_NODES).contains(&hops[seed]));
        let paths = (ends.chain([root])).map(|end| Vec::from_iter(successors(Some(end), back)));
        let whole = paths.filter(|path| path.last() == Some(&root));
        whole.map(|path| union(&path, &[])).collect()
    }

    /// The neighbours that `region` may take in.
    fn frontier(&self, region: &[usize]) -> Vec<usize> {
        let network = self.residual.network;
        let around = region.iter().flat_map(|&it| network.neighbours.of(it));
        let mut frontier: Vec<_> = around.copied().collect();
        frontier.sort_unstable();
        frontier.dedup();
        frontier.retain(|&node| {
            network.can_repair(node)
                && region.binary_search(&node).is_err()
                && (self.budget.is_none() || self.affords(&union(region, &[node])))
        });
        if frontier.len() > SHORTLIST {
            let promise = |node| self.gain(node, self.residual.importance(node));
            frontier.select_nth_unstable_by(SHORTLIST, |&a, &b| {
                promise(b).total_cmp(&promise(a)).then(a.cmp(&b))
            });
            frontier.truncate(SHORTLIST);
            frontier.sort_unstable();
        }
        frontier
    }

    fn gain(&self, node: usize, relief: f64) -> f64 {
        let network = self.residual.network;
        let error = network.error[node] * (1.0 + self.coupling[node]);
        (ERROR_WEIGHT * error + RELIEF_WEIGHT * relief) / (COST_FLOOR + network.cost[node])
    }

    fn grow(&self, mut region: Region) -> Region {
        while region.len() < MAX_NODES {
            let now = self.residual.radius(&region);
            let mut best = (0.0, None);
            for node in self.frontier(&region) {
                let larger = union(&region, &[node]);
                let gain = self.gain(node, now - self.residual.radius(&larger));
                if gain > best.0 {
                    best = (gain, Some(larger));
                }
            }
            let (_, Some(larger)) = best else { break };
            region = larger;
        }
        region
    }

    /// Drops nodes, the least erring first, while the rest is connected and does as well as the
    /// whole did.
    fn prune(&self, mut region: Region, kept: Option<usize>) -> Region {
        let network = self.residual.network;
        let allowed = self.residual.radius(&region) + NEGLIGIBLE;
        let mut order = region.clone();
        order.retain(|&node| Some(node) != kept);
        order.sort_by(|&a, &b| network.error[a].total_cmp(&network.error[b]));
        loop {
            let mut smaller = order.iter().map(|&node| without(&region, node));
            let found = smaller.find(|rest| {
                (1..region.len()).contains(&rest.len())
                    && network.neighbours.joins(rest)
                    && self.residual.radius(rest) <= allowed
            });
            match found {
                Some(rest) => region = rest,
                None => return region,
            }
        }
    }

    fn merge(&self, mut regions: Vec<Region>) -> Vec<Region> {
        regions.sort_by_key(|region| std::cmp::Reverse(region.len()));
        let mut merged: Vec<Region> = Vec::new();
        for region in regions {
            let partner = merged.iter_mut().find(|other| {
                let both = union(other, &region);
                let shared = other.len() + region.len() - both.len();
                shared as f64 > OVERLAP * both.len() as f64 && self.affords(&both)
            });
            match partner {
                Some(other) => *other = union(other, &region),
                None => merged.push(region),
            }
        }
        merged
    }

    /// The best region. What it leaves of a budget goes to the next best that join on to it.
    fn choose(&self, regions: Vec<Region>) -> Region {
        let network = self.residual.network;
        let before = self.residual.radius(&[]);
        let score = |region: &Region| {
            let coupling: f64 = region.iter().map(|&it| self.coupling[it]).sum();
            let relief = (before - self.residual.radius(region)).max(NEGLIGIBLE);
            network.error_of(region) * (1.0 + coupling / region.len() as f64) * relief
                / (1.0 + network.cost_of(region))
        };
        let mut scored: Vec<_> = regions.into_iter().map(|it| (score(&it), it)).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let ranked = scored.into_iter().map(|(_, region)| region);
        let chosen = ranked.reduce(|chosen, next| {
            let both = union(&chosen, &next);
            let fits = self.budget.is_some() && self.affords(&both);
            if fits && network.neighbours.joins(&both) {
                both
            } else {
                chosen
            }
        });
        chosen.unwrap_or_default()
    }
}

fn union(a: &[usize], b: &[usize]) -> Region {
    let mut both = [a, b].concat();
    both.sort_unstable();
    both.dedup();
    both
}

fn without(region: &[usize], node: usize) -> Region {
    region.iter().copied().filter(|&it| it != node).collect()
}

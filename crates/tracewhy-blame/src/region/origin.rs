//! Where the error came in: each node's error is handed back to the parents that account for it.

use std::iter::successors;

use tracewhy_model::Notation::{Percent, Plain};

use super::digraph::Digraph;
use super::network::Network;
use crate::graph::RootCandidate;

/// A parent that predicts this share of a child's error accounts for all of it. Without some
/// slack, noise would take a little of the blame at every hop of a long chain.
const FULL_FIT: f64 = 0.8;
/// The usual gain along an edge is kept in this range, so that in a graph with few edges the jump
/// at the root is not taken for usual.
const GAINS: [f64; 2] = [0.5, 2.0];
/// Shares that add up to within this of 1 are all there is.
const ROUNDING: f64 = 1e-9;
const MAX_CANDIDATES: usize = 5;
/// A node with less of the error than this is not worth naming, unless it leads.
const LEAST_SHARE: f64 = 0.01;

/// A node, and the share of the graph's error that traces back to it.
pub(super) struct Origin {
    pub(super) node: usize,
    pub(super) share: f64,
    source: Source,
}

/// Where a node's error may be from.
#[derive(Clone, Copy)]
enum Source {
    Itself,
    /// The parent that comes nearest to accounting for it.
    Parent(usize),
    /// A cycle of so many nodes, each of which accounts for the next.
    Cycle(usize),
}

/// The likeliest origins, best first. Only nodes from which a path leads to the sink are named.
pub(super) fn origins(network: &Network<'_>) -> Vec<Origin> {
    let count = network.len();
    let mut matters = vec![network.sink.is_none(); count];
    let upstream = network.sink.map(|sink| network.parents.reach(sink));
    for (node, _) in upstream.unwrap_or_default() {
        matters[node] = true;
    }
    let mut attribution = Attribution::new(network);
    attribution.settle();
    let total: f64 = attribution.mass.iter().sum();
    let mut origins: Vec<_> = (0..count)
        .filter(|&node| attribution.mass[node] > 0.0 && matters[node] && network.can_repair(node))
        .map(|node| Origin {
            node,
            share: attribution.mass[node] / total,
            source: attribution.sources[node],
        })
        .collect();
    origins.sort_by(|a, b| b.share.total_cmp(&a.share));
    let worth_naming = origins.partition_point(|it| it.share >= LEAST_SHARE);
    origins.truncate(worth_naming.clamp(1, MAX_CANDIDATES));
    origins
}

/// Who holds how much of the error, and to whom each node hands it back.
struct Attribution {
    mass: Vec<f64>,
    sources: Vec<Source>,
    /// For each node, parents and the share of its mass that each takes.
    transfers: Vec<Vec<(usize, f64)>>,
}

impl Attribution {
    fn new(network: &Network<'_>) -> Self {
        let error = &network.error;
        let mut component = vec![0; network.len()];
        for (index, members) in network.children.components().iter().enumerate() {
            members.iter().for_each(|&node| component[node] = index);
        }
        let gain = usual_gain(network);
        let account = |node: usize| {
            let is_on_cycle = |parent: usize| component[parent] == component[node];
            let fit = |parent: usize| {
                let ratio = error[parent] / error[node];
                // On a cycle, a parent that errs too much may be this node's own error come back.
                match is_on_cycle(parent) {
                    true => (ratio * gain).min(1.0 / (ratio * gain)),
                    false => (ratio * gain.max(1.0)).min(1.0),
                }
            };
            let mut fits: Vec<_> = erring_parents(network, node)
                .map(|it| (it, fit(it)))
                .collect();
            let Some(&(best, most)) = fits.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else {
                return (Source::Itself, Vec::new());
            };
            // Parents that fit about as well share the blame. Only the best may be on a cycle
            // with the node, so that the cycles of transfers stay simple.
            fits.retain(|&(it, fit)| it == best || !is_on_cycle(it) && fit > FULL_FIT * most);
            let each = (most / FULL_FIT).min(1.0) / fits.len() as f64;
            let transfers = fits.iter().map(|&(parent, _)| (parent, each));
            (Source::Parent(best), transfers.collect())
        };
        let (sources, transfers) = (0..network.len()).map(account).unzip();
        Self {
            mass: error.clone(),
            sources,
            transfers,
        }
    }

    fn settle(&mut self) {
        let edges = self.transfers.iter().enumerate();
        let edges = edges
            .flat_map(|(node, transfers)| transfers.iter().map(move |transfer| (node, transfer.0)));
        // Components come after all that they lead to, so in reverse each has its whole mass.
        for members in Digraph::new(self.mass.len(), edges)
            .components()
            .iter()
            .rev()
        {
            match members[..] {
                [node] => self.hand_back(node),
                _ => self.settle_cycle(members),
            }
        }
    }

    fn hand_back(&mut self, node: usize) {
        let mass = self.mass[node];
        self.mass[node] *= self.kept(node);
        for &(parent, share) in &self.transfers[node] {
            self.mass[parent] += share * mass;
        }
    }

    /// The share of a node's error that no parent accounts for.
    fn kept(&self, node: usize) -> f64 {
        let kept = 1.0
            - self.transfers[node]
                .iter()
                .map(|transfer| transfer.1)
                .sum::<f64>();
        if kept > ROUNDING { kept } else { 0.0 }
    }

    /// Opens a cycle where error enters it from outside, or else where the fit is worst.
    fn settle_cycle(&mut self, members: &[usize]) {
        let is_member = |node: &usize| members.binary_search(node).is_ok();
        let entry = members.iter().find(|&&node| self.transfers[node].len() > 1);
        let worst = members
            .iter()
            .max_by(|&&a, &&b| self.kept(a).total_cmp(&self.kept(b)));
        let Some(&opening) = entry.or(worst.filter(|&&node| self.kept(node) > 0.0)) else {
            let mass: f64 = members.iter().map(|&node| self.mass[node]).sum();
            for &node in members {
                self.mass[node] = mass / members.len() as f64;
                self.sources[node] = Source::Cycle(members.len());
            }
            return;
        };
        let next = |&node: &usize| {
            self.transfers[node]
                .iter()
                .map(|transfer| transfer.0)
                .find(is_member)
        };
        let order = Vec::from_iter(successors(next(&opening), next).take(members.len()));
        let transfers = &mut self.transfers[opening];
        let sharers = transfers.len() as f64;
        transfers.retain(|transfer| !is_member(&transfer.0));
        transfers
            .iter_mut()
            .for_each(|transfer| transfer.1 *= sharers / (sharers - 1.0));
        order.into_iter().for_each(|node| self.hand_back(node));
    }
}

fn erring_parents(network: &Network<'_>, node: usize) -> impl Iterator<Item = usize> {
    let errs = move |it: usize| network.error[it] > 0.0;
    let parents = network.parents.of(node).iter().copied();
    parents.filter(move |&parent| parent != node && errs(parent) && errs(node))
}

/// The median ratio of a node's error to its worst parent's. Weights keep faint noise out of it.
fn usual_gain(network: &Network<'_>) -> f64 {
    let error = &network.error;
    let mut gains: Vec<_> = (0..network.len())
        .filter_map(|node| {
            let worst = erring_parents(network, node)
                .map(|it| error[it])
                .reduce(f64::max)?;
            Some((error[node] / worst, error[node].min(worst)))
        })
        .collect();
    gains.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = gains.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    let median = gains.iter().find(|(_, weight)| {
        left -= weight;
        left <= 0.0
    });
    median.map_or(1.0, |(gain, _)| gain.clamp(GAINS[0], GAINS[1]))
}

impl Origin {
    pub(super) fn candidate(&self, network: &Network<'_>) -> RootCandidate {
        let own = network.error[self.node];
        let (error, share) = (Plain.value(own), Percent.value(self.share));
        let traced = format!("{share} of all error traces back to it");
        let reason = match self.source {
            Source::Itself => format!("it has an error ({error}) and no parent does; {traced}"),
            Source::Parent(parent) => {
                let (id, theirs) = (network.id(parent), network.error[parent]);
                let relation = match theirs > own {
                    true => "is on a cycle with it, and so may have its error from here",
                    false => "is too little to account for that",
                };
                let theirs = Plain.value(theirs);
                format!(
                    "it has an error ({error}), and its parent `{id}` ({theirs}) {relation}; {traced}"
                )
            }
            Source::Cycle(nodes) => {
                format!("it is one of {nodes} nodes on a cycle, any of which may be the origin")
            }
        };
        RootCandidate {
            node: network.position[self.node],
            score: self.share,
            reason,
        }
    }
}

//! The coupled operator B of WM-SAR, on a whole graph or on what a repair leaves of it.

use std::cell::RefCell;

use foldhash::HashMap;

use super::digraph::Digraph;
use super::network::Network;
use super::radius::{Radius, shares};

// The method's weights on the mean error and on the share of erring edges.
const EDGE_TO_NODE: f64 = 0.3;
const NODE_TO_EDGE: f64 = 0.2;
const EDGE_TO_EDGE: f64 = 0.5;
/// Added to a mean error, so that no node is above the mean when all are equal.
const MEAN_MARGIN: f64 = 1e-9;
/// While searching, a component with more nodes and edges than this is estimated.
const EXACT_SIZE: usize = 400;

/// B = [[L_X, L_A], [M_X, M_A]].
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Operator {
    /// L_X, the radius of the adjacency.
    pub(super) node_to_node: f64,
    /// L_A.
    pub(super) edge_to_node: f64,
    /// M_X.
    node_to_edge: f64,
    /// M_A.
    edge_to_edge: f64,
    pub(super) mean_error: f64,
}

impl Operator {
    /// The off-diagonal blocks of a set of `nodes`, from its sums.
    fn coupled(nodes: usize, error: f64, kinds: [usize; 2]) -> Self {
        let mean_error = error / nodes as f64 + MEAN_MARGIN;
        let [entering, leaving] = kinds.map(|sum| sum as f64 / nodes as f64);
        Self {
            edge_to_node: EDGE_TO_NODE * entering * mean_error,
            node_to_edge: NODE_TO_EDGE * leaving * mean_error,
            mean_error,
            ..Self::default()
        }
    }

    pub(super) fn radius(self) -> f64 {
        let gap = self.node_to_node - self.edge_to_edge;
        let root = (gap * gap + 4.0 * self.edge_to_node * self.node_to_edge).sqrt();
        (self.node_to_node + self.edge_to_edge + root) / 2.0
    }
}

/// Kappa: L_A M_X on a node with its neighbours.
pub(super) fn coupling(network: &Network<'_>, node: usize) -> f64 {
    let around = [network.neighbours.of(node), &[node]].concat();
    let kinds = kinds_of(network, &around);
    let operator = Operator::coupled(around.len(), network.error_of(&around), kinds);
    operator.edge_to_node * operator.node_to_edge
}

fn kinds_of(network: &Network<'_>, nodes: &[usize]) -> [usize; 2] {
    [0, 1].map(|end| nodes.iter().map(|&node| network.kinds[node][end]).sum())
}

/// A strongly connected component that has a cycle.
struct Loop {
    graph: Digraph,
    radius: Radius,
    /// Each node's share of the radius, if the component is too large to solve at every step.
    shares: Option<Vec<f64>>,
}

/// Gives the operator outside a region, in time that goes with the region and not the graph.
pub(super) struct Residual<'a> {
    pub(super) network: &'a Network<'a>,
    /// The largest radius first.
    loops: Vec<Loop>,
    /// Each node's loop, and its number there.
    homes: Vec<Option<(usize, usize)>>,
    /// Nodes by falling error, each with the sum of the errors from it on.
    tails: Vec<(usize, f64)>,
    /// For each edge, the smaller error of its ends, ascending.
    weaker_ends: Vec<f64>,
    kinds: [usize; 2],
    /// The radius of a loop without some of its nodes.
    solved: RefCell<HashMap<(usize, Vec<usize>), Radius>>,
}

impl<'a> Residual<'a> {
    pub(super) fn new(network: &'a Network<'a>) -> Self {
        let error = &network.error;
        let mut loops: Vec<_> = (network.children.loops().into_iter())
            .map(|members| {
                let graph = network.children.induced(&members);
                let radius = Radius::of_component(&graph);
                let shares = (graph.size() > EXACT_SIZE).then(|| shares(&graph));
                (
                    members,
                    Loop {
                        graph,
                        radius,
                        shares,
                    },
                )
            })
            .collect();
        loops.sort_by(|(_, a), (_, b)| b.radius.value.total_cmp(&a.radius.value));
        let mut homes = vec![None; network.len()];
        for (home, (members, _)) in loops.iter().enumerate() {
            for (number, &member) in members.iter().enumerate() {
                homes[member] = Some((home, number));
            }
        }
        let all = Vec::from_iter(0..network.len());
        let mut tails: Vec<_> = all.iter().map(|&node| (node, error[node])).collect();
        tails.sort_by(|a, b| b.1.total_cmp(&a.1));
        for at in (1..tails.len()).rev() {
            tails[at - 1].1 += tails[at].1;
        }
        let edges = network.children.edges();
        let mut weaker_ends: Vec<_> = edges.map(|(a, b)| error[a].min(error[b])).collect();
        weaker_ends.sort_by(f64::total_cmp);
        Self {
            network,
            loops: loops.into_iter().map(|(_, it)| it).collect(),
            homes,
            tails,
            weaker_ends,
            kinds: kinds_of(network, &all),
            solved: RefCell::default(),
        }
    }

    /// The operator outside `region`, which is ascending, and bounds on L_X if that is in doubt.
    pub(super) fn exact(&self, region: &[usize]) -> (Operator, Option<[f64; 2]>) {
        let adjacency = self.adjacency(region, false);
        (self.operator(region, adjacency.value), adjacency.doubt)
    }

    /// The radius of that operator, with large loops estimated.
    pub(super) fn radius(&self, region: &[usize]) -> f64 {
        self.operator(region, self.adjacency(region, true).value)
            .radius()
    }

    /// A first guess at how much of its loop's radius goes with a node.
    pub(super) fn importance(&self, node: usize) -> f64 {
        self.homes[node].map_or(0.0, |(home, number)| {
            let Loop {
                graph,
                radius,
                shares,
            } = &self.loops[home];
            radius.value
                * shares
                    .as_ref()
                    .map_or(1.0 / graph.len() as f64, |it| it[number])
        })
    }

    fn adjacency(&self, region: &[usize], may_estimate: bool) -> Radius {
        let mut removed: Vec<_> = region.iter().filter_map(|&it| self.homes[it]).collect();
        removed.sort_unstable();
        let mut removed = removed.chunk_by(|a, b| a.0 == b.0).peekable();
        let mut largest = Radius::default();
        for (home, part) in self.loops.iter().enumerate() {
            // Removing nodes never raises a radius.
            if part.radius.value <= largest.value {
                break;
            }
            let gone = removed.next_if(|it| it[0].0 == home).unwrap_or_default();
            let gone: Vec<_> = gone.iter().map(|&(_, number)| number).collect();
            let radius = match &part.shares {
                _ if gone.is_empty() => part.radius,
                Some(shares) if may_estimate => {
                    let kept: f64 = gone.iter().map(|&it| 1.0 - shares[it]).product();
                    Radius {
                        value: part.radius.value * kept,
                        doubt: None,
                    }
                }
                _ => *(self.solved.borrow_mut().entry((home, gone))).or_insert_with_key(
                    |(_, gone)| {
                        let kept =
                            (0..part.graph.len()).filter(|it| gone.binary_search(it).is_err());
                        Radius::of(&part.graph.induced(&Vec::from_iter(kept)))
                    },
                ),
            };
            largest = Radius::largest([largest, radius].into_iter());
        }
        largest
    }

    fn operator(&self, region: &[usize], node_to_node: f64) -> Operator {
        let (network, error) = (self.network, &self.network.error);
        let is_left = |node: &usize| region.binary_search(node).is_err();
        // Starting from the largest error that is left keeps a huge one from swamping the rest.
        let Some(&(top, tail)) = self.tails.iter().find(|(node, _)| is_left(node)) else {
            return Operator::default();
        };
        let in_tail = |&&it: &&usize| error[it] < error[top] || error[it] == error[top] && it > top;
        let repaired: f64 = region.iter().filter(in_tail).map(|&it| error[it]).sum();
        let gone = kinds_of(network, region);
        let kinds = [0, 1].map(|end| self.kinds[end] - gone[end]);
        let operator = Operator::coupled(network.len() - region.len(), tail - repaired, kinds);

        let mean = operator.mean_error;
        let mut edges = self.weaker_ends.len();
        let mut erring = edges - self.weaker_ends.partition_point(|&it| it <= mean);
        for &node in region {
            let outer_parents = network.parents.of(node).iter().filter(|it| is_left(it));
            for &other in network.children.of(node).iter().chain(outer_parents) {
                edges -= 1;
                erring -= usize::from(error[node].min(error[other]) > mean);
            }
        }
        Operator {
            node_to_node,
            edge_to_edge: EDGE_TO_EDGE * erring as f64 / edges.max(1) as f64,
            ..operator
        }
    }
}

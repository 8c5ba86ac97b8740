//! An error graph made ready for arithmetic.

use tracewhy_model::counted;

use super::digraph::Digraph;
use crate::graph::ErrorGraph;

/// Scores go with the fourth power of an error, and must stay finite.
const MAX_ERROR: f64 = 1e60;

/// Nodes are numbered in the order of their ids, so no result depends on the order of the input.
pub(super) struct Network<'a> {
    pub(super) graph: &'a ErrorGraph,
    /// Where each node is in `graph`.
    pub(super) position: Vec<usize>,
    /// The inverse of `position`.
    pub(super) number: Vec<usize>,
    pub(super) error: Vec<f64>,
    pub(super) cost: Vec<f64>,
    pub(super) sink: Option<usize>,
    pub(super) children: Digraph,
    pub(super) parents: Digraph,
    /// Both, without the node itself.
    pub(super) neighbours: Digraph,
    /// How many kinds of edge enter each node, and how many leave it.
    pub(super) kinds: Vec<[usize; 2]>,
    /// What had to be repaired. A graph from a file needs none but the cap on errors.
    pub(super) warnings: Vec<String>,
}

impl<'a> Network<'a> {
    pub(super) fn new(graph: &'a ErrorGraph) -> Self {
        let count = graph.nodes.len();
        let mut position = Vec::from_iter(0..count);
        // By length first, so that a tie between numbered steps goes to the earlier.
        position.sort_by_key(|&at| (graph.nodes[at].id.len(), &graph.nodes[at].id));
        let mut number = vec![0; count];
        for (node, &at) in position.iter().enumerate() {
            number[at] = node;
        }
        let edges: Vec<_> = (graph.edges.iter())
            .filter_map(|it| Some(([*number.get(it.to)?, *number.get(it.from)?], &*it.kind)))
            .collect();
        let mut kinds = vec![[0; 2]; count];
        for end in 0..2 {
            let mut seen: Vec<_> = edges.iter().map(|(ends, kind)| (ends[end], kind)).collect();
            seen.sort_unstable();
            seen.dedup();
            seen.iter().for_each(|&(node, _)| kinds[node][end] += 1);
        }
        let children = Digraph::new(count, edges.iter().map(|&([to, from], _)| (from, to)));
        let apart = children.edges().filter(|(from, to)| from != to);
        let neighbours = Digraph::new(count, apart.flat_map(|(a, b)| [(a, b), (b, a)]));

        let nodes = || position.iter().map(|&at| &graph.nodes[at]);
        let within = |value: f64, most| if value > 0.0 { value.min(most) } else { 0.0 };
        let error: Vec<_> = nodes().map(|it| within(it.error, MAX_ERROR)).collect();
        let cost: Vec<_> = nodes().map(|it| within(it.cost, f64::MAX)).collect();
        let repaired = (nodes().zip(error.iter().zip(&cost)))
            .filter(|(node, (error, cost))| node.error != **error || node.cost != **cost)
            .count();
        let mut warnings = Vec::new();
        if repaired > 0 {
            warnings.push(format!(
                "the error or cost of {} is out of range, and was brought into it (errors run from \
                 0 to {MAX_ERROR:e})",
                counted(repaired as u64, "node")
            ));
        }
        if edges.len() < graph.edges.len() {
            let lost = counted((graph.edges.len() - edges.len()) as u64, "edge");
            warnings.push(format!("{lost} to or from no node went unused"));
        }
        Self {
            graph,
            sink: graph.sink.and_then(|at| number.get(at).copied()),
            position,
            number,
            error,
            cost,
            parents: children.reversed(),
            children,
            neighbours,
            kinds,
            warnings,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.error.len()
    }

    pub(super) fn id(&self, node: usize) -> &str {
        &self.graph.nodes[self.position[node]].id
    }

    pub(super) fn can_repair(&self, node: usize) -> bool {
        self.sink != Some(node)
    }

    pub(super) fn error_of(&self, nodes: &[usize]) -> f64 {
        nodes.iter().fold(0.0, |sum, &node| sum + self.error[node])
    }

    pub(super) fn cost_of(&self, nodes: &[usize]) -> f64 {
        let sum = nodes.iter().fold(0.0, |sum, &node| sum + self.cost[node]);
        sum.min(f64::MAX)
    }
}

//! A directed graph with no more to it than its adjacency, in compressed rows for the power iteration.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// Nodes are numbered from 0. Each list of children is ascending and has no repeats.
#[derive(Debug, Clone, Default)]
pub(super) struct Digraph {
    starts: Vec<usize>,
    targets: Vec<usize>,
}

impl Digraph {
    pub(super) fn new(nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut edges = Vec::from_iter(edges);
        edges.sort_unstable();
        edges.dedup();
        let mut starts = vec![0; nodes + 1];
        for &(from, _) in &edges {
            starts[from + 1] += 1;
        }
        for node in 0..nodes {
            starts[node + 1] += starts[node];
        }
        let targets = edges.iter().map(|&(_, to)| to).collect();
        Self { starts, targets }
    }

    pub(super) fn len(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// Nodes and edges together: the work of one pass.
    pub(super) fn size(&self) -> usize {
        self.len() + self.targets.len()
    }

    pub(super) fn of(&self, node: usize) -> &[usize] {
        &self.targets[self.starts[node]..self.starts[node + 1]]
    }

    pub(super) fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.len()).flat_map(|from| self.of(from).iter().map(move |&to| (from, to)))
    }

    pub(super) fn reversed(&self) -> Self {
        Self::new(self.len(), self.edges().map(|(from, to)| (to, from)))
    }

    /// The graph on `members`, which are ascending, numbered by their positions.
    pub(super) fn induced(&self, members: &[usize]) -> Self {
        let (mut starts, mut targets) = (vec![0], Vec::new());
        for &member in members {
            let children = self.of(member).iter();
            targets.extend(children.filter_map(|child| members.binary_search(child).ok()));
            starts.push(targets.len());
        }
        Self { starts, targets }
    }

    /// What `start` reaches, itself included, with the hops to each, nearest first.
    pub(super) fn reach(&self, start: usize) -> Vec<(usize, usize)> {
        let mut seen = vec![false; self.len()];
        seen[start] = true;
        let (mut found, mut next) = (vec![(start, 0)], 0);
        while let Some(&(node, hops)) = found.get(next) {
            for &child in self.of(node) {
                if !std::mem::replace(&mut seen[child], true) {
                    found.push((child, hops + 1));
                }
            }
            next += 1;
        }
        found
    }

    /// Whether `members`, which are ascending, are in one piece. The graph must be symmetric.
    pub(super) fn joins(&self, members: &[usize]) -> bool {
        members.is_empty() || self.induced(members).reach(0).len() == members.len()
    }

    /// The strongly connected components, each ascending. Each comes after all those that it leads
    /// to. Petgraph's other algorithm for them is recursive, and a long run would overflow the stack.
    pub(super) fn components(&self) -> Vec<Vec<usize>> {
        let mut graph = DiGraph::<(), (), usize>::with_capacity(self.len(), self.targets.len());
        for _ in 0..self.len() {
            graph.add_node(());
        }
        graph.extend_with_edges(self.edges());
        let ascending = |nodes: Vec<NodeIndex<usize>>| {
            let mut members = Vec::from_iter(nodes.into_iter().map(NodeIndex::index));
            members.sort_unstable();
            members
        };
        kosaraju_scc(&graph).into_iter().map(ascending).collect()
    }

    /// The components that have a cycle.
    pub(super) fn loops(&self) -> Vec<Vec<usize>> {
        let mut components = self.components();
        components.retain(|nodes| nodes.len() > 1 || self.of(nodes[0]).contains(&nodes[0]));
        components
    }
}

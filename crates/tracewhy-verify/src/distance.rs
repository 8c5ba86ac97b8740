//! How far the nodes of a directed graph lie from some of them.

use std::collections::BTreeMap;
use std::hash::Hash;

use petgraph::algo::dijkstra;
use petgraph::graphmap::DiGraphMap;

/// The fewest edges from any of `starts` to each node that can be reached, themselves included.
///
/// ```
/// let reached = tracewhy_verify::distances(['a'], [('a', 'b'), ('b', 'a'), ('c', 'b')]);
/// assert_eq!(Vec::from_iter(reached), [('a', 0), ('b', 1)]);
/// ```
pub fn distances<Node: Copy + Ord + Hash>(
    starts: impl IntoIterator<Item = Node>,
    edges: impl IntoIterator<Item = (Node, Node)>,
) -> BTreeMap<Node, usize> {
    // One search serves every start, from a node that leads to each.
    let entries = starts.into_iter().map(|start| (None, Some(start)));
    let edges = edges.into_iter().map(|(from, to)| (Some(from), Some(to)));
    let mut graph = DiGraphMap::<_, ()>::from_edges(entries.chain(edges));
    let source = graph.add_node(None);
    let lengths = dijkstra(&graph, source, None, |_| 1_usize).into_iter();
    lengths
        .filter_map(|(node, length)| Some((node?, length - 1)))
        .collect()
}

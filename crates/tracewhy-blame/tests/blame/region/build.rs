//! Graphs for the tests.

use tracewhy_blame::graph::{Edge, ErrorGraph, Node};

/// Each node's id is its position, and its cost 1.
pub(crate) fn graph(errors: &[f64], edges: &[(usize, usize)], sink: Option<usize>) -> ErrorGraph {
    let node = |(id, &error): (usize, &f64)| Node {
        id: id.to_string(),
        error,
        cost: 1.0,
        ..Node::default()
    };
    let edge = |&(from, to): &(usize, usize)| Edge {
        from,
        to,
        kind: String::new(),
    };
    ErrorGraph {
        nodes: errors.iter().enumerate().map(node).collect(),
        edges: edges.iter().map(edge).collect(),
        sink,
    }
}

pub(crate) fn chain(nodes: usize) -> Vec<(usize, usize)> {
    (1..nodes).map(|to| (to - 1, to)).collect()
}

pub(crate) fn ring(nodes: usize) -> Vec<(usize, usize)> {
    (0..nodes).map(|from| (from, (from + 1) % nodes)).collect()
}

pub(crate) fn both_ways(edges: Vec<(usize, usize)>) -> Vec<(usize, usize)> {
    edges
        .into_iter()
        .flat_map(|(a, b)| [(a, b), (b, a)])
        .collect()
}

/// Edges from Knuth's MMIX generator, which another language can repeat in two lines.
pub(crate) fn scattered(nodes: usize, edges: usize, mut state: u64) -> Vec<(usize, usize)> {
    let mut next = || {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (state >> 33) as usize % nodes
    };
    (0..edges).map(|_| (next(), next())).collect()
}

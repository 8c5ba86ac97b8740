//! Amplification over a finite horizon, which an acyclic graph has though its spectral radius is 0.

use tracewhy_model::counted;

use crate::graph::ErrorGraph;

/// How many dependencies error is followed through, as in WM-SAR.
const HORIZON: usize = 4;
/// How many nodes are visited from one, nearest first, which keeps a dense graph linear.
const MOST_VISITED: usize = 128;
/// What is left of the blame of a node whose parents err as much as it does.
const INHERITED: f64 = 0.02;

/// For each node, the sum of the errors that it reaches.
pub(super) fn downstream(children: &[Vec<usize>], errors: &[f64]) -> Vec<f64> {
    let mut visitor = vec![usize::MAX; errors.len()];
    let mut reached = Vec::new();
    let sum = |start: usize| {
        reached.clear();
        reached.push(start);
        visitor[start] = start;
        let mut level = 0..1;
        for _ in 0..HORIZON {
            for at in level.clone() {
                for &child in children[reached[at]].iter().take(MOST_VISITED) {
                    if reached.len() < MOST_VISITED
                        && std::mem::replace(&mut visitor[child], start) != start
                    {
                        reached.push(child);
                    }
                }
            }
            level = level.end..reached.len();
        }
        reached[1..].iter().map(|&node| errors[node]).sum()
    };
    (0..errors.len()).map(sum).collect()
}

/// Blames nodes whose errors are given: a node counts for its own error and all that it feeds, as
/// far as its parents do not account for it. Each gets a weight and a reason.
pub(super) fn amplifiers(graph: &ErrorGraph) -> Vec<(f64, String)> {
    let largest = graph
        .nodes
        .iter()
        .map(|node| node.error)
        .fold(f64::MIN_POSITIVE, f64::max);
    let errors: Vec<_> = graph
        .nodes
        .iter()
        .map(|node| node.error / largest)
        .collect();
    let (mut children, mut inflow) = (vec![Vec::new(); errors.len()], vec![0.0_f64; errors.len()]);
    for edge in graph.edges.iter().filter(|edge| edge.from != edge.to) {
        children[edge.from].push(edge.to);
        inflow[edge.to] = inflow[edge.to].max(errors[edge.from]);
    }
    let erring: Vec<_> = errors
        .iter()
        .map(|&error| f64::from(u8::from(error > 0.0)))
        .collect();
    let (fed, count) = (
        downstream(&children, &errors),
        downstream(&children, &erring),
    );
    let weigh = |node: usize| {
        let error = errors[node];
        // An error may grow severalfold in one hop and still be inherited.
        let own = (1.0 - 4.0 * inflow[node] / error).max(INHERITED);
        let weight = if error > 0.0 && Some(node) != graph.sink {
            own * error.sqrt() * (error + fed[node])
        } else {
            0.0
        };
        let start = match inflow[node] > 0.0 {
            true => "it has an error, as does a step that it depends on",
            false => "it has an error, though no step that it depends on does",
        };
        (
            weight,
            format!(
                "{start}; it feeds {} with errors",
                counted(count[node] as u64, "later step")
            ),
        )
    };
    (0..errors.len()).map(weigh).collect()
}

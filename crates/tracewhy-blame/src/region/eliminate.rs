//! The spectral radius by bisection, for components on which power iteration is slow.
//!
//! A number r is above the radius of A exactly when Gaussian elimination of I - A/r meets only
//! positive pivots (Berman and Plemmons, on M-matrices).

use std::collections::{BTreeMap, BTreeSet};

use super::digraph::Digraph;

/// Updates that one elimination may make. Past it, the graph is too richly linked.
const MAX_UPDATES: usize = 200_000;

/// The arithmetic of one elimination, on numbered weights of edges.
pub(super) struct Elimination {
    /// The weights up to here are the graph's own edges. The rest are filled in.
    edges: usize,
    weights: usize,
    steps: Vec<Step>,
}

enum Step {
    /// Goes on to another node, which may have this loop on itself.
    Pivot(Option<usize>),
    /// Adds the path through that node to the edge that bypasses it.
    Bypass { into: usize, out: usize, sum: usize },
}

impl Elimination {
    /// Takes the node with the fewest paths through it first (Markowitz 1957).
    pub(super) fn plan(graph: &Digraph) -> Option<Self> {
        if graph.size() > MAX_UPDATES {
            return None;
        }
        let mut children = vec![BTreeMap::new(); graph.len()];
        let mut parents = vec![BTreeMap::new(); graph.len()];
        let mut weights = 0;
        for (from, to) in graph.edges() {
            children[from].insert(to, weights);
            parents[to].insert(from, weights);
            weights += 1;
        }
        let edges = weights;
        let counts = parents.iter().zip(&children);
        let mut paths: Vec<usize> = counts.map(|(a, b)| a.len() * b.len()).collect();
        let mut queue: BTreeSet<_> = paths.iter().copied().zip(0..).collect();
        let mut steps = Vec::new();
        while let Some((through, node)) = queue.pop_first() {
            if steps.len() + through > MAX_UPDATES {
                return None;
            }
            parents[node].remove(&node);
            steps.push(Step::Pivot(children[node].remove(&node)));
            let before = std::mem::take(&mut parents[node]);
            let after = std::mem::take(&mut children[node]);
            for (&from, &into) in &before {
                for (&to, &out) in &after {
                    let sum = *children[from].entry(to).or_insert(weights);
                    weights = weights.max(sum + 1);
                    parents[to].insert(from, sum);
                    steps.push(Step::Bypass { into, out, sum });
                }
            }
            for &other in before.keys().chain(after.keys()) {
                children[other].remove(&node);
                parents[other].remove(&node);
                queue.remove(&(paths[other], other));
                paths[other] = parents[other].len() * children[other].len();
                queue.insert((paths[other], other));
            }
        }
        Some(Self {
            edges,
            weights,
            steps,
        })
    }

    /// The radius, given bounds on it, to a relative `tolerance`.
    pub(super) fn radius(&self, [mut low, mut high]: [f64; 2], tolerance: f64) -> f64 {
        while high - low > tolerance * high {
            let middle = (low * high).sqrt();
            match self.is_above_radius(middle) {
                true => high = middle,
                false => low = middle,
            }
        }
        low.midpoint(high)
    }

    /// Weights are logarithms, since a long path's would underflow.
    fn is_above_radius(&self, trial: f64) -> bool {
        let mut weights = vec![-trial.ln(); self.edges];
        weights.resize(self.weights, f64::NEG_INFINITY);
        let mut pivot = 0.0;
        for step in &self.steps {
            match *step {
                Step::Pivot(None) => pivot = 0.0,
                Step::Pivot(Some(own)) if weights[own] >= 0.0 => return false,
                Step::Pivot(Some(own)) => pivot = (-weights[own].exp_m1()).ln(),
                Step::Bypass { into, out, sum } => {
                    let (old, path) = (weights[sum], weights[into] + weights[out] - pivot);
                    weights[sum] = match old.is_finite() {
                        true => old.max(path) + (-(old - path).abs()).exp().ln_1p(),
                        false => path,
                    };
                }
            }
        }
        true
    }
}

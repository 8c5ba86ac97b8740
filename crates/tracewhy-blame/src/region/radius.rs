//! The spectral radius of a graph's 0/1 adjacency matrix.
//!
//! It is the largest among the strongly connected components. Power iteration settles quickly on a
//! component that is richly linked, and elimination is cheap on one that is long and thin.

use super::digraph::Digraph;
use super::eliminate::Elimination;

/// The relative error at which a radius counts as settled.
const TOLERANCE: f64 = 1e-11;
/// Iterations before elimination is tried.
const FIRST_ITERATIONS: usize = 240;
/// Visits to nodes and edges that one spell of iteration may make: some tens of milliseconds.
const MAX_WORK: usize = 20_000_000;
/// Convergence is checked once in so many iterations.
const CHECK_EVERY: usize = 8;
/// The share of the vector that stays in place, without which a periodic graph would oscillate.
const SHIFT: f64 = 0.3;

/// A spectral radius, and bounds that certainly hold it if the value is in doubt.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Radius {
    pub(super) value: f64,
    pub(super) doubt: Option<[f64; 2]>,
}

impl Radius {
    pub(super) fn of(graph: &Digraph) -> Self {
        let parts = graph.loops().into_iter();
        Self::largest(parts.map(|members| Self::of_component(&graph.induced(&members))))
    }

    pub(super) fn largest(radii: impl Iterator<Item = Self>) -> Self {
        let (mut value, mut low, mut high) = (0.0_f64, 0.0_f64, 0.0_f64);
        for radius in radii {
            let [least, most] = radius.doubt.unwrap_or([radius.value; 2]);
            (value, low, high) = (value.max(radius.value), low.max(least), high.max(most));
        }
        let doubt = (low < high).then_some([low, high]);
        Self { value, doubt }
    }

    /// The graph must be strongly connected and have an edge.
    pub(super) fn of_component(graph: &Digraph) -> Self {
        let mut iteration = PowerIteration::new(graph);
        let first = iteration.run(FIRST_ITERATIONS);
        let Some(bounds) = first.doubt else {
            return first;
        };
        match Elimination::plan(graph) {
            Some(plan) => Self {
                value: plan.radius(bounds, TOLERANCE),
                doubt: None,
            },
            None => iteration.run(usize::MAX),
        }
    }
}

/// Each node's share of a component's radius: to first order, what removing it takes away
/// (Restrepo, Ott and Hunt 2006, dynamical importance).
pub(super) fn shares(component: &Digraph) -> Vec<f64> {
    let [right, left] = [component, &component.reversed()].map(|graph| {
        let mut iteration = PowerIteration::new(graph);
        iteration.run(FIRST_ITERATIONS);
        iteration.vector
    });
    let products: Vec<f64> = right.iter().zip(left).map(|(x, y)| x * y).collect();
    let total = products.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    products.iter().map(|product| product / total).collect()
}

struct PowerIteration<'a> {
    graph: &'a Digraph,
    /// Positive, with a sum of 1.
    vector: Vec<f64>,
}

impl<'a> PowerIteration<'a> {
    /// Keeps the vector positive, and its products clear of slow subnormal numbers.
    const FLOOR: f64 = 1e-150;

    fn new(graph: &'a Digraph) -> Self {
        let vector = vec![1.0 / graph.len() as f64; graph.len()];
        Self { graph, vector }
    }

    fn run(&mut self, iterations: usize) -> Radius {
        let last = iterations.min(MAX_WORK / self.graph.size());
        let mut image = vec![0.0; self.vector.len()];
        let mut done = 0;
        loop {
            for (node, sum) in image.iter_mut().enumerate() {
                *sum = self.graph.of(node).iter().map(|&it| self.vector[it]).sum();
            }
            let value = image.iter().sum::<f64>() / self.vector.iter().sum::<f64>();
            let pairs = || image.iter().zip(&self.vector);
            let residual = || pairs().map(|(y, x)| (y - value * x).abs()).sum::<f64>();
            if done % CHECK_EVERY == 0 && residual() <= TOLERANCE * value {
                return Radius { value, doubt: None };
            }
            if done >= last {
                // Collatz and Wielandt: the radius lies between the least and the greatest ratio.
                let ratios = || pairs().map(|(y, x)| y / x);
                let low = ratios().fold(f64::MAX, f64::min).max(1.0);
                let doubt = Some([low, ratios().fold(low, f64::max)]);
                return Radius { value, doubt };
            }
            let scale = (1.0 - SHIFT) / value;
            for (x, y) in self.vector.iter_mut().zip(&image) {
                *x = (SHIFT * *x + scale * y).max(Self::FLOOR);
            }
            done += 1;
        }
    }
}

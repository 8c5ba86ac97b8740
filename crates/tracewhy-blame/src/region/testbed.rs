//! The synthetic calling trees on which WM-SAR was published.

use std::f64::consts::TAU;
use std::ops::{Range, RangeInclusive};

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use crate::graph::{Edge, ErrorGraph, Node};

const NODES: RangeInclusive<usize> = 22..=29;
const ROOT_ERROR: Range<f64> = 0.5..1.2;
/// A child's error is its parent's times this, plus the size of a normal draw with [`NOISE`].
const GAIN: f64 = 1.1;
const NOISE: f64 = 0.05;

/// In the order in which they act, each with the part of the nodes that has it: one in so many.
/// Executors are all the rest.
const ROLES: &[(&str, usize)] = &[
    ("planner", 10),
    ("validator", 8),
    ("executor", usize::MAX),
    ("checker", 8),
    ("aggregator", 10),
    ("reporter", 10),
    ("logger", 10),
    ("error_handler", 12),
    ("final_answer", usize::MAX),
];
/// Each node of the first role links to one or two of the second, by an edge of this kind.
const LINKS: &[(&str, &str, &str)] = &[
    ("planner", "executor", "calls"),
    ("planner", "validator", "calls"),
    ("validator", "executor", "validates"),
    ("validator", "checker", "validates"),
    ("executor", "checker", "triggers"),
    ("executor", "aggregator", "reports"),
    ("checker", "aggregator", "reports"),
    ("checker", "error_handler", "errors"),
    ("aggregator", "reporter", "reports"),
    ("aggregator", "final_answer", "triggers"),
    ("reporter", "logger", "logs"),
    ("reporter", "final_answer", "reports"),
    ("logger", "error_handler", "logs"),
    ("error_handler", "planner", "triggers"),
];

/// A graph in which one planner or executor was corrupted, and the position of that root.
///
/// With `cyclic`, error handlers trigger planners. The graph is otherwise the same.
pub fn testbed(seed: u64, cyclic: bool) -> (ErrorGraph, usize) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let count = random.random_range(NODES);
    let usual = |part: usize| (count / part).max(1);
    let rest = count - ROLES.iter().map(|&(_, part)| usual(part)).sum::<usize>();
    let roles = ROLES.iter().flat_map(|&(role, part)| {
        std::iter::repeat_n(
            role,
            usual(part) + if role == "executor" { rest } else { 0 },
        )
    });
    // Ids break ties, so they must not give away a node's role.
    let mut ids = Vec::from_iter(0..count);
    ids.shuffle(&mut random);
    let mut nodes: Vec<_> = (roles.zip(ids))
        .map(|(role, id)| Node {
            id: format!("n{id}"),
            agent: role.into(),
            cost: 1.0,
            ..Node::default()
        })
        .collect();
    let having = |role| Vec::from_iter((0..count).filter(|&it| nodes[it].agent == role));
    let mut edges = Vec::new();
    for &(source, target, kind) in LINKS {
        let targets = having(target);
        for from in having(source) {
            let links = random.random_range(1..=2);
            let chosen = targets.sample(&mut random, links);
            edges.extend(chosen.map(|&to| Edge {
                from,
                to,
                kind: kind.into(),
            }));
        }
    }
    edges.retain(|edge| cyclic || edge.from < edge.to);
    let suspects = [having("planner"), having("executor")].concat();
    let root = suspects[random.random_range(0..suspects.len())];

    // One turn of the roles, from the root's round to just before it: each node acts once.
    nodes[root].error = random.random_range(ROOT_ERROR);
    for node in (root + 1..count).chain(0..root) {
        for edge in edges.iter().filter(|edge| edge.to == node) {
            let inherited = nodes[edge.from].error;
            if inherited > 0.0 {
                let error = GAIN * inherited + NOISE * normal(&mut random).abs();
                nodes[node].error = nodes[node].error.max(error);
            }
        }
    }
    let sink = Some(count - 1);
    (ErrorGraph { nodes, edges, sink }, root)
}

/// Box and Muller 1958.
fn normal(random: &mut Xoshiro256PlusPlus) -> f64 {
    let (length, angle): (f64, f64) = (random.random(), random.random());
    (-2.0 * (1.0 - length).ln()).sqrt() * (TAU * angle).cos()
}

//! What holds for any graph, on seeded random ones.

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use tracewhy_blame::graph::{ErrorGraph, Repair};
use tracewhy_blame::{compare_regions, wm_sar, wm_sar_published};

use crate::region::build::{graph, scattered};

const CASES: u64 = 120;
const METHODS: [fn(&ErrorGraph, Option<f64>) -> Repair; 2] = [wm_sar, wm_sar_published];

/// With ties, self-loops, repeated edges and, one time in four, extreme values.
fn case(seed: u64) -> (ErrorGraph, Option<f64>) {
    let mut random = StdRng::seed_from_u64(seed);
    let nodes = random.random_range(1..16);
    let edges = scattered(nodes, random.random_range(0..3 * nodes), seed);
    let sink = random
        .random_bool(0.7)
        .then(|| random.random_range(0..nodes));
    let mut graph = graph(&vec![0.0; nodes], &edges, sink);
    let amounts = [
        0.0,
        0.0,
        0.1,
        0.7,
        1.0,
        1.0,
        1.3,
        5e-324,
        1e-200,
        1e50,
        f64::MAX,
    ];
    let amounts = &amounts[..if seed.is_multiple_of(4) { 11 } else { 7 }];
    for node in &mut graph.nodes {
        [node.error, node.cost] = [(); 2].map(|()| *amounts.choose(&mut random).unwrap_or(&0.0));
    }
    for edge in &mut graph.edges {
        edge.kind = random.random_range(0..3).to_string();
    }
    (
        graph,
        random
            .random_bool(0.5)
            .then(|| random.random_range(0.0..5.0)),
    )
}

fn is_connected(graph: &ErrorGraph, region: &[usize]) -> bool {
    let mut reached = Vec::from_iter(region.first().copied());
    let ends = || {
        graph
            .edges
            .iter()
            .flat_map(|it| [(it.from, it.to), (it.to, it.from)])
    };
    while let Some((_, next)) =
        ends().find(|(a, b)| reached.contains(a) && region.contains(b) && !reached.contains(b))
    {
        reached.push(next);
    }
    reached.len() == region.len()
}

#[test]
fn a_region_is_connected_within_budget_and_without_the_sink() {
    let mut large = 0;
    for (graph, budget) in (0..CASES).map(case) {
        for repair in METHODS.map(|method| method(&graph, budget)) {
            let cost: f64 = repair.region.iter().map(|&it| graph.nodes[it].cost).sum();
            assert!(
                budget.is_none_or(|budget| cost <= budget + 1e-12),
                "{graph:?}"
            );
            assert!(is_connected(&graph, &repair.region), "{graph:?}");
            assert!(graph.sink.is_none_or(|sink| !repair.region.contains(&sink)));
            assert!(repair.candidates.iter().map(|it| it.score).sum::<f64>() <= 1.0 + 1e-9);
            large += u64::from(repair.region.len() >= 3);
        }
    }
    assert!(large > CASES / 2, "only {large} regions were a real test");
}

#[test]
fn every_figure_is_finite() {
    let graphs: Vec<_> = (0..CASES)
        .step_by(2)
        .map(|seed| (case(seed).0, None))
        .collect();
    let mut shown = vec![format!("{:?}", compare_regions(&graphs, None))];
    shown.push(format!(
        "{:?}",
        compare_regions(&[(ErrorGraph::default(), None)], None)
    ));
    for (graph, _) in &graphs {
        shown.extend(METHODS.map(|method| format!("{:?}", method(graph, None))));
    }
    for text in shown {
        assert!(!text.contains("NaN") && !text.contains("inf"), "{text}");
    }
}

#[test]
fn the_order_of_nodes_and_edges_changes_nothing() {
    for seed in 0..CASES {
        let (graph, budget) = case(seed);
        let mut random = StdRng::seed_from_u64(seed);
        let mut moved = Vec::from_iter(0..graph.nodes.len());
        moved.shuffle(&mut random);
        let mut shuffled = graph.clone();
        for (node, &to) in graph.nodes.iter().zip(&moved) {
            shuffled.nodes[to] = node.clone();
        }
        for edge in &mut shuffled.edges {
            (edge.from, edge.to) = (moved[edge.from], moved[edge.to]);
        }
        shuffled.edges.shuffle(&mut random);
        shuffled.sink = graph.sink.map(|sink| moved[sink]);
        for method in METHODS {
            let mut expected = method(&graph, budget);
            expected.region.iter_mut().for_each(|it| *it = moved[*it]);
            expected.region.sort_unstable();
            expected
                .candidates
                .iter_mut()
                .for_each(|it| it.node = moved[it.node]);
            assert_eq!(method(&shuffled, budget), expected, "seed {seed}");
        }
    }
}

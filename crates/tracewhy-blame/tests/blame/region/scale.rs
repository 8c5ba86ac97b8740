//! Graphs of 10,000 nodes. Their time is checked only with `--release`.

use std::time::Instant;

use tracewhy_blame::{wm_sar, wm_sar_published};

use crate::region::build::{both_ways, chain, graph, ring, scattered};

const NODES: usize = 10_000;
const ROOT: usize = 4000;

fn shapes() -> Vec<(&'static str, Vec<(usize, usize)>)> {
    let hops = scattered(NODES - 10, NODES, 1);
    let skips = hops.iter().map(|&(from, it)| (from, from + 2 + it % 8));
    let trace: Vec<_> = chain(NODES).into_iter().chain(skips).collect();
    let side = 100;
    let grid = (0..NODES - side).flat_map(|at| [(at, at + 1), (at, at + side)]);
    vec![
        ("acyclic", trace.clone()),
        (
            "one long loop",
            [trace.clone(), vec![(NODES - 2, 0)]].concat(),
        ),
        (
            "many short loops",
            [
                trace,
                (5..NODES).step_by(50).map(|at| (at, at - 5)).collect(),
            ]
            .concat(),
        ),
        (
            "scattered",
            [ring(NODES), scattered(NODES, 2 * NODES, 2)].concat(),
        ),
        ("two-way chain", both_ways(chain(NODES))),
        ("hub", both_ways((1..NODES).map(|leaf| (0, leaf)).collect())),
        ("grid", both_ways(grid.collect())),
    ]
}

fn errors() -> Vec<f64> {
    let error = |at: usize| match at.checked_sub(ROOT) {
        Some(hops) => 1.0 + hops as f64 / 1000.0,
        None => 0.001 * (at % 7) as f64,
    };
    (0..NODES).map(error).collect()
}

#[test]
fn a_long_trace_is_blamed_on_its_first_error() {
    let graph = graph(&errors(), &shapes()[0].1, Some(NODES - 1));
    let repair = wm_sar(&graph, None);
    assert_eq!(repair.candidates[0].node, ROOT);
    assert!(repair.region.contains(&ROOT) && repair.region.len() <= 20);
}

#[test]
#[ignore = "a timing, for --release"]
fn every_shape_takes_under_a_second() {
    for (shape, edges) in shapes() {
        let graph = graph(&errors(), &edges, Some(NODES - 1));
        for method in [wm_sar, wm_sar_published] {
            let start = Instant::now();
            let repair = method(&graph, None);
            let time = start.elapsed();
            println!("{shape}: {time:.0?}, {:?}", repair.warnings);
            assert!(!repair.region.is_empty() && time.as_secs() < 1);
        }
    }
}

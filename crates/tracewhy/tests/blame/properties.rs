//! What holds of any run.

use std::collections::BTreeSet;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::blame::log::{blame, log, sound};

#[test]
fn scores_add_up_and_the_region_is_connected_small_and_holds_the_root() {
    let results = [
        "",
        "[]",
        "Error: K-31906 not found",
        "{\"a\": [",
        "é\u{0}ü -",
        "M-70756",
    ];
    for seed in 0..200 {
        let mut random = StdRng::seed_from_u64(seed);
        let mut calls: Vec<_> = (0..random.random_range(1..30))
            .map(|_| sound().choose(&mut random).unwrap().clone())
            .collect();
        for call in &mut calls {
            match random.random_range(0..6) {
                0 => call.2 = (*results.choose(&mut random).unwrap()).to_owned(),
                1 => call.1 = json!({"id": results.choose(&mut random)}),
                _ => {}
            }
        }
        let run = blame(&log(&calls, 0), None);
        let (graph, root) = (run.graph.unwrap(), run.step.unwrap());
        let total: f64 = graph.nodes.iter().map(|node| node.score).sum();
        assert!(
            (total - 1.0).abs() < 1e-9 && graph.edges.iter().all(|it| it.from < it.to),
            "{seed}"
        );
        assert!(
            run.candidates.is_sorted_by(|a, b| a.score >= b.score),
            "{seed}"
        );
        assert!(
            run.region == [root] || run.tokens.region <= 0.4 * run.tokens.whole,
            "{seed}"
        );
        let mut joined = BTreeSet::from([root]);
        for edge in graph
            .edges
            .iter()
            .cycle()
            .take(graph.edges.len() * run.region.len())
        {
            let ends = [edge.from, edge.to].map(|node| graph.nodes[node].step);
            if ends.iter().all(|end| run.region.contains(end))
                && ends.iter().any(|end| joined.contains(end))
            {
                joined.extend(ends);
            }
        }
        assert_eq!(Vec::from_iter(joined), run.region, "{seed}");
        assert!(
            !run.region.contains(&0),
            "{seed}: the request cannot be redone"
        );
    }
}

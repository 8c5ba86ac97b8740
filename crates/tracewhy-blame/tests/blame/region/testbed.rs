//! The testbed, and the comparison on it.

use tracewhy_blame::graph::{Comparison, MethodScore};
use tracewhy_blame::{compare_regions, testbed, wm_sar};

use crate::region::build::{chain, graph};

fn compare(first_seed: u64, cyclic: bool, budget: Option<f64>) -> Comparison {
    let graphs = (first_seed..first_seed + 50).map(|seed| testbed(seed, cyclic));
    let graphs: Vec<_> = graphs.map(|(graph, root)| (graph, Some(root))).collect();
    compare_regions(&graphs, budget)
}

#[track_caller]
fn method<'a>(comparison: &'a Comparison, name: &str) -> &'a MethodScore {
    let found = comparison.methods.iter().find(|it| it.method == name);
    found.expect("the method is compared")
}

#[test]
fn the_region_holds_the_root_and_no_baseline_of_its_size_leaves_less() {
    for cyclic in [false, true] {
        let comparison = compare(7000, cyclic, None);
        let ours = method(&comparison, "WM-SAR");
        assert!(ours.root_held >= 49 && ours.connected == 50, "{ours:?}");
        let rivals: Vec<_> = comparison
            .methods
            .iter()
            .filter(|it| it.equal_size)
            .collect();
        assert_eq!(rivals.len(), 4);
        for rival in rivals {
            assert_eq!(rival.size, ours.size);
            assert!(rival.radius.mean >= ours.radius.mean, "{rival:?}");
        }
    }
}

#[test]
fn under_a_budget_only_the_rooted_region_keeps_the_root() {
    let comparison = compare(8000, true, Some(6.0));
    assert!(method(&comparison, "WM-SAR").root_held >= 49);
    assert!(method(&comparison, "WM-SAR as published").root_held < 25);
}

#[test]
fn only_the_cyclic_testbed_amplifies() {
    for seed in 0..10 {
        let [(plain, root), (cyclic, same_root)] = [false, true].map(|it| testbed(seed, it));
        assert!((22..=29).contains(&plain.nodes.len()) && root == same_root);
        assert!(["planner", "executor"].contains(&&*plain.nodes[root].agent));
        assert!(wm_sar(&plain, Some(1.0)).before.spectral_radius < 1.0);
        assert!(wm_sar(&cyclic, Some(1.0)).before.spectral_radius > 1.0);
        assert_eq!(testbed(seed, true).0, cyclic);
        assert_ne!(testbed(seed + 1, true).0, cyclic);
    }
}

#[test]
fn each_baseline_takes_what_its_name_says() {
    let errors = [0.0, 0.4, 0.0, 0.0, 0.8, 0.7, 0.0, 0.0, 0.0, 0.9, 0.1, 2.0];
    let mut graph = graph(&errors, &chain(12), Some(11));
    // A region's cost then spells its nodes in binary.
    for (at, node) in graph.nodes.iter_mut().enumerate() {
        node.cost = f64::from(1 << at);
    }
    let comparison = compare_regions(&[(graph, Some(1))], None);
    for (name, nodes) in [
        ("top-3", &[4, 5, 9][..]),
        ("window of 2", &[4, 5]),
        ("2-hop", &[7, 8, 9, 10]),
        ("cascade scan to threshold", &[1, 4, 5, 9]),
        ("whole graph", &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]),
        ("no repair", &[]),
    ] {
        let score = method(&comparison, name);
        assert_eq!(
            score.cost,
            nodes.iter().map(|at| f64::from(1 << at)).sum::<f64>(),
            "{name}"
        );
        assert_eq!(score.root_held == 1, nodes.contains(&1));
        assert_eq!(score.radius.standard_error, None);
    }
}

#[test]
fn a_standard_error_of_two_graphs_is_half_their_gap() {
    let graphs = [1, 2].map(|seed| (testbed(seed, false).0, None));
    let [a, b] = [0, 1].map(|at| wm_sar(&graphs[at].0, None).after.spectral_radius);
    let radius = compare_regions(&graphs, None).methods[0].radius;
    assert!((radius.mean - a.midpoint(b)).abs() < 1e-12);
    assert!((radius.standard_error.unwrap() - (a - b).abs() / 2.0).abs() < 1e-12);
}

/// The figures of many batches: `cargo test --release --test agents region:: -- --ignored --nocapture`.
#[test]
#[ignore = "slow without --release"]
fn the_targets_hold_on_twenty_more_batches() {
    for cyclic in [false, true] {
        for first_seed in (100_000..101_000).step_by(50) {
            let comparison = compare(first_seed, cyclic, None);
            let [ours, published, ..] = &comparison.methods[..] else {
                panic!("too few methods")
            };
            let rivals = comparison.methods.iter().filter(|it| it.equal_size);
            let best = rivals.map(|it| it.radius.mean).fold(f64::MAX, f64::min);
            for it in [ours, published] {
                let (held, size, radius) = (it.root_held, it.size, it.radius.mean);
                println!(
                    "{first_seed} cyclic={cyclic} root {held} size {size:.1} radius {radius:.4} best baseline {best:.4} {}",
                    it.method
                );
            }
            assert!(ours.root_held >= 49 && ours.radius.mean <= best);
        }
    }
}

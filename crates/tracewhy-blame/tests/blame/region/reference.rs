//! Figures against closed forms, and against dense matrices in NumPy (`linalg.eigvals`).

use std::f64::consts::PI;

use tracewhy_blame::graph::{ErrorGraph, Stability};
use tracewhy_blame::{wm_sar, wm_sar_published};

use crate::region::build::{both_ways, chain, graph, ring, scattered};

/// With no error, the operator's radius is the adjacency's.
#[track_caller]
fn check_radius(nodes: usize, edges: &[(usize, usize)], expected: f64) {
    let repair = wm_sar_published(&graph(&vec![0.0; nodes], edges, None), None);
    let radius = repair.before.spectral_radius;
    assert!((radius - expected).abs() < 1e-8, "{radius} for {expected}");
    assert!(!repair.warnings.concat().contains("estimate"));
}

#[test]
fn radii_in_closed_form_periodic_ones_included() {
    check_radius(50, &chain(50), 0.0);
    check_radius(2, &[(0, 1), (1, 1), (1, 1)], 1.0);
    check_radius(2, &[(0, 0), (0, 1), (1, 0)], (1.0 + 5f64.sqrt()) / 2.0);
    check_radius(5000, &ring(5000), 1.0);
    check_radius(10, &both_ways((1..10).map(|leaf| (0, leaf)).collect()), 3.0);
    check_radius(6, &Vec::from_iter((0..36).map(|it| (it / 6, it % 6))), 6.0);
    for nodes in [3, 40, 2000] {
        check_radius(
            nodes,
            &both_ways(chain(nodes)),
            2.0 * (PI / (nodes + 1) as f64).cos(),
        );
    }
}

#[test]
fn a_long_uneven_loop_is_not_judged_by_its_densest_stretch() {
    // 1,000 diamonds and then 2,000 single edges: 2^1000 cycles, each of 4,000 edges.
    let diamond =
        |at: usize| [(0, 1), (0, 2), (1, 3), (2, 3)].map(|(a, b)| (3 * at + a, 3 * at + b));
    let rest = ring(5000).split_off(3000);
    let edges: Vec<_> = (0..1000).flat_map(diamond).chain(rest).collect();
    check_radius(5000, &edges, 2f64.powf(0.25));
}

#[test]
fn radii_from_numpy() {
    for (nodes, edges, seed, radius) in [
        (8, 14, 1, 1.8392867552141605),
        (30, 50, 2, 1.5892539127944474),
        (100, 160, 3, 1.6804332615653843),
        (400, 1200, 4, 2.947468817757463),
        (1000, 1500, 5, 1.4995492302357551),
    ] {
        check_radius(nodes, &scattered(nodes, edges, seed), radius);
    }
    let chords = vec![(0, 100), (150, 20), (280, 240)];
    check_radius(300, &[ring(300), chords].concat(), 1.0092495904976748);
}

fn worked_example() -> ErrorGraph {
    let edges = [
        (0, 1),
        (1, 3),
        (1, 3),
        (3, 0),
        (3, 5),
        (5, 3),
        (2, 1),
        (2, 4),
        (4, 2),
        (4, 6),
        (5, 6),
    ];
    let mut graph = graph(&[0.6, 0.9, 0.0, 1.3, 0.2, 1.1, 1.5], &edges, Some(6));
    for (edge, kind) in graph.edges.iter_mut().zip("aabcabbaaca".chars()) {
        edge.kind = kind.into();
    }
    graph
}

#[track_caller]
fn check_close(found: &[f64], expected: &[f64]) {
    let is_close = found
        .iter()
        .zip(expected)
        .all(|(a, b)| (a - b).abs() < 1e-7);
    assert!(is_close && found.len() == expected.len(), "{found:?}");
}

#[test]
fn the_operator_rollout_and_regret_from_numpy() {
    let figures = |it: Stability| {
        [
            it.spectral_radius,
            it.rollout_error,
            it.rollout_slope,
            it.regret_factor,
            it.regret_bound,
        ]
    };
    let repair = wm_sar_published(&worked_example(), Some(3.0));
    assert_eq!(repair.region, [1, 3, 5]);
    check_close(
        &figures(repair.before),
        &[1.396749791, 225.0, 0.01567003117, 6.840641481, 17.34502639],
    );
    check_close(
        &figures(repair.after),
        &[1.030090647, 225.0, 0.06647273611, 5.432455021, 15.09192805],
    );
}

#[test]
fn seeds_by_geaf_and_coupling_from_numpy() {
    let seeds = wm_sar_published(&worked_example(), None).candidates;
    assert_eq!(
        Vec::from_iter(seeds.iter().map(|it| it.node)),
        [3, 5, 1, 0, 4]
    );
    let scores = Vec::from_iter(seeds.iter().map(|it| it.score));
    check_close(
        &scores,
        &[0.40890158, 0.31201704, 0.18361577, 0.08675948, 0.00870613],
    );
}

#[test]
fn regret_is_finite_at_a_radius_of_one() {
    let before = wm_sar(&graph(&[0.0; 3], &ring(3), None), None).before;
    check_close(
        &[before.regret_factor],
        &[0.95 + 2.0 * 0.9025 + 3.0 * 0.857375],
    );
}

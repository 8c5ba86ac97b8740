//! Which node is blamed, and when none is.

use tracewhy_blame::graph::ErrorGraph;
use tracewhy_blame::wm_sar;

use crate::region::build::{chain, graph, ring};

#[track_caller]
fn check_root(graph: &ErrorGraph, root: usize) {
    let repair = wm_sar(graph, None);
    assert_eq!(repair.candidates[0].node, root, "{repair:#?}");
    assert!(
        repair.region.contains(&root) && repair.warnings.is_empty(),
        "{repair:#?}"
    );
}

#[track_caller]
fn check_warning(graph: &ErrorGraph, budget: Option<f64>, warning: &str) {
    let warnings = wm_sar(graph, budget).warnings;
    assert!(warnings.concat().contains(warning), "{warnings:?}");
}

#[test]
fn the_root_is_found_whether_its_error_grows_or_fades() {
    for gain in [0.6, 0.9, 1.0, 1.1, 1.5, 2.0] {
        let error = |at: i32| {
            if at < 5 {
                0.01
            } else {
                0.5 * f64::powi(gain, at - 5)
            }
        };
        let errors: Vec<_> = (0..60).map(error).collect();
        check_root(&graph(&errors, &chain(60), Some(59)), 5);
    }
}

#[test]
fn the_root_is_found_when_its_error_comes_back_to_it() {
    check_root(&graph(&[1.4, 1.7, 1.0, 1.2], &ring(4), None), 2);
    check_root(&graph(&[0.6, 0.5, 1.0, 0.8], &ring(4), None), 2);
}

#[test]
fn a_loud_error_that_cannot_reach_the_sink_is_not_blamed() {
    let graph = graph(&[0.0, 1.0, 1.5, 1.1], &[(0, 1), (0, 2), (1, 3)], Some(3));
    check_root(&graph, 1);
}

#[test]
fn it_is_said_when_no_root_stands_out() {
    let doubt = "no root stands out";
    check_warning(&graph(&[1.0; 5], &ring(5), None), None, doubt);
    check_warning(
        &graph(&[1.0, 0.9, 0.0], &[(0, 2), (1, 2)], Some(2)),
        None,
        doubt,
    );
    check_warning(&graph(&[0.01, 0.0, 1.0], &chain(3), Some(2)), None, doubt);
    // Either of two like causes accounts for all that follows.
    let joined = [(0, 2), (1, 2), (2, 3), (3, 4), (4, 5)];
    check_warning(
        &graph(&[1.0, 0.95, 1.1, 1.2, 1.3, 1.4], &joined, Some(5)),
        None,
        doubt,
    );
}

#[test]
fn it_is_said_when_there_is_nothing_to_repair() {
    for (graph, reason) in [
        (ErrorGraph::default(), "no node has an error"),
        (graph(&[0.0; 3], &ring(3), None), "no node has an error"),
        (graph(&[0.0, 1.0], &chain(2), Some(1)), "starts before it"),
    ] {
        check_warning(&graph, None, reason);
        let repair = wm_sar(&graph, None);
        assert!(repair.region.is_empty() && repair.before == repair.after);
    }
}

#[test]
fn a_root_over_the_budget_is_still_named() {
    let mut graph = graph(&[1.0, 1.1, 1.2], &chain(3), Some(2));
    graph.nodes[0].cost = 5.0;
    check_warning(&graph, Some(2.0), "`0`, is not in the region");
}

#[test]
fn what_is_out_of_range_is_mended_aloud() {
    let graph = graph(&[f64::NAN, f64::INFINITY, -1.0], &[(0, 1), (1, 7)], Some(9));
    check_warning(&graph, None, "3 nodes is out of range");
    check_warning(&graph, None, "1 edge to or from no node");
}

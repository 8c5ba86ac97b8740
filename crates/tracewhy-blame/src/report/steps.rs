//! The steps of a run as a graph and a table, with the region to redo marked.

use std::collections::BTreeSet;

use tracewhy_model::Notation::Percent;
use tracewhy_report::{Edge, Graph, Grid, GridRow, Node, Report};

use crate::results::{BlamedRun, StepGraph, StepNode};

/// The most nodes in one drawing.
const MOST_NODES: usize = 40;

/// `index` tells the runs of one page apart.
pub(super) fn draw(report: &mut Report, run: &BlamedRun, index: usize) {
    let Some(graph) = &run.graph else { return };
    let shown = shown(run, graph);
    let class =
        |node: &StepNode| match (run.step == Some(node.step), run.region.contains(&node.step)) {
            _ if node.score == 0.0 && node.agent == tracewhy_model::run::Step::USER => "",
            (true, _) => "cause",
            (false, true) => "region",
            (false, false) => "",
        };
    let anchor = |node: usize| format!("run-{index}-{node}");
    let node = |node: &&StepNode| Node {
        name: format!(
            "{} {}",
            node.step,
            node.tool.as_ref().unwrap_or(&node.agent)
        ),
        notes: match class(node) {
            "cause" => vec!["likeliest root".to_owned()],
            "region" => vec!["redo".to_owned()],
            _ => Vec::new(),
        },
        class: class(node),
        anchor: Some(anchor(node.id)),
    };
    let place = |id: usize| shown.binary_search_by_key(&id, |node| node.id).ok();
    let is_marked = |at: usize| !class(shown[at]).is_empty();
    let edges = graph.edges.iter().filter_map(|edge| {
        let ends = (place(edge.from)?, place(edge.to)?);
        // Far from the region, values would only tangle the drawing.
        let is_drawn =
            edge.kind != "value" || ends.0 + 1 == ends.1 || is_marked(ends.0) || is_marked(ends.1);
        (is_drawn && ends.0 != ends.1).then(|| Edge::new(ends, anchor(edge.to), ""))
    });
    let nodes: Vec<_> = shown.iter().map(node).collect();
    let rows = shown.iter().map(|node| GridRow {
        cells: vec![
            node.step.to_string(),
            Percent.value(node.score),
            node.tool.as_ref().unwrap_or(&node.agent).clone(),
            node.text.clone(),
        ],
        span: None,
        anchor: anchor(node.id),
        class: class(node),
    });
    let drawn = Graph::draw(&nodes, &Vec::from_iter(edges));
    report.graph(
        "The steps of the run, with the region to redo marked",
        drawn,
    );
    report.table(Grid::new(&["Step", "Blame", "By", "What happened"], rows).map(Grid::of_prose));
    if let left_out @ 1.. = graph.nodes.len() - shown.len() {
        report.note(&format!(
            "{left_out} more, further from the root, are left out."
        ));
    }
}

/// The region, and then the nodes nearest to the root, in order.
fn shown<'a>(run: &BlamedRun, graph: &'a StepGraph) -> Vec<&'a StepNode> {
    let (root, region) = (
        run.step.unwrap_or_default(),
        BTreeSet::from_iter(&run.region),
    );
    let mut nodes: Vec<_> = graph.nodes.iter().collect();
    nodes.sort_by_key(|node| (!region.contains(&node.step), node.step.abs_diff(root)));
    nodes.truncate(MOST_NODES);
    nodes.sort_by_key(|node| node.id);
    nodes
}

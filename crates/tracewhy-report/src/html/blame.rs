//! The page of a blame: each run's graph, with its region marked.

use std::collections::BTreeSet;

use serde::Serialize;
use tracewhy_model::Notation::Percent;
use tracewhy_model::blame::{Blame, BlamedRun, StepGraph, StepNode};

use super::graph::{Edge, Graph, Node};
use super::shell::{Error, render};
use crate::blame::{facts, groups, heading, name};

/// The most runs on a page, and the most nodes in one drawing.
const MOST_RUNS: usize = 50;
const MOST_NODES: usize = 40;
/// How many runs of a group are named.
const NAMED: usize = 5;

#[derive(Serialize)]
struct Page<'a> {
    summary: &'a str,
    groups: Vec<[String; 4]>,
    runs: Vec<Run<'a>>,
    more: usize,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct Run<'a> {
    name: String,
    summary: &'a str,
    facts: Vec<(&'static str, String)>,
    candidates: Vec<[String; 3]>,
    graph: Option<Graph>,
    /// The nodes that are drawn, each with its class and its share of the blame.
    steps: Vec<(&'a StepNode, &'static str, String)>,
    left_out: usize,
}

/// Writes a blame as a self-contained page. It draws the runs that have their graph.
pub fn blame_html(blame: &Blame) -> Result<String, Error> {
    let is_single = blame.runs.len() == 1;
    let blamed = blame
        .runs
        .iter()
        .filter(|run| is_single || run.step.is_some());
    let page = Page {
        summary: &blame.summary,
        groups: groups(blame, NAMED).filter(|_| !is_single).collect(),
        runs: blamed
            .clone()
            .take(MOST_RUNS)
            .enumerate()
            .map(|(index, it)| run(it, index))
            .collect(),
        more: blamed.count().saturating_sub(MOST_RUNS),
        warnings: &blame.warnings,
    };
    render("blame.html", &page)
}

fn run(run: &BlamedRun, index: usize) -> Run<'_> {
    let shown = run
        .graph
        .as_ref()
        .map_or_else(Vec::new, |graph| shown(run, graph));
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
    let edges = run
        .graph
        .iter()
        .flat_map(|graph| &graph.edges)
        .filter_map(|edge| {
            let ends = (place(edge.from)?, place(edge.to)?);
            // Far from the region, values would only tangle the drawing.
            let is_drawn = edge.kind != "value"
                || ends.0 + 1 == ends.1
                || is_marked(ends.0)
                || is_marked(ends.1);
            (is_drawn && ends.0 != ends.1).then(|| Edge {
                class: "",
                ends,
                anchor: anchor(edge.to),
            })
        });
    let nodes: Vec<_> = shown.iter().map(node).collect();
    Run {
        name: name(run),
        summary: &run.summary,
        facts: facts(run),
        candidates: run
            .candidates
            .iter()
            .map(|it| [heading(it), it.text.clone(), it.reason.clone()])
            .collect(),
        graph: Graph::draw(&nodes, &edges.collect::<Vec<_>>()),
        left_out: run
            .graph
            .as_ref()
            .map_or(0, |graph| graph.nodes.len() - shown.len()),
        steps: shown
            .iter()
            .map(|&it| (it, class(it), Percent.value(it.score)))
            .collect(),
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

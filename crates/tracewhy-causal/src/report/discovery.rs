//! A graph suggested by data.

use tracewhy_model::Notation::Percent;
use tracewhy_report::{Edge, Graph, Grid, Node, Report};

use super::p_value;
use crate::results::{Direction, Discovery, Link};

/// A link in fewer resamples than this is drawn faintly.
const STABLE: f64 = 0.8;

/// Lays out the links that a search found.
pub fn discovery_report(found: &Discovery) -> Report {
    let mut report = Report::of_estimates("causal discover", &found.summary, &found.warnings);
    report.fact("Assumes", found.assumption.clone());
    report.fact(
        "Rows",
        format!("{}, resampled {} times", found.n, found.bootstrap),
    );
    report.fact("Order", found.causal_order.as_ref().map(|it| it.join(", ")));
    let share = |it: Option<f64>| it.map(|it| Percent.value(it)).unwrap_or_default();
    let cells = |it: &Link| {
        vec![
            format!("{} {} {}", it.from, it.direction.phrase(), it.to),
            it.direction.name().to_owned(),
            share(it.stability),
            share(it.arrow_stability),
        ]
    };
    let place = |name: &String| found.variables.partition_point(|it| it < name);
    let edge = |it: &Link| {
        let class = match (
            it.direction == Direction::Directed,
            it.stability.is_none_or(|it| it >= STABLE),
        ) {
            (true, true) => "",
            (true, false) => "faint",
            (false, true) => "headless",
            (false, false) => "headless faint",
        };
        Edge::new((place(&it.from), place(&it.to)), "graph", class)
    };
    let nodes = Vec::from_iter(found.variables.iter().map(|name| Node::new(name, "")));
    report.section("Hypotheses", "graph").graph(
        "Hypotheses",
        Graph::draw(&nodes, &Vec::from_iter(found.edges.iter().map(edge))),
    );
    report.note("A line without a head is a link whose direction the data cannot tell. A dashed one is missing from over a fifth of the resamples.");
    report.fold("Table").table(Grid::of_cells(
        &["Link", "Direction", "Stability", "Of the arrow"],
        found.edges.iter().map(cells),
    ));
    let tests = found.tests.iter().map(|it| {
        vec![
            it.between.join(", "),
            it.given.join(", "),
            format!("{:.3}", it.correlation),
            p_value(it.p_value),
        ]
    });
    report.figure(
        "Tests of independence",
        "",
        Grid::of_cells(&["Between", "Given", "Correlation", "p"], tests),
        None,
    );
    report
}

//! A graph suggested by data.

use tracewhy_model::Notation::Percent;
use tracewhy_model::causal::{Direction, Discovery, Link};

use super::{Sheet, p_value};
use crate::grid::Grid;
use crate::html::graph::{Edge, Graph, Node};
use crate::sheet::Section;

/// A link in fewer resamples than this is drawn faintly.
const STABLE: f64 = 0.8;

/// Lays out the links that a search found.
pub fn discovery_sheet(found: &Discovery) -> Sheet {
    let mut sheet = Sheet::new("causal discover", &found.summary, &found.warnings);
    sheet.fact("Assumes", found.assumption.clone());
    sheet.fact(
        "Rows",
        format!("{}, resampled {} times", found.n, found.bootstrap),
    );
    sheet.fact("Order", found.causal_order.as_ref().map(|it| it.join(", ")));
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
        Edge {
            ends: (place(&it.from), place(&it.to)),
            anchor: "graph".to_owned(),
            class,
        }
    };
    let nodes = Vec::from_iter(found.variables.iter().map(|it| Node {
        name: it.clone(),
        notes: Vec::new(),
        class: "",
        anchor: None,
    }));
    sheet.sections.push(Section {
        heading: "Hypotheses".to_owned(),
        note: "A line without a head is a link whose direction the data cannot tell. A dashed one is missing from over a fifth of the resamples.",
        grid: Grid::of_cells(&["Link", "Direction", "Stability", "Of the arrow"], found.edges.iter().map(cells)),
        graph: Graph::draw(&nodes, &Vec::from_iter(found.edges.iter().map(edge))),
        chart: None,
    });
    let tests = found.tests.iter().map(|it| {
        vec![
            it.between.join(", "),
            it.given.join(", "),
            format!("{:.3}", it.correlation),
            p_value(it.p_value),
        ]
    });
    sheet.section(
        "Tests of independence",
        "",
        Grid::of_cells(&["Between", "Given", "Correlation", "p"], tests),
        None,
    );
    sheet
}

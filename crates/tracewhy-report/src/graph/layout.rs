//! Where the boxes and arrows of a graph go. Only this module knows `dagre`.

use std::panic;

use dagre::graph::{Graph, GraphOptions};
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, RankDir};

/// A larger graph is slow to lay out, and too tangled to read.
const MOST_NODES: usize = 100;
const MOST_EDGES: usize = 300;

/// The straight end of an arrow, which holds its head, in pixels.
const TIP: f64 = 10.0;
/// How far an arrow that runs backwards keeps from those that run forwards.
const ASIDE: f64 = 11.0;

/// Horizontal and vertical, in pixels.
pub(super) type Point = (f64, f64);

/// The way the arrows point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Across,
    Down,
}

impl Direction {
    /// Turns horizontal and vertical into along and across this direction, and back.
    fn turn(self, (x, y): Point) -> Point {
        match self {
            Self::Across => (x, y),
            Self::Down => (y, x),
        }
    }
}

pub(super) struct Layout {
    /// The centre of each node.
    pub(super) centres: Vec<Point>,
    /// The points that each edge passes, from the rim of one node to the rim of the other.
    pub(super) routes: Vec<Vec<Point>>,
}

/// Places nodes of the given `sizes` and the `edges` between them, in layers (Sugiyama's method).
///
/// Gives `None` if the graph is too large or the layout fails.
pub(super) fn layout(
    sizes: &[Point],
    edges: &[(usize, usize)],
    direction: Direction,
) -> Option<Layout> {
    if sizes.len() > MOST_NODES || edges.len() > MOST_EDGES {
        return None;
    }
    // `dagre` reports failure by panicking, and a page is still of use without its drawing.
    let mut layout = panic::catch_unwind(|| layers(sizes, edges, direction)).ok()??;
    let turned = |(&centre, &size)| (direction.turn(centre), direction.turn(size).0 / 2.0);
    let nodes: Vec<_> = layout.centres.iter().zip(sizes).map(turned).collect();
    for (route, &ends) in layout.routes.iter_mut().zip(edges) {
        let bends = route.iter().map(|&point| direction.turn(point));
        let clear = clear_of_nodes(&nodes, ends, bends);
        *route = clear.into_iter().map(|it| direction.turn(it)).collect();
    }
    let mut points = layout.routes.iter().flatten().chain(&layout.centres);
    let finite = points.all(|(x, y)| x.is_finite() && y.is_finite());
    finite.then_some(layout)
}

/// A route that runs straight through each layer and bends only between layers.
///
/// `dagre` aims at a node's centre, which takes an arrow behind the node's neighbours as if it
/// came from one of them. Here a node is its centre and half its length, and the first coordinate
/// of a point runs along the graph's direction.
fn clear_of_nodes(
    nodes: &[(Point, f64)],
    ends: (usize, usize),
    bends: impl Iterator<Item = Point>,
) -> Vec<Point> {
    let half_layer = |along: f64| {
        let layer = nodes.iter().filter(|(at, _)| (at.0 - along).abs() < 1.0);
        layer.map(|&(_, half)| half).reduce(f64::max)
    };
    let ((from, from_half), (to, to_half)) = (nodes[ends.0], nodes[ends.1]);
    let sign = (to.0 - from.0).signum();
    let aside = if sign < 0.0 { ASIDE } else { 0.0 };
    let beyond = |centre: Point, distance: f64| (centre.0 + sign * distance, centre.1 + aside);

    let mut route = vec![
        beyond(from, from_half),
        beyond(from, half_layer(from.0).unwrap_or(from_half)),
    ];
    let between = |along: f64| sign * (along - from.0) > 1.0 && sign * (to.0 - along) > 1.0;
    for (along, across) in bends.filter(|bend| between(bend.0)) {
        if let Some(half) = half_layer(along) {
            route.extend([-half, half].map(|distance| (along + sign * distance, across)));
        }
    }
    route.push(beyond(to, -half_layer(to.0).unwrap_or(to_half) - TIP));
    route.push(beyond(to, -to_half));
    route
}

fn layers(sizes: &[Point], edges: &[(usize, usize)], direction: Direction) -> Option<Layout> {
    let mut graph = Graph::with_options(GraphOptions {
        directed: true,
        multigraph: true,
        compound: true,
    });
    // Nodes go by number, so that no name from a trace can collide with one of `dagre`'s own.
    for (node, &(width, height)) in sizes.iter().enumerate() {
        let label = NodeLabel {
            width,
            height,
            ..NodeLabel::default()
        };
        graph.set_node(node.to_string(), Some(label));
    }
    for (from, to) in edges {
        let label = EdgeLabel::default();
        graph.set_edge(from.to_string(), to.to_string(), Some(label), None);
    }
    let (rankdir, ranksep) = match direction {
        Direction::Across => (RankDir::LR, 64.0),
        Direction::Down => (RankDir::TB, 44.0),
    };
    let options = LayoutOptions {
        rankdir,
        ranksep,
        nodesep: 20.0,
        edgesep: 14.0,
        ..LayoutOptions::default()
    };
    dagre::layout(&mut graph, Some(options));

    let centres = (0..sizes.len()).map(|node| {
        let label = graph.node(&node.to_string())?;
        label.x.zip(label.y)
    });
    let routes = edges.iter().map(|(from, to)| {
        let label = graph.edge(&from.to_string(), &to.to_string(), None)?;
        Some(label.points.iter().map(|at| (at.x, at.y)).collect())
    });
    Some(Layout {
        centres: centres.collect::<Option<_>>()?,
        routes: routes.collect::<Option<_>>()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_route_passes_behind_a_node() {
        let sizes: Vec<Point> = (0..24u8)
            .map(|node| {
                (
                    60.0 + f64::from(node % 5) * 45.0,
                    37.0 + f64::from(node % 3) * 17.0,
                )
            })
            .collect();
        let tree = (1..sizes.len()).map(|node| (node, node / 3));
        let edges: Vec<_> = tree.chain([(0, 4), (23, 0), (20, 1), (2, 7)]).collect();
        for direction in [Direction::Across, Direction::Down] {
            let layout = layout(&sizes, &edges, direction).unwrap();
            for leg in layout.routes.iter().flat_map(|route| route.windows(2)) {
                // A leg's curve stays within the rectangle of its ends.
                for (centre, size) in layout.centres.iter().zip(&sizes) {
                    let overlap = |a: f64, b: f64, centre: f64, size: f64| {
                        let half = size / 2.0 - 0.1;
                        a.min(b) < centre + half && a.max(b) > centre - half
                    };
                    let behind = overlap(leg[0].0, leg[1].0, centre.0, size.0)
                        && overlap(leg[0].1, leg[1].1, centre.1, size.1);
                    assert!(!behind, "{leg:?} crosses the node at {centre:?}");
                }
            }
        }
    }

    #[test]
    fn a_layout_that_fails_gives_nothing() {
        let sizes = [(f64::NAN, f64::NAN), (50.0, 30.0)];
        assert!(layout(&sizes, &[(0, 1)], Direction::Across).is_none());
    }
}

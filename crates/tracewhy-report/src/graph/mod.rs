//! A directed graph as shapes for `graph.html`.

mod layout;

use serde::Serialize;
use textwrap::core::display_width;

use self::layout::{Direction, Point, layout};
use crate::page::coordinate;
use crate::text::shorten;

/// The advance of a name's monospaced characters, and a generous one for a note's, in pixels.
const NAME_ADVANCE: f64 = 8.5;
const NOTE_ADVANCE: f64 = 6.8;
/// The most columns of a line in a box. Its tooltip has the whole name.
const LINE_COLUMNS: usize = 32;
const LINE_HEIGHT: f64 = 17.0;
const PADDING: Point = (14.0, 10.0);
/// Room around a drawing for strokes and arrowheads.
const MARGIN: f64 = 6.0;
/// A drawing wider than this would have to shrink too far to fit the page.
const WIDEST: f64 = 1300.0;
/// A drawing shrinks to this share of its size at most, and then scrolls.
const SMALLEST_SCALE: f64 = 0.65;

/// A box of a [`Graph`].
#[derive(Clone, Default, Serialize)]
pub struct Node {
    /// Its first line.
    pub name: String,
    /// Lines under the name.
    pub notes: Vec<String>,
    /// Its class in the style sheet.
    pub class: &'static str,
    /// The id of the part of the page that it links to.
    pub anchor: Option<String>,
}

/// An arrow of a [`Graph`].
#[derive(Clone, Serialize)]
pub struct Edge {
    /// Positions in the list of nodes.
    pub ends: (usize, usize),
    /// The id of the part of the page that it links to.
    pub anchor: String,
    /// Its class in the style sheet.
    pub class: &'static str,
}

/// One graph, drawn for both shapes of screen.
#[derive(Serialize)]
pub struct Graph {
    /// For wide screens, if it fits them.
    across: Option<Drawing>,
    down: Drawing,
}

#[derive(Serialize)]
struct Drawing {
    left: f64,
    top: f64,
    width: f64,
    height: f64,
    least_width: f64,
    boxes: Vec<NodeShape>,
    arrows: Vec<EdgeShape>,
}

#[derive(Serialize)]
struct NodeShape {
    node: Node,
    /// The name and the notes, cut to fit, each with the height of its baseline.
    lines: Vec<(String, f64)>,
    left: f64,
    top: f64,
    width: f64,
    height: f64,
}

#[derive(Serialize)]
struct EdgeShape {
    edge: Edge,
    path: String,
}

impl Graph {
    /// Gives `None` if there is nothing to draw or it cannot be laid out.
    pub fn draw(nodes: &[Node], edges: &[Edge]) -> Option<Self> {
        let Self { down, .. } = Self::draw_down(nodes, edges)?;
        let across = draw(nodes, edges, Direction::Across)
            .filter(|across| across.width <= WIDEST.max(down.width));
        Some(Self { across, down })
    }

    /// The same from top to bottom only, for graphs that stand side by side.
    pub fn draw_down(nodes: &[Node], edges: &[Edge]) -> Option<Self> {
        if nodes.is_empty() {
            return None;
        }
        let down = draw(nodes, edges, Direction::Down)?;
        Some(Self { across: None, down })
    }
}

fn draw(nodes: &[Node], edges: &[Edge], direction: Direction) -> Option<Drawing> {
    let sizes: Vec<Point> = nodes.iter().map(Node::size).collect();
    let ends: Vec<_> = edges.iter().map(|edge| edge.ends).collect();
    let layout = layout(&sizes, &ends, direction)?;

    let placed = nodes.iter().zip(&layout.centres);
    let boxes: Vec<_> = placed.map(|(node, &centre)| node.shape(centre)).collect();
    let routed = edges.iter().zip(&layout.routes);
    let arrows = routed.map(|(edge, route)| EdgeShape {
        edge: edge.clone(),
        path: curve(route, direction),
    });

    let corners = boxes.iter().flat_map(|shape| {
        let far = (shape.left + shape.width, shape.top + shape.height);
        [(shape.left, shape.top), far]
    });
    let points = corners.chain(layout.routes.iter().flatten().copied());
    let (left, top) = points.clone().reduce(|a, b| (a.0.min(b.0), a.1.min(b.1)))?;
    let (right, bottom) = points.reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)))?;
    let width = right - left + 2.0 * MARGIN;
    Some(Drawing {
        left: coordinate(left - MARGIN),
        top: coordinate(top - MARGIN),
        width: coordinate(width),
        height: coordinate(bottom - top + 2.0 * MARGIN),
        least_width: coordinate(width * SMALLEST_SCALE),
        boxes,
        arrows: arrows.collect(),
    })
}

impl Edge {
    /// An arrow between two positions in the list of nodes, which links to `anchor`.
    pub fn new(ends: (usize, usize), anchor: impl Into<String>, class: &'static str) -> Self {
        Self {
            ends,
            anchor: anchor.into(),
            class,
        }
    }
}

impl Node {
    /// A box with only a name.
    pub fn new(name: &str, class: &'static str) -> Self {
        Self {
            name: name.to_owned(),
            class,
            ..Self::default()
        }
    }

    fn lines(&self) -> impl Iterator<Item = String> {
        let lines = [&self.name].into_iter().chain(&self.notes);
        lines.map(|line| shorten(line, LINE_COLUMNS))
    }

    fn size(&self) -> Point {
        let widths = self.lines().enumerate().map(|(index, line)| {
            let advance = if index == 0 {
                NAME_ADVANCE
            } else {
                NOTE_ADVANCE
            };
            display_width(&line) as f64 * advance
        });
        let width = widths.fold(NAME_ADVANCE, f64::max).ceil();
        let height = (1 + self.notes.len()) as f64 * LINE_HEIGHT;
        (width + 2.0 * PADDING.0, height + 2.0 * PADDING.1)
    }

    fn shape(&self, (x, y): Point) -> NodeShape {
        let (width, height) = self.size();
        let baseline = |index: usize| PADDING.1 + (index as f64 + 0.78) * LINE_HEIGHT;
        let lines = self.lines().enumerate();
        NodeShape {
            node: self.clone(),
            lines: lines
                .map(|(index, line)| (line, coordinate(baseline(index))))
                .collect(),
            left: coordinate(x - width / 2.0),
            top: coordinate(y - height / 2.0),
            width,
            height,
        }
    }
}

/// An SVG path that passes each point of a route in the graph's direction.
fn curve(route: &[Point], direction: Direction) -> String {
    let at = |(x, y): Point| format!("{x:.1} {y:.1}");
    let bends = route.windows(2).map(|leg| {
        let (from, to) = (leg[0], leg[1]);
        let midway = ((from.0 + to.0) / 2.0, (from.1 + to.1) / 2.0);
        let (leave, arrive) = match direction {
            Direction::Across => ((midway.0, from.1), (midway.0, to.1)),
            Direction::Down => ((from.0, midway.1), (to.0, midway.1)),
        };
        format!("C{} {} {}", at(leave), at(arrive), at(to))
    });
    let start = route.first().map(|&point| format!("M{}", at(point)));
    start.into_iter().chain(bends).collect()
}

//! Plots as inline SVG.
//!
//! Positions are percentages, so that a plot stretches while its text keeps its size.

mod panels;
mod plane;
mod rows;
mod scale;

use serde::Serialize;

pub(crate) use panels::{Extent, Panels};
pub use plane::{Line, Spot};
pub use rows::Interval;
use scale::Mark;

/// What a colour means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    /// The first series.
    Main,
    /// The second series.
    Second,
    /// A gain.
    Good,
    /// A loss.
    Bad,
    /// What is in doubt.
    Caution,
    /// What is there for comparison. A line is dashed.
    Muted,
}

impl Tone {
    /// A colour for each of several series.
    pub fn nth(index: usize) -> Self {
        [
            Self::Main,
            Self::Second,
            Self::Good,
            Self::Bad,
            Self::Caution,
            Self::Muted,
        ][index % 6]
    }
}

/// One plot: named rows along one axis, or shapes on a plane.
#[derive(Default, Serialize)]
pub struct Chart {
    x_label: String,
    y_label: String,
    x_marks: Vec<Mark>,
    y_marks: Vec<Mark>,
    legend: Vec<(String, Tone)>,
    rows: Vec<rows::Row>,
    shapes: Vec<Shape>,
}

/// Something drawn. `tip` is shown on pointing at it.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Shape {
    Dot {
        x: f64,
        y: f64,
        radius: f64,
        tone: Tone,
        tip: String,
    },
    Stroke {
        from: (f64, f64),
        to: (f64, f64),
        tone: Tone,
    },
    Bar {
        x: f64,
        y: f64,
        width: f64,
        height: f64,
        tone: Tone,
    },
    Path {
        points: Vec<(f64, f64)>,
        tone: Tone,
    },
    Label {
        x: f64,
        y: f64,
        text: String,
    },
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn shapes(chart: Option<Chart>, pointer: &str) -> Value {
        json!(chart).pointer(pointer).unwrap().clone()
    }

    #[test]
    fn an_interval_lies_on_an_axis_that_holds_zero() {
        let row = |interval| Interval {
            label: "a".into(),
            estimate: 3.0,
            interval,
            text: String::new(),
            tone: Tone::Main,
        };
        let drawn = shapes(Chart::intervals("x", [row([2.0, 4.0])]), "/rows/0/shapes");
        assert_eq!(
            (&drawn[0]["from"][0], &drawn[1]["x"]),
            (&json!(50.0), &json!(75.0))
        );
        let endless = shapes(
            Chart::intervals("x", [row([f64::NAN, f64::INFINITY])]),
            "/rows/0/shapes/0",
        );
        assert_eq!(
            (&endless["from"][0], &endless["to"][0]),
            (&json!(0.0), &json!(100.0))
        );
        assert!(Chart::intervals("x", []).is_none());
    }

    #[test]
    fn a_bar_below_zero_ends_at_zero() {
        let bars = [-1.0, 3.0].map(|it| (String::new(), it, String::new()));
        let bar = shapes(Chart::bars("x", bars), "/rows/0/shapes/0");
        assert_eq!((&bar["x"], &bar["width"]), (&json!(0.0), &json!(25.0)));
    }

    #[test]
    fn the_front_is_a_staircase_from_the_cheapest() {
        let spot = |x, y, on_front| Spot {
            label: String::new(),
            x,
            y,
            interval: None,
            on_front,
        };
        let spots = [
            spot(4.0, 4.0, true),
            spot(3.0, 1.0, false),
            spot(0.0, 0.0, true),
        ];
        let points = shapes(Chart::scatter("cost", "score", &spots), "/shapes/0/points");
        assert_eq!(points, json!([[0.0, 100.0], [100.0, 100.0], [100.0, 0.0]]));
    }
}

//! Plots with one named row for each thing: intervals, bars, pairs of dots and swarms.

use serde::Serialize;

use super::scale::Scale;
use super::{Chart, Shape, Tone};
use crate::page::coordinate;
use crate::text::shorten;
use crate::words::number;

const LABEL_COLUMNS: usize = 80;
const MIDDLE: f64 = 50.0;
/// Steps of this share of a turn spread a swarm's dots evenly.
const GOLDEN: f64 = 0.618_034;

/// One row of a forest plot.
pub struct Interval {
    /// What is written before it.
    pub label: String,
    /// Where its dot is.
    pub estimate: f64,
    /// The ends of its line.
    pub interval: [f64; 2],
    /// What is written beside it.
    pub text: String,
    /// Its colour.
    pub tone: Tone,
}

#[derive(Serialize)]
pub(super) struct Row {
    label: String,
    text: String,
    shapes: Vec<Shape>,
}

fn row(label: &str, text: String, shapes: Vec<Shape>) -> Row {
    Row {
        label: shorten(label, LABEL_COLUMNS),
        text,
        shapes,
    }
}

fn dot(x: f64, tone: Tone) -> Shape {
    Shape::Dot {
        x,
        y: MIDDLE,
        radius: 4.5,
        tone,
        tip: String::new(),
    }
}

fn stroke([from, to]: [f64; 2], tone: Tone) -> Shape {
    Shape::Stroke {
        from: (from, MIDDLE),
        to: (to, MIDDLE),
        tone,
    }
}

/// Each gives `None` if there is nothing to draw.
impl Chart {
    fn of_rows(axis: &str, scale: &Scale, rows: impl Iterator<Item = Row>) -> Option<Self> {
        let chart = Self {
            x_label: axis.to_owned(),
            x_marks: scale.marks(),
            rows: rows.collect(),
            ..Self::default()
        };
        (!chart.rows.is_empty()).then_some(chart)
    }

    /// A forest plot: estimates with their intervals, beside 0.
    pub fn intervals(axis: &str, rows: impl IntoIterator<Item = Interval>) -> Option<Self> {
        let rows = Vec::from_iter(rows);
        let scale = Scale::covering(
            rows.iter()
                .flat_map(|it| [it.estimate, it.interval[0], it.interval[1]]),
        );
        let rows = rows.into_iter().map(|it| {
            let shapes = vec![
                stroke(it.interval.map(|end| scale.x(end)), it.tone),
                dot(scale.x(it.estimate), it.tone),
            ];
            row(&it.label, it.text, shapes)
        });
        Self::of_rows(axis, &scale, rows)
    }

    /// Bars from 0, each given as its label, its value and what is written beside it.
    pub fn bars(axis: &str, bars: impl IntoIterator<Item = (String, f64, String)>) -> Option<Self> {
        let bars = Vec::from_iter(bars);
        let scale = Scale::covering(bars.iter().map(|it| it.1));
        let rows = bars.into_iter().map(|(label, value, text)| {
            let (zero, end) = (scale.x(0.0), scale.x(value));
            let tone = if value < 0.0 {
                Tone::Second
            } else {
                Tone::Main
            };
            let bar = Shape::Bar {
                x: zero.min(end),
                y: 20.0,
                width: coordinate((end - zero).abs()),
                height: 60.0,
                tone,
            };
            row(&label, text, vec![bar])
        });
        Self::of_rows(axis, &scale, rows)
    }

    /// Two joined dots in each row, such as before and after.
    pub fn pairs(axis: &str, names: [&str; 2], pairs: &[(String, [f64; 2])]) -> Option<Self> {
        let scale = Scale::covering(pairs.iter().flat_map(|it| it.1));
        let rows = pairs.iter().map(|(label, values)| {
            let [first, second] = values.map(|it| scale.x(it));
            let shapes = vec![
                stroke([first, second], Tone::Muted),
                dot(first, Tone::Second),
                dot(second, Tone::Main),
            ];
            row(
                label,
                values.map(|it| format!("{it:.2}")).join(" → "),
                shapes,
            )
        });
        let legend = vec![
            (names[0].to_owned(), Tone::Second),
            (names[1].to_owned(), Tone::Main),
        ];
        Some(Self {
            legend,
            ..Self::of_rows(axis, &scale, rows)?
        })
    }

    /// Many dots in each row, each a value and the rank from 0 to 1 that colours it.
    pub fn swarm<'a>(
        axis: &str,
        rows: impl Iterator<Item = (&'a str, &'a [(f64, Option<f64>)])> + Clone,
    ) -> Option<Self> {
        let scale = Scale::covering(rows.clone().flat_map(|it| it.1).map(|it| it.0));
        let speck = |(index, &(value, rank)): (usize, &(f64, Option<f64>))| Shape::Dot {
            x: scale.x(value),
            y: (15.0 + 70.0 * (index as f64 * GOLDEN).fract()).round(),
            radius: 1.8,
            tone: rank.map_or(Tone::Muted, |it| {
                if it > 0.5 { Tone::Second } else { Tone::Main }
            }),
            tip: String::new(),
        };
        let rows = rows.map(|(label, dots)| {
            let largest = dots.iter().map(|it| it.0.abs()).fold(0.0, f64::max);
            row(
                label,
                format!("up to {}", number(largest, 2)),
                dots.iter().enumerate().map(speck).collect(),
            )
        });
        let legend = [
            ("low value", Tone::Main),
            ("high value", Tone::Second),
            ("category", Tone::Muted),
        ];
        let legend = legend.map(|(name, tone)| (name.to_owned(), tone)).into();
        Some(Self {
            legend,
            ..Self::of_rows(axis, &scale, rows)?
        })
    }
}

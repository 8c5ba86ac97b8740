//! The page of a calibration: its thresholds, and a plot of the curves of each kind.

use serde::Serialize;
use tracewhy_model::Notation::Percent;
use tracewhy_model::workflow::{Calibration, Curve};

use super::layout::Point;
use super::shell::{Error, coordinate, render};
use crate::grid::Grid;
use crate::workflow::calibration::{LEFT_OUT, bundle, by_kind, curves, headline, passes};

/// The area of a plot, in the units of its view box.
const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 150.0;

#[derive(Serialize)]
struct Page<'a> {
    summary: String,
    tables: Vec<Grid>,
    left_out: &'static str,
    plots: Vec<Plot>,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct Plot {
    heading: String,
    /// Each metric's title, its place among the metrics, and its points.
    lines: Vec<(&'static str, usize, Vec<Point>)>,
    levels: Vec<(String, f64)>,
    scores: Vec<(String, f64)>,
    table: Option<Grid>,
}

/// Writes a calibration as one page that needs nothing else.
pub fn calibration_html(calibration: &Calibration) -> Result<String, Error> {
    let page = Page {
        summary: headline(calibration),
        tables: [bundle(calibration), passes(calibration)]
            .into_iter()
            .flatten()
            .collect(),
        left_out: LEFT_OUT,
        plots: by_kind(calibration).map(plot).collect(),
        warnings: &calibration.warnings,
    };
    render("calibration.html", &page)
}

fn plot((heading, all): (String, &[Curve])) -> Plot {
    let points = || all.iter().flat_map(|it| &it.points);
    let last = points().map(|it| it.level).fold(0.0, f64::max);
    let lowest = if points().any(|it| it.mean < 0.0) {
        -1.0
    } else {
        0.0
    };
    let x = |level: f64| coordinate(level / last * WIDTH);
    let y = |score: f64| coordinate((1.0 - score) / (1.0 - lowest) * HEIGHT);
    // An untouched workflow scores 1.
    let line = |curve: &Curve| {
        let points = curve.points.iter().map(|it| (x(it.level), y(it.mean)));
        (
            curve.metric.title(),
            curve.metric as usize,
            [(0.0, 0.0)].into_iter().chain(points).collect(),
        )
    };
    Plot {
        heading,
        lines: all.iter().map(line).collect(),
        levels: all[0]
            .points
            .iter()
            .map(|it| (Percent.value(it.level), x(it.level)))
            .collect(),
        scores: [lowest, (1.0 + lowest) / 2.0, 1.0]
            .map(|it| (it.to_string(), y(it)))
            .into(),
        table: curves(all),
    }
}

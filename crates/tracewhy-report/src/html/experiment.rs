//! The page of an experiment: forest plots of its effects, and quality against cost.

use serde::Serialize;
use tracewhy_model::Notation;
use tracewhy_model::experiment::Report;

use super::plot::{Chart, Interval, Spot, Tone};
use super::shell::{Error, render};
use crate::agents::grids::Grid;
use crate::experiment::{self, ranked};

/// The most rows of a plot. The table under it has them all.
const ROWS: usize = 40;

#[derive(Serialize)]
struct Page<'a> {
    summary: &'a str,
    facts: Vec<(&'static str, String)>,
    parts: Vec<Part>,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct Part {
    heading: &'static str,
    chart: Option<Chart>,
    table: Grid,
    hint: &'static str,
}

/// Writes an experiment's report as one page that needs nothing else.
pub fn experiment_html(report: &Report) -> Result<String, Error> {
    let notation = report.notation();
    let (scale, unit) = if notation == Notation::Percent {
        (100.0, ", in points")
    } else {
        (1.0, "")
    };
    let row = |label, estimate: f64, interval: [f64; 2], is_established| Interval {
        label,
        estimate: estimate * scale,
        interval: interval.map(|it| it * scale),
        text: notation.signed(estimate),
        tone: match is_established {
            false => Tone::Muted,
            true if estimate > 0.0 => Tone::Good,
            true => Tone::Bad,
        },
    };
    let effects = ranked(&report.effects, |it| (it.established, it.estimate)).into_iter();
    let effects = effects.map(|it| row(it.name(), it.estimate, it.interval, it.established));
    let joint = ranked(&report.interactions, |it| (it.established, it.estimate)).into_iter();
    let joint = joint.map(|it| row(it.name(), it.estimate, it.interval, it.established));
    let spots = report
        .arms
        .iter()
        .filter(|it| it.settings.is_some())
        .filter_map(|arm| {
            let (score, x) = arm.score.zip(arm.used(report.cost_measure))?;
            Some(Spot {
                label: arm.name.clone(),
                x,
                y: score.estimate * scale,
                interval: Some(score.interval.map(|it| it * scale)),
                on_front: arm.on_front,
            })
        });
    let cost = format!("{} a trial", experiment::cost_name(report.cost_measure));
    let parts = [
        (
            "Effects",
            Chart::intervals(&format!("Change in the score{unit}"), effects.take(ROWS)),
            experiment::effects(report),
            experiment::CONTRIBUTION,
        ),
        (
            "Interactions",
            Chart::intervals(
                &format!("Beyond the sum of each alone{unit}"),
                joint.take(ROWS),
            ),
            experiment::interactions(report),
            "Where two interact, the effect of each is an average that holds at neither level of the other.",
        ),
        (
            "Quality against cost",
            Chart::scatter(&cost, &format!("Score{unit}"), &Vec::from_iter(spots)),
            experiment::arms(report),
            "The front joins the arms that no other beats on both. It goes by the means, so arms whose intervals overlap may change places.",
        ),
    ];
    let parts = parts
        .into_iter()
        .filter_map(|(heading, chart, table, hint)| {
            Some(Part {
                heading,
                chart,
                table: table?,
                hint,
            })
        });
    render(
        "experiment.html",
        &Page {
            summary: &report.summary,
            facts: experiment::facts(report),
            parts: parts.collect(),
            warnings: &report.warnings,
        },
    )
}

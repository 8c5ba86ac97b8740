//! An experiment's report: forest plots of its effects, and quality against cost.

mod tables;

use tracewhy_model::Notation;
use tracewhy_model::experiment::Report;

pub(crate) use self::tables::design_name;
use self::tables::ranked;
use crate::Sheet;
use crate::html::plot::{Chart, Interval, Spot, Tone};

/// The most rows of a plot. The table under it has them all.
const ROWS: usize = 40;

/// Lays out an experiment's report.
pub fn experiment_sheet(report: &Report) -> Sheet {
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
    let cost = format!("{} a trial", tables::cost_name(report.cost_measure));
    let mut sheet = Sheet::new("experiment report", &report.summary, &report.warnings);
    sheet.facts = tables::facts(report);
    sheet.section(
        "Effects",
        tables::EFFECTS,
        tables::effects(report),
        Chart::intervals(&format!("Change in the score{unit}"), effects.take(ROWS)),
    );
    sheet.section(
        "Interactions",
        "Where two interact, the effect of each is an average that holds at neither level of the other.",
        tables::interactions(report),
        Chart::intervals(&format!("Beyond the sum of each alone{unit}"), joint.take(ROWS)),
    );
    sheet.section(
        "Quality against cost",
        "The front joins the arms that no other beats on both. It goes by the means, so arms whose intervals overlap may change places.",
        tables::arms(report),
        Chart::scatter(&cost, &format!("Score{unit}"), &Vec::from_iter(spots)),
    );
    sheet
}

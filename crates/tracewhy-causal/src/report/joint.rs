//! Several settings at once.

use tracewhy_model::Notation::Plain;
use tracewhy_report::{Chart, Grid, Line, Report, Spot, Tone};

use crate::results::{Joint, LevelEffect, Setup};

/// Besides the clear ones.
const UNCLEAR_INTERACTIONS: usize = 2;
const BEST_SETUPS: usize = 5;

pub(super) fn sections(joint: &Joint, outcome: &str, is_several: bool, report: &mut Report) {
    let axis = format!("change in {outcome}");
    let named = |it: &LevelEffect| {
        (
            format!("{}: {} against {}", it.treatment, it.level, it.against),
            it.effect,
        )
    };
    let effects = Vec::from_iter(joint.effects.iter().filter(|_| is_several).map(named));
    super::estimates(
        report,
        "Setting",
        "Each is averaged over the other settings as they occur. Grey ones are not significant after correction for multiple comparisons.",
        &axis,
        &effects,
    );
    let shown = joint
        .interactions
        .iter()
        .enumerate()
        .filter(|(nth, it)| *nth < UNCLEAR_INTERACTIONS || it.effect.p_value < 0.05);
    let interactions = shown.map(|(_, it)| {
        (
            format!(
                "{}={} × {}={}",
                it.treatments[0], it.levels[0], it.treatments[1], it.levels[1]
            ),
            it.effect,
        )
    });
    super::estimates(
        report,
        "Interaction",
        "An interaction is the effect of two levels together, less the effect of each alone.",
        &axis,
        &Vec::from_iter(interactions),
    );
    let diminishing = || joint.returns.iter().filter(|returns| returns.diminishing);
    for returns in diminishing() {
        let steps = Vec::from_iter(returns.steps.iter().map(|it| {
            format!(
                "{} → {}: {}",
                it.against,
                it.level,
                Plain.signed(it.effect.estimate)
            )
        }));
        report.fact(
            "Diminishing",
            format!("{} {}", returns.treatment, steps.join(", ")),
        );
    }
    for returns in diminishing() {
        let mut total = 0.0;
        let later = returns.steps.iter().map(|it| {
            total += it.effect.estimate;
            (&it.level, total)
        });
        let points: Option<Vec<_>> = [(&returns.steps[0].against, 0.0)]
            .into_iter()
            .chain(later)
            .map(|(level, total)| Some([level.parse().ok()?, total]))
            .collect();
        let line = points.map(|points| Line {
            name: String::new(),
            tone: Tone::Main,
            points,
            intervals: Vec::new(),
        });
        report.figure(
            &format!("Returns to {}", returns.treatment),
            "",
            None,
            Chart::lines(&returns.treatment, &axis, &Vec::from_iter(line)),
        );
    }

    let cells = |it: &Setup| {
        let quality = format!(
            "{} ({} to {})",
            Plain.value(it.quality),
            Plain.value(it.interval[0]),
            Plain.value(it.interval[1])
        );
        [it.levels.join(" "), quality]
            .into_iter()
            .chain(it.cost.map(|it| Plain.value(it)))
            .collect()
    };
    let Some(cost) = &joint.cost else {
        let grid = Grid::of_cells(
            &["Best set-ups", "Outcome"],
            joint.setups.iter().take(BEST_SETUPS).map(cells),
        );
        return report.figure(
            "Best set-ups",
            "The best of many is overestimated, so confirm it on fresh runs.",
            grid,
            None,
        );
    };
    let spot = |it: &Setup| Spot {
        label: it.levels.join(" "),
        x: it.cost.unwrap_or_default(),
        y: it.quality,
        interval: Some(it.interval),
        on_front: it.on_front,
    };
    let grid = Grid::of_cells(
        &["Pareto front", "Outcome", "Cost"],
        joint.setups.iter().filter(|it| it.on_front).map(cells),
    );
    let chart = Chart::scatter(
        cost,
        outcome,
        &Vec::from_iter(joint.setups.iter().map(spot)),
    );
    report.figure("Pareto front", "No set-up is both better and cheaper than one on the line. The best of many is overestimated, so confirm it on fresh runs.", grid, chart);
}

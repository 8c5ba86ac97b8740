//! A calibration in words and tables.

use tracewhy_model::Notation::Percent;
use tracewhy_model::counted;
use tracewhy_model::workflow::{Calibration, Curve, Perturbation, Point, Rate};

use super::diff::score;
use crate::grid::Grid;

pub(crate) const LEFT_OUT: &str =
    "Rates of the thresholds are from workflows that were left out in turn, with 95% intervals.";

pub(crate) fn headline(calibration: &Calibration) -> String {
    let harmful = calibration
        .kinds
        .iter()
        .filter(|it| it.kind != Perturbation::Reworded);
    let (all, by_bundle, by_verdict) = harmful.fold((0, 0, 0), |sum, it| {
        (
            sum.0 + it.pass_bundle.of,
            sum.1 + it.pass_bundle.count,
            sum.2 + it.pass_verdict.count,
        )
    });
    let alarms = calibration.false_alarms.map(|it| {
        format!(
            " They alert on {} of the harmless ones.",
            Percent.value(it.rate)
        )
    });
    format!(
        "Of {} of {}, the verdict passes {by_verdict}, and the thresholds alone would pass {by_bundle}.{}",
        counted(all as u64, "harmful variant"),
        counted(calibration.workflows as u64, "workflow"),
        alarms.unwrap_or_default(),
    )
}

fn with_interval(rate: Option<Rate>) -> String {
    let said = rate.map(|it| {
        format!(
            "{} ({} to {})",
            Percent.value(it.rate),
            Percent.value(it.interval[0]),
            Percent.value(it.interval[1])
        )
    });
    said.unwrap_or_default()
}

pub(crate) fn bundle(calibration: &Calibration) -> Option<Grid> {
    let rows = calibration.kinds.iter().map(|kind| {
        let name = kind.kind.name().to_owned();
        match calibration.bundle.iter().find(|it| it.kind == kind.kind) {
            Some(it) => vec![
                name,
                format!("{} < {}", it.metric.title(), score(it.below)),
                with_interval(it.misses),
                with_interval(it.false_alarms),
            ],
            None => vec![
                name,
                "no metric shows it".to_owned(),
                String::new(),
                String::new(),
            ],
        }
    });
    Grid::of_cells(&["Kind", "Alert", "Misses", "False alarms"], rows)
}

pub(crate) fn passes(calibration: &Calibration) -> Option<Grid> {
    let rows = calibration.kinds.iter().map(|it| {
        let rates = [it.pass_verdict, it.pass_bundle, it.pass_published, it.named]
            .map(|it| Percent.value(it.rate));
        [it.kind.name().to_owned(), it.named.of.to_string()]
            .into_iter()
            .chain(rates)
            .collect()
    });
    Grid::of_cells(
        &[
            "Kind",
            "Variants",
            "Pass the verdict",
            "Pass these alerts",
            "Pass the paper's",
            "Named right",
        ],
        rows,
    )
}

/// One row for each metric, with its sensitivity to each kind.
pub(crate) fn sensitivity(calibration: &Calibration) -> Option<Grid> {
    let kinds: Vec<_> = calibration.kinds.iter().map(|it| it.kind).collect();
    let header: Vec<_> = ["Sensitivity"]
        .into_iter()
        .chain(kinds.iter().map(|it| it.name()))
        .collect();
    let first = calibration
        .curves
        .iter()
        .filter(|it| Some(&it.kind) == kinds.first() && it.sensitivity.is_some());
    let rows = first.map(|row| {
        let cell = |&kind: &Perturbation| {
            let curve = calibration
                .curves
                .iter()
                .find(|it| (it.kind, it.metric) == (kind, row.metric));
            curve
                .and_then(|it| it.sensitivity)
                .map(|it| format!("{it:.2}"))
                .unwrap_or_default()
        };
        [row.metric.title().to_owned()]
            .into_iter()
            .chain(kinds.iter().map(cell))
            .collect()
    });
    Grid::of_cells(&header, rows)
}

/// The curves of one kind.
pub(crate) fn curves(curves: &[Curve]) -> Option<Grid> {
    let listed = |curve: &Curve, cell: fn(&Point) -> String| {
        curve.points.iter().map(cell).collect::<Vec<_>>().join(", ")
    };
    let rows = curves.iter().map(|curve| {
        let sensitivity = curve
            .sensitivity
            .map(|it| format!("{it:.2}"))
            .unwrap_or_default();
        vec![
            curve.metric.title().to_owned(),
            listed(curve, |it| score(it.mean)),
            listed(curve, |it| format!("{:+.2}", it.residual)),
            sensitivity,
        ]
    });
    Grid::of_cells(&["Metric", "Means", "Residuals", "Sensitivity"], rows)
}

/// The curves by kind, each group under its heading.
pub(crate) fn by_kind(calibration: &Calibration) -> impl Iterator<Item = (String, &[Curve])> {
    calibration
        .curves
        .chunk_by(|a, b| a.kind == b.kind)
        .map(|curves| {
            let levels: Vec<_> = curves[0]
                .points
                .iter()
                .map(|it| Percent.value(it.level))
                .collect();
            (
                format!("Steps {}, at {}", curves[0].kind.name(), levels.join(", ")),
                curves,
            )
        })
}

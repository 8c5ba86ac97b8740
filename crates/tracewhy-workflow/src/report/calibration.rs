//! The report of a calibration.

use tracewhy_model::Notation::Percent;
use tracewhy_model::counted;
use tracewhy_report::{Chart, Format, Grid, Line, Report, Tone};

use super::words::score;
use crate::model::{Calibration, Curve, Perturbation, Point, Rate};

/// Lays out a calibration's thresholds and, outside a terminal, the curves of each kind.
pub fn calibration_report(calibration: &Calibration, format: Format) -> Report {
    const LEFT_OUT: &str = "Rates of the thresholds are from workflows that were left out in turn, with 95% intervals.";
    let mut report = Report::new(
        "workflow calibrate",
        &headline(calibration),
        &calibration.warnings,
    );
    report.footer = "A residual is the mean score less the expected one: 1 for rewording, and else 1 less the level. Sensitivity is the fall in the score over the rise in the level.";
    report.section("Thresholds", "").table(bundle(calibration));
    report.card("", "").table(passes(calibration));
    if let Format::Terminal(_) = format {
        report.table(sensitivity(calibration)).paragraph(LEFT_OUT);
        report
            .paragraph("For the curves and residuals, add --json, --markdown FILE or --html FILE.");
        return report;
    }
    report
        .paragraph(LEFT_OUT)
        .section("Curves", "")
        .side_by_side(true);
    for of_kind in calibration.curves.chunk_by(|a, b| a.kind == b.kind) {
        let levels = Vec::from_iter(
            of_kind[0]
                .points
                .iter()
                .map(|point| Percent.value(point.level)),
        );
        report.card(
            &format!("Steps {}, at {}", of_kind[0].kind.name(), levels.join(", ")),
            "",
        );
        let lines = Vec::from_iter(of_kind.iter().map(line));
        report
            .chart(Chart::lines("% of the steps", "Mean score", &lines))
            .table(curves(of_kind));
    }
    report
}

/// For the metrics in turn. Graph F1 and Chain F1 often coincide, so the second is dashed.
const TONES: [Tone; 6] = [
    Tone::Main,
    Tone::Muted,
    Tone::Good,
    Tone::Bad,
    Tone::Caution,
    Tone::Second,
];

/// A curve from an untouched workflow, which scores 1.
fn line(curve: &Curve) -> Line {
    let points = curve
        .points
        .iter()
        .map(|point| [100.0 * point.level, point.mean]);
    Line {
        name: curve.metric.title().to_owned(),
        tone: TONES[curve.metric as usize % TONES.len()],
        points: [[0.0, 1.0]].into_iter().chain(points).collect(),
        intervals: Vec::new(),
    }
}

fn headline(calibration: &Calibration) -> String {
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

fn bundle(calibration: &Calibration) -> Option<Grid> {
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

fn passes(calibration: &Calibration) -> Option<Grid> {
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
fn sensitivity(calibration: &Calibration) -> Option<Grid> {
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
fn curves(curves: &[Curve]) -> Option<Grid> {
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

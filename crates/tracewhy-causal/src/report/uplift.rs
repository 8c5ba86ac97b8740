//! Who gains, and the rule that follows.

use tracewhy_model::Notation::{Percent, Plain};
use tracewhy_report::{Chart, Grid, Interval, Line, Report, Tone};

use super::{arms, interval, numbered_csv, p_value};
use crate::results::{Qini, Response, Segment, Uplift};

/// Lays out who gains from a treatment.
pub fn uplift_report(uplift: &Uplift) -> Report {
    let mut report = Report::of_estimates("causal uplift", &uplift.summary, &uplift.warnings);
    report.verdict = if uplift.reliable { "" } else { "changed" };
    if let Some(rule) = &uplift.rule {
        report.fact("Rule", rule.text.clone());
        let against = |arm: usize, it: crate::results::Estimate| {
            if it.se > 0.0 {
                format!("; {} against always {}", it.text(), uplift.arms[arm].level)
            } else {
                String::new()
            }
        };
        report.fact(
            "Its value",
            format!(
                "{}{}{}",
                Plain.value(rule.value),
                against(0, rule.against_none),
                against(1, rule.against_all)
            ),
        );
    }
    report.fact("Assumes", uplift.assumption.clone());
    report.fact(
        "Rows",
        format!(
            "{}; judged on {} that nothing was learned from",
            arms(&uplift.arms),
            uplift.held_out
        ),
    );

    let cells = |it: &Segment| {
        vec![
            it.conditions.clone(),
            Percent.value(it.share),
            Plain.value(it.untreated),
            it.effect.text(),
            it.response.phrase().to_owned(),
        ]
    };
    let grid = Grid::of_cells(
        &[
            "Segment",
            "Rows",
            "Untreated",
            "Effect (95% interval)",
            "Result",
        ],
        uplift.segments.iter().map(cells),
    );
    let row = |it: &Segment| {
        let tone = match it.response {
            Response::Gains => Tone::Good,
            Response::Harmed => Tone::Bad,
            Response::Unclear => Tone::Muted,
        };
        Interval {
            tone,
            ..interval(
                &format!("{} ({})", it.conditions, Percent.value(it.share)),
                &it.effect,
            )
        }
    };
    let chart = Chart::intervals(
        &format!("change in {}", uplift.outcome),
        uplift.segments.iter().map(row),
    );
    report.figure(
        "Who gains",
        "The segments were found on half of the rows, and measured on the other half.",
        grid,
        chart,
    );

    let line = |name: &str, tone, points| Line {
        name: name.to_owned(),
        tone,
        points,
        intervals: Vec::new(),
    };
    let random = uplift
        .curves
        .first()
        .and_then(|it| it.curve.last())
        .map(|&end| line("random order", Tone::Muted, vec![[0.0; 2], end]));
    let lines = uplift
        .curves
        .iter()
        .enumerate()
        .map(|(nth, it)| line(&it.method, Tone::nth(nth), it.curve.clone()));
    let cells = |it: &Qini| {
        vec![
            it.method.clone(),
            format!("{:.3}", it.coefficient),
            p_value(it.p_value),
        ]
    };
    let chart = Chart::lines(
        "rows, from the highest predicted gain",
        &format!("{} gained", uplift.outcome),
        &Vec::from_iter(lines.chain(random)),
    );
    report.figure(
        "Qini curves",
        "A curve above the dashed line finds those who gain sooner than chance does.",
        Grid::of_cells(&["Ranking", "Qini", "p"], uplift.curves.iter().map(cells)),
        chart,
    );
    report
}

/// Writes each row's predicted effect as CSV. An incomplete row has an empty cell.
pub fn uplift_csv(uplift: &Uplift) -> String {
    numbered_csv(
        ["effect"].into_iter(),
        uplift.row_effects.iter().map(|&it| vec![it]).enumerate(),
    )
}

//! The results of the `causal` commands as reports.

mod discovery;
mod effect;
mod joint;
mod paths;
mod shap;
mod uplift;

use tracewhy_model::Notation::{self, Plain};
use tracewhy_report::{Chart, Grid, Interval, Report, Tone, csv};

use crate::results::{Arm, Estimate};

pub use discovery::discovery_report;
pub use effect::effect_report;
pub use paths::paths_report;
pub use shap::{shap_csv, shap_report};
pub use uplift::{uplift_csv, uplift_report};

/// Adds named estimates, as a table and as a forest plot.
fn estimates(
    report: &mut Report,
    heading: &'static str,
    note: &'static str,
    axis: &str,
    rows: &[(String, Estimate)],
) {
    let cells = rows
        .iter()
        .map(|(name, it)| vec![name.clone(), it.text(), p_value(it.p_value)]);
    let grid = Grid::of_cells(&[heading, "Effect (95% interval)", "p"], cells);
    report.figure(
        heading,
        note,
        grid,
        Chart::intervals(axis, rows.iter().map(|(name, it)| interval(name, it))),
    );
}

fn interval(label: &str, it: &Estimate) -> Interval {
    let tone = if it.p_value < 0.05 {
        Tone::Main
    } else {
        Tone::Muted
    };
    Interval {
        label: label.to_owned(),
        estimate: it.estimate,
        interval: it.interval,
        text: it.text(),
        tone,
    }
}

fn p_value(p: f64) -> String {
    Notation::p_value(p)
        .trim_start_matches(['p', ' ', '='])
        .to_owned()
}

fn arms(arms: &[Arm]) -> String {
    let arm = |it: &Arm| {
        let missing = if it.missing > 0 {
            format!(" and {} missing", it.missing)
        } else {
            String::new()
        };
        format!(
            "{}: {} rows{missing}, mean {}",
            it.level,
            it.n,
            Plain.value(it.mean)
        )
    };
    Vec::from_iter(arms.iter().map(arm)).join("; ")
}

/// CSV whose first column is the row's number in the input, from 1.
fn numbered_csv<'a>(
    names: impl Iterator<Item = &'a str>,
    rows: impl Iterator<Item = (usize, Vec<f64>)>,
) -> String {
    let header = ["row"].into_iter().chain(names).map(csv::text);
    let record = |(place, values): (usize, Vec<f64>)| {
        let cells = values
            .iter()
            .map(|value| csv::known((!value.is_nan()).then_some(value)));
        [(place + 1).to_string()].into_iter().chain(cells).collect()
    };
    csv::write(header.collect(), rows.map(record))
}

//! The results of the `causal` commands as sheets.

mod discovery;
mod effect;
mod joint;
mod paths;
mod shap;
mod uplift;

use tracewhy_model::Notation::{self, Plain};
use tracewhy_model::causal::{Arm, Estimate};

pub use discovery::discovery_sheet;
pub use effect::effect_sheet;
pub use paths::paths_sheet;
pub use shap::{shap_csv, shap_sheet};
pub use uplift::{uplift_csv, uplift_sheet};

use crate::grid::Grid;
use crate::html::plot::{Chart, Interval, Tone};
use crate::sheet::Sheet;

impl Sheet {
    /// Adds named estimates, as a table and as a forest plot.
    fn estimates(
        &mut self,
        heading: &'static str,
        note: &'static str,
        axis: &str,
        rows: &[(String, Estimate)],
    ) {
        let cells = rows
            .iter()
            .map(|(name, it)| vec![name.clone(), it.text(), p_value(it.p_value)]);
        let grid = Grid::of_cells(&[heading, "Effect (95% interval)", "p"], cells);
        self.section(
            heading,
            note,
            grid,
            Chart::intervals(axis, rows.iter().map(|(name, it)| interval(name, it))),
        );
    }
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
    let mut writer = csv::Writer::from_writer(Vec::new());
    // Records of one length cannot fail to be written to memory.
    let _ = writer.write_record(["row"].into_iter().chain(names).map(crate::run_table::text));
    for (place, values) in rows {
        let cells = values.iter().map(|it| {
            if it.is_nan() {
                String::new()
            } else {
                it.to_string()
            }
        });
        let _ = writer.write_record([(place + 1).to_string()].into_iter().chain(cells));
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

//! The results of the `causal` commands, each laid out once for the terminal and for a page.

mod discovery;
mod effect;
mod joint;
mod paths;
mod shap;
mod uplift;

use serde::Serialize;
use tracewhy_model::Notation::{self, Plain};
use tracewhy_model::causal::{Arm, Estimate};

pub use discovery::discovery_sheet;
pub use effect::effect_sheet;
pub use paths::paths_sheet;
pub use shap::{shap_csv, shap_sheet};
pub use uplift::{uplift_csv, uplift_sheet};

use crate::agents::grids::Grid;
use crate::html::graph::Graph;
use crate::html::plot::{Chart, Interval, Tone};

/// A result as an answer, its facts and its sections.
#[derive(Serialize)]
pub struct Sheet {
    pub(crate) command: &'static str,
    pub(crate) summary: String,
    pub(crate) is_doubtful: bool,
    pub(crate) facts: Vec<(&'static str, String)>,
    pub(crate) sections: Vec<Section>,
    pub(crate) warnings: Vec<String>,
}

/// The terminal shows a section's table. A page shows its drawing, with the table folded under it.
#[derive(Default, Serialize)]
pub(crate) struct Section {
    pub(crate) heading: String,
    /// How to read it, on a page.
    pub(crate) note: &'static str,
    pub(crate) grid: Option<Grid>,
    pub(crate) chart: Option<Chart>,
    pub(crate) graph: Option<Graph>,
}

impl Sheet {
    fn new(command: &'static str, summary: &str, warnings: &[String]) -> Self {
        Self {
            command,
            summary: summary.to_owned(),
            is_doubtful: false,
            facts: Vec::new(),
            sections: Vec::new(),
            warnings: warnings.to_vec(),
        }
    }

    fn fact(&mut self, label: &'static str, text: impl Into<Option<String>>) {
        self.facts.extend(
            text.into()
                .filter(|it| !it.is_empty())
                .map(|it| (label, it)),
        );
    }

    /// Adds a section, unless it has nothing to show.
    fn section(
        &mut self,
        heading: &str,
        note: &'static str,
        grid: Option<Grid>,
        chart: Option<Chart>,
    ) {
        if grid.is_some() || chart.is_some() {
            self.sections.push(Section {
                heading: heading.to_owned(),
                note,
                grid,
                chart,
                graph: None,
            });
        }
    }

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

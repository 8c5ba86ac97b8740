//! A result that is laid out once, for the terminal, for a page and as Markdown.

use serde::Serialize;

use crate::grid::Grid;
use crate::html::graph::Graph;
use crate::html::plot::Chart;

/// A result as an answer, its facts and its sections.
#[derive(Serialize)]
pub struct Sheet {
    /// Such as `causal effect`.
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
    pub(crate) fn new(command: &'static str, summary: &str, warnings: &[String]) -> Self {
        Self {
            command,
            summary: summary.to_owned(),
            is_doubtful: false,
            facts: Vec::new(),
            sections: Vec::new(),
            warnings: warnings.to_vec(),
        }
    }

    pub(crate) fn fact(&mut self, label: &'static str, text: impl Into<Option<String>>) {
        self.facts.extend(
            text.into()
                .filter(|it| !it.is_empty())
                .map(|it| (label, it)),
        );
    }

    /// Adds a section, unless it has nothing to show.
    pub(crate) fn section(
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
}

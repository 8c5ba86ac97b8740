//! An experiment as Markdown.

use tracewhy_model::experiment::Report;

use super::document::Document;
use crate::experiment;

/// Keeps a report within the size of a comment on a pull request.
const ROWS: usize = 50;

/// Writes an experiment's report as GitHub-flavoured Markdown.
pub fn experiment_markdown(report: &Report) -> String {
    let mut document = Document::default();
    document.heading(2, "Experiment");
    document.paragraph(&report.summary);
    let facts = experiment::facts(report).into_iter().take(ROWS);
    document.list(facts.map(|(label, fact)| format!("{label}: {fact}")));
    let grids = [
        ("Effects", experiment::effects(report)),
        ("Interactions", experiment::interactions(report)),
        ("Arms", experiment::arms(report)),
    ];
    for (heading, mut grid) in grids
        .into_iter()
        .filter_map(|(heading, grid)| Some((heading, grid?)))
    {
        let more = grid.cut(ROWS);
        document.heading(3, heading);
        document.table(&grid);
        more.iter().for_each(|it| document.paragraph(it));
    }
    document.paragraph(experiment::CONTRIBUTION);
    document.section("Warnings", report.warnings.clone());
    document.finish()
}

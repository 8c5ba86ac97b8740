//! A workflow diff, and a calibration, as Markdown.

use tracewhy_model::workflow::{Calibration, Comparison, Diff};

use super::document::Document;
use crate::workflow::{calibration, diff};

/// These keep a report within the size of a comment on a pull request.
const CHANGES: usize = 40;
const WORKFLOWS: usize = 10;
const ROWS: usize = 50;
const COLUMNS: usize = 300;

/// Writes a diff as GitHub-flavoured Markdown.
pub fn diff_markdown(diff: &Diff) -> String {
    let mut document = Document::default();
    document.heading(2, &diff::headline(diff));
    if diff.summary.is_none() {
        changes(&mut document, &diff.whole, CHANGES);
    }
    let facts = diff::facts(&diff.whole, diff.summary.is_some());
    let facts = diff::spread(diff)
        .map(|it| ("Changes", it))
        .into_iter()
        .chain(facts);
    document.list(facts.map(|(label, fact)| format!("{label}: {fact}")));
    if let Some(mut grid) = diff::overview(diff) {
        let more = grid.cut(ROWS);
        document.table(&grid);
        more.iter().for_each(|more| document.paragraph(more));
    }
    let failing = diff::failing(diff);
    for pair in failing.iter().take(WORKFLOWS) {
        document.heading(3, pair.id.as_deref().unwrap_or_default());
        document.paragraph(&diff::sentence(pair));
        changes(&mut document, pair, CHANGES / failing.len().min(WORKFLOWS));
    }
    diff::next_step(diff)
        .iter()
        .for_each(|it| document.paragraph(it));
    document.section(
        "Warnings",
        crate::words::first(diff.warnings.iter().cloned(), WORKFLOWS),
    );
    document.finish()
}

fn changes(document: &mut Document, pair: &Comparison, most: usize) {
    let lines = pair.changes.iter().take(most).flat_map(|change| {
        [format!(
            "@@ {}, {} @@",
            diff::label(change),
            diff::detail(change)
        )]
        .into_iter()
        .chain(diff::lines(change, COLUMNS))
    });
    if !pair.changes.is_empty() {
        document.code("diff", &lines.collect::<Vec<_>>());
    }
    if pair.changes.len() > most {
        document.paragraph(&format!("and {} more", pair.changes.len() - most));
    }
}

/// Writes a calibration's tables as GitHub-flavoured Markdown.
pub fn calibration_markdown(calibration: &Calibration) -> String {
    let mut document = Document::default();
    document.heading(2, "Calibration");
    document.paragraph(&calibration::headline(calibration));
    [
        calibration::bundle(calibration),
        calibration::passes(calibration),
    ]
    .iter()
    .flatten()
    .for_each(|it| document.table(it));
    document.paragraph(calibration::LEFT_OUT);
    for (heading, curves) in calibration::by_kind(calibration) {
        document.heading(3, &heading);
        calibration::curves(curves)
            .iter()
            .for_each(|it| document.table(it));
    }
    document.section("Warnings", calibration.warnings.clone());
    document.finish()
}

//! An explanation as Markdown, for a pull request or the summary of a CI job.

mod document;
mod sheet;
mod workflow;

use tracewhy_model::{AgentFindings, Check, Explanation, RootCause};

use crate::agents::facts::facts;
use crate::agents::grids;
use crate::agents::{ASSOCIATIONS, elsewhere, example, reach};
use crate::grid::Grid;
use crate::words::{self, first};
use document::Document;
pub use workflow::{calibration_markdown, diff_markdown};

/// The most causes, and the most items of any other list.
const CAUSES: usize = 5;
const ITEMS: usize = 10;
const TABLE_ROWS: usize = 20;
/// The size of an example.
const EXAMPLE_STEPS: usize = 6;
const EXAMPLE_COLUMNS: usize = 120;
/// The most columns of each side of a set-up change.
const VALUE_COLUMNS: usize = 160;

/// Writes an explanation as GitHub-flavoured Markdown, with the result of the gate if `checks` has any.
pub fn markdown(explanation: &Explanation, checks: &[Check]) -> String {
    let mut document = Document::default();
    document.heading(
        2,
        &format!("tracewhy: {}", explanation.verdict.name().replace('_', " ")),
    );
    document.paragraph(&explanation.summary);
    if let Some(needed) = &explanation.needed {
        document.paragraph(&format!("Needed: {needed}"));
    }
    gate(&mut document, checks);
    let unchecked = words::unchecked_items(explanation).into_iter();
    document.section("Not checked", first(unchecked, ITEMS));
    match &explanation.agents {
        Some(findings) => agents(&mut document, findings),
        None => services(&mut document, explanation),
    }
    let causes = &explanation.root_causes;
    for (index, cause) in causes.iter().enumerate().take(CAUSES) {
        document.heading(
            3,
            &words::cause_heading(cause, index, causes.len(), str::to_owned),
        );
        root_cause(&mut document, cause);
    }
    let changes = explanation.setup_changes.iter().map(|change| {
        let [was, now] = words::values(change, VALUE_COLUMNS);
        format!("{} {}: was {was}, now {now}", change.component, change.what)
    });
    document.section("Set-up changes", first(changes, ITEMS));
    let differences = explanation.agents.iter().flat_map(|it| &it.differences);
    let differences = differences.map(|it| it.finding.clone());
    document.section(
        "Other differences, not shown to harm",
        first(differences, ITEMS),
    );
    document.section(
        "Warnings",
        first(explanation.warnings.iter().cloned(), ITEMS),
    );
    document.paragraph(words::QUERIES);
    document.finish()
}

fn gate(document: &mut Document, checks: &[Check]) {
    let heading = match checks.iter().all(|check| check.passed) {
        true => "Gate passed",
        false => "Gate tripped",
    };
    let line = |check: &Check| {
        let result = if check.passed { "passed" } else { "FAILED" };
        format!("{} {result}: {}", check.name, check.message)
    };
    document.section(heading, checks.iter().map(line).collect());
}

fn services(document: &mut Document, explanation: &Explanation) {
    let effects = explanation
        .impact
        .iter()
        .map(|impact| words::impact(impact, str::to_owned));
    document.section("What users saw", first(effects, ITEMS));
    let traffic = &explanation.traffic;
    let mut data = vec![
        format!("Before: {}", words::period(&traffic.baseline)),
        format!("After: {}", words::period(&traffic.candidate)),
    ];
    data.extend(words::onset(explanation).map(|onset| format!("Onset: {onset}")));
    data.extend(first(
        traffic.mix_changes.iter().map(|it| it.claim.clone()),
        ITEMS,
    ));
    document.section("Traffic", data);
}

fn agents(document: &mut Document, findings: &AgentFindings) {
    document.heading(3, "Outcome");
    table(document, grids::measures(findings));
    let facts = facts(findings, ITEMS).into_iter();
    document.list(facts.map(|(label, fact)| format!("{label}: {fact}")));
    table(document, grids::groups(findings));
    if let Some(matrix) = &findings.matrix {
        document.heading(3, "Where runs go wrong");
        table(document, grids::matrix(matrix));
        document.list(matrix.evidence.iter().map(|it| it.claim.clone()));
        document.paragraph(ASSOCIATIONS);
        next_step(document, matrix.next_step.as_deref().unwrap_or_default());
    }
}

fn table(document: &mut Document, grid: Option<Grid>) {
    let Some(mut grid) = grid else { return };
    let more = grid.cut(TABLE_ROWS);
    document.table(&grid);
    more.iter().for_each(|more| document.paragraph(more));
}

fn root_cause(document: &mut Document, cause: &RootCause) {
    let mut items = Vec::from_iter(cause.exposure.as_ref().map(reach));
    let others = first(elsewhere(cause).map(str::to_owned), ITEMS);
    items.extend((!others.is_empty()).then(|| format!("Also at: {}", others.join(", "))));
    items.push(format!("Path: {}", words::route(cause, str::to_owned)));
    items.extend(first(
        cause.evidence.iter().map(|it| it.claim.clone()),
        ITEMS,
    ));
    document.list(items);
    next_step(document, &cause.next_step);
    if let Some(runs) = cause.exposure.as_ref().and_then(|it| it.example.as_ref()) {
        document.paragraph(&example::heading(runs));
        document.code(
            "diff",
            &example::lines(runs, EXAMPLE_STEPS, EXAMPLE_COLUMNS),
        );
    }
}

fn next_step(document: &mut Document, step: &str) {
    if !step.is_empty() {
        document.paragraph(&format!("Next: {step}"));
    }
}

/// Writes a command's text for a terminal as Markdown, with its layout kept.
pub fn screen_markdown(command: &str, text: &str, warnings: &[String]) -> String {
    let mut document = Document::default();
    document.heading(2, &format!("tracewhy {command}"));
    document.code("text", &Vec::from_iter(text.lines().map(str::to_owned)));
    document.section("Warnings", warnings.to_vec());
    document.finish()
}

//! The result for agent runs on one screen.

use tracewhy_model::{AgentFindings, Explanation, RootCause};

use super::screen::Screen;
use super::{
    Detail, LEAST_DETAIL, SCREEN_COLUMNS, SCREEN_LINES, SUMMARY_COLUMNS, name, root_cause, run_on,
    unchecked,
};
use crate::agents::facts::facts;
use crate::agents::grids;
use crate::agents::{ASSOCIATIONS, elsewhere, example, reach};
use crate::grid::Grid;
use crate::words::{self, first};

/// The most columns of each side of a set-up change.
const VALUE_COLUMNS: usize = 60;

/// How much is shown: of the text, of each table's rows, and of the example's steps.
type Level = (Detail, usize, usize);

/// The first of these that fits the screen is used.
const LEVELS: [Level; 12] = [
    (Detail::new(3, 3, 4, 6, 400), 12, 8),
    (Detail::new(3, 3, 3, 4, 400), 9, 4),
    (Detail::new(2, 3, 3, 3, 400), 6, 3),
    (Detail::new(2, 3, 3, 3, 400), 3, 3),
    (Detail::new(2, 3, 2, 3, 400), 2, 3),
    (Detail::new(2, 3, 2, 3, 400), 4, 2),
    (Detail::new(1, 3, 2, 3, 400), 4, 2),
    (Detail::new(1, 2, 2, 2, 320), 3, 2),
    (Detail::new(1, 2, 1, 2, 320), 2, 2),
    (Detail::new(1, 1, 1, 1, 260), 2, 1),
    (Detail::new(1, 1, 1, 1, 170), 1, 1),
    (LEAST_DETAIL, 1, 1),
];
/// With no example and no lesser facts, which always fits.
const LEAST: Level = (LEAST_DETAIL, 1, 0);

pub(super) fn text(explanation: &Explanation, findings: &AgentFindings, width: usize) -> String {
    let lay_out = |width, level| lay_out(explanation, findings, width, level);
    let fits = |level: &Level| lay_out(SCREEN_COLUMNS, *level).height() <= SCREEN_LINES;
    lay_out(width, LEVELS.into_iter().find(fits).unwrap_or(LEAST)).finish()
}

fn lay_out(
    explanation: &Explanation,
    findings: &AgentFindings,
    width: usize,
    (detail, rows, steps): Level,
) -> Screen {
    let mut screen = Screen::new(width, detail.columns);
    screen.long_line(&explanation.summary, SUMMARY_COLUMNS);
    table(&mut screen, grids::measures(findings), rows);
    if let Some(matrix) = &findings.matrix {
        let grid = grids::matrix(matrix);
        let has_rows = grid.is_some();
        table(&mut screen, grid, usize::MAX);
        screen.gap();
        matrix
            .evidence
            .iter()
            .for_each(|evidence| screen.bullet(&evidence.claim));
        if has_rows {
            screen.bullet(ASSOCIATIONS);
        }
        matrix
            .next_step
            .iter()
            .for_each(|step| screen.indented(&format!("Next: {step}")));
    }
    table(&mut screen, grids::groups(findings), rows);

    let causes = &explanation.root_causes;
    let (shown, hidden) = causes.split_at(causes.len().min(detail.causes));
    for (index, cause) in shown.iter().enumerate() {
        screen.gap();
        screen.line(&words::cause_heading(cause, index, causes.len(), name));
        exposure(&mut screen, cause, detail);
        root_cause(&mut screen, cause, detail);
        let runs = cause.exposure.as_ref().and_then(|it| it.example.as_ref());
        if let Some(runs) = runs.filter(|_| index == 0 && steps > 0) {
            screen.indented(&example::heading(runs));
            for line in example::lines(runs, steps, screen.width() - 2) {
                screen.clipped(&format!("  {line}"));
            }
        }
    }

    screen.gap();
    let hidden = hidden
        .iter()
        .map(|it| format!("{} ({})", name(&it.component), it.fault_kind.name()));
    screen.field("More causes", run_on(hidden, detail));
    context(&mut screen, explanation, findings, detail);
    let facts = facts(findings, detail.names).into_iter();
    for (label, fact) in facts.take(if steps > 0 { usize::MAX } else { 3 }) {
        screen.field(label, [fact]);
    }
    screen.gap();
    screen.line(words::QUERIES);
    screen
}

fn table(screen: &mut Screen, grid: Option<Grid>, rows: usize) {
    let Some(mut grid) = grid else { return };
    // A line that says that one row is left out could as well be that row.
    let more = (grid.rows.len() - 1 > rows)
        .then(|| grid.cut(rows))
        .flatten();
    screen.gap();
    screen.grid(&grid);
    more.iter().for_each(|more| screen.line(more));
}

fn exposure(screen: &mut Screen, cause: &RootCause, detail: Detail) {
    if let Some(exposure) = &cause.exposure {
        let others = run_on(elsewhere(cause).map(name), detail);
        let others = others.map_or(String::new(), |names| format!("; also at {names}"));
        screen.indented(&format!("{}{others}", reach(exposure)));
    }
}

fn context(
    screen: &mut Screen,
    explanation: &Explanation,
    findings: &AgentFindings,
    detail: Detail,
) {
    let changes = explanation.setup_changes.iter().map(|change| {
        let [was, now] = words::values(change, VALUE_COLUMNS.min(detail.columns / 4));
        format!(
            "{} {}: was {was}, now {now}",
            name(&change.component),
            change.what
        )
    });
    screen.field("Set-up", first(changes, detail.items));
    let differences = findings.differences.iter().map(|it| it.finding.clone());
    screen.field("Also differs", first(differences, detail.items));
    screen.field("Needed", explanation.needed.clone());
    screen.field("Not checked", unchecked(explanation));
    if explanation.root_causes.is_empty() {
        let leads = run_on(
            words::leads(explanation).map(|lead| name(&lead.component)),
            detail,
        );
        screen.field(
            "Suspects",
            leads.map(|names| format!("Leads, not findings: {names}")),
        );
    }
}

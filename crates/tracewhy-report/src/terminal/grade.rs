//! The grade of a run, or of many, on one screen.

use tracewhy_model::rca::{FailureMode, Grade, Graded, Grades, Round};

use super::SUMMARY_COLUMNS;
use super::screen::Screen;
use crate::grade::{comparison, facts, failure, halves, mode, not_judged, rate, setups};
use crate::grid::Grid;
use crate::words::first;

/// How many stays of a walk are shown at each of its ends.
const STAYS: usize = 6;
const DIFFERENCES: usize = 3;
/// The heads of the table of failure modes. Set-ups go by letter there, and the page has the rest.
const LETTERS: [&str; 7] = ["Failure mode", "A", "B", "C", "D", "E", "F"];

/// Lays out one grade or a set of them for a terminal of `width` columns.
pub fn grade_text(graded: &Graded, width: usize) -> String {
    let mut screen = Screen::new(width, 2 * SUMMARY_COLUMNS);
    match graded {
        Graded::One(grade) => one(&mut screen, grade),
        Graded::Many(grades) => many(&mut screen, grades),
    }
    screen.finish()
}

/// The services that a run stayed at, in order.
fn walk(grade: &Grade) -> Option<String> {
    let placed: Vec<_> = grade
        .rounds
        .iter()
        .filter(|it| it.primary.is_some())
        .collect();
    let stay = |rounds: &[&Round]| {
        let name = rounds[0].primary.as_deref().unwrap_or_default();
        match rounds[0].distance {
            _ if grade.services.is_empty() => name.to_owned(),
            Some(0) => format!("{name} (root)"),
            Some(hops) => format!("{name} ({hops})"),
            None if rounds[0].on_graph => name.to_owned(),
            None => format!("{name} (off)"),
        }
    };
    let mut stays: Vec<_> = placed
        .chunk_by(|a, b| a.primary == b.primary)
        .map(stay)
        .collect();
    if let Some(hidden @ 2..) = stays.len().checked_sub(2 * STAYS) {
        stays.splice(STAYS..STAYS + hidden, [format!("{hidden} more")]);
    }
    (!stays.is_empty()).then(|| stays.join(" → "))
}

fn one(screen: &mut Screen, grade: &Grade) {
    screen.line(&grade.summary);
    screen.gap();
    grade
        .failures
        .iter()
        .for_each(|it| screen.bullet(&failure(it)));
    screen.gap();
    for (label, fact) in facts(grade) {
        screen.field(label, [fact]);
    }
    screen.field("Walk", walk(grade));
    screen.field("Not judged", not_judged(grade));
}

fn many(screen: &mut Screen, grades: &Grades) {
    screen.line(&grades.summary);
    screen.gap();
    let letters = &LETTERS[..LETTERS.len().min(grades.setups.len() + 1)];
    if let Some(mut grid) = setups(grades) {
        for (row, letter) in grid.rows.iter_mut().zip(&letters[1..]) {
            row.cells[0].insert_str(0, &format!("{letter} "));
        }
        screen.grid(&grid);
    }
    screen.gap();
    let rows = FailureMode::ALL.iter().enumerate().map(|(index, &it)| {
        let rates = grades
            .setups
            .iter()
            .map(|setup| rate(&setup.failures[index]));
        [mode(it)]
            .into_iter()
            .chain(rates)
            .take(letters.len())
            .collect()
    });
    for grid in [Grid::of_cells(letters, rows), halves(grades)]
        .iter()
        .flatten()
    {
        screen.grid(grid);
        screen.gap();
    }
    let established = grades.comparisons.iter().filter(|it| it.established);
    let mut differences = first(established.map(comparison), DIFFERENCES);
    if differences.is_empty() && grades.setups.len() > 1 {
        differences.push(match grades.comparisons.is_empty() {
            true => "None can be tested, since no two set-ups ran the same case.".to_owned(),
            false => "None is beyond chance on the cases that set-ups share.".to_owned(),
        });
    }
    screen.field("Differences", differences);
}

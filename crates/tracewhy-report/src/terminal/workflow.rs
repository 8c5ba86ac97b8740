//! A workflow diff, and a calibration, on one screen.

use tracewhy_model::workflow::{Calibration, Comparison, Diff, Verdict};

use super::SUMMARY_COLUMNS;
use super::screen::Screen;
use crate::workflow::{calibration, diff};

const CHANGES: usize = 9;
/// More workflows that fail than this are shown as a table.
const IN_FULL: usize = 3;
const ROWS: usize = 20;
/// A review is shown at more length, since it is approved as it is read.
const REVIEW_COLUMNS: usize = 300;

/// Lays out a diff for a terminal of `width` columns.
pub fn diff_text(diff: &Diff, width: usize) -> String {
    let mut screen = Screen::new(width, SUMMARY_COLUMNS);
    screen.line(&diff::headline(diff));
    let failing = diff::failing(diff);
    match diff::overview(diff).filter(|_| failing.len() > IN_FULL) {
        Some(mut grid) => {
            let more = grid.cut(ROWS);
            screen.gap();
            screen.grid(&grid);
            more.iter().for_each(|more| screen.line(more));
            screen.gap();
            screen.line("For each change, add --json, --markdown FILE or --html FILE.");
        }
        None if diff.summary.is_none() => changes(&mut screen, &diff.whole, CHANGES),
        None => failing.iter().for_each(|pair| {
            screen.gap();
            screen.line(&named(pair));
            changes(&mut screen, pair, CHANGES / failing.len());
        }),
    }
    screen.gap();
    screen.field("Changes", diff::spread(diff));
    for (label, fact) in diff::facts(&diff.whole, diff.summary.is_some()) {
        screen.field(label, [fact]);
    }
    screen.field("Next", diff::next_step(diff).map(str::to_owned));
    screen.finish().trim_end().to_owned() + "\n"
}

/// One pair with all its changes.
pub(crate) fn pair_text(pair: &Comparison, width: usize) -> String {
    let mut screen = Screen::new(width, SUMMARY_COLUMNS);
    screen.line(&named(pair));
    changes(&mut screen, pair, usize::MAX);
    screen.finish()
}

fn named(pair: &Comparison) -> String {
    pair.prefix() + &diff::sentence(pair)
}

fn changes(screen: &mut Screen, pair: &Comparison, most: usize) {
    screen.gap();
    for change in pair.changes.iter().take(most) {
        let columns = if change.verdict == Verdict::Review {
            REVIEW_COLUMNS
        } else {
            screen.width().max(60) - 15
        };
        screen.field(
            diff::label(change),
            [diff::detail(change)]
                .into_iter()
                .chain(diff::lines(change, columns)),
        );
    }
    if pair.changes.len() > most {
        screen.line(&format!(
            "and {} more, which --json and --html FILE list",
            pair.changes.len() - most
        ));
    }
}

/// Lays out a calibration for a terminal of `width` columns.
pub fn calibration_text(calibration: &Calibration, width: usize) -> String {
    let mut screen = Screen::new(width, SUMMARY_COLUMNS);
    screen.line(&calibration::headline(calibration));
    for grid in [
        calibration::bundle,
        calibration::passes,
        calibration::sensitivity,
    ]
    .iter()
    .filter_map(|grid| grid(calibration))
    {
        screen.gap();
        screen.grid(&grid);
    }
    screen.gap();
    screen.line(calibration::LEFT_OUT);
    screen.line("For the curves and residuals, add --json, --markdown FILE or --html FILE.");
    screen.finish()
}

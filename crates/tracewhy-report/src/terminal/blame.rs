//! A blame on one screen.

use tracewhy_model::blame::{Blame, BlamedRun};

use super::SUMMARY_COLUMNS;
use super::screen::Screen;
use crate::blame::{facts, groups, heading, name};
use crate::grid::{Grid, GridRow};
use crate::plain;

const CANDIDATES: usize = 3;
/// A candidate with less of the blame than this is not worth its lines.
const LEAST_SCORE: f64 = 0.01;
/// More blamed runs than this are shown only by cause.
const IN_FULL: usize = 3;
const GROUPS: usize = 15;

/// Lays out a blame for a terminal of `width` columns.
pub fn blame_text(blame: &Blame, width: usize) -> String {
    let mut screen = Screen::new(width, SUMMARY_COLUMNS);
    let blamed: Vec<_> = blame.runs.iter().filter(|run| run.step.is_some()).collect();
    match (&blame.runs[..], blamed.len()) {
        ([run], _) => one(&mut screen, run, &run.summary, CANDIDATES),
        (_, 1..=IN_FULL) => {
            for run in &blamed {
                let summary = format!("{}: {}", name(run), run.summary);
                one(&mut screen, run, &summary, CANDIDATES / blamed.len());
                screen.gap();
            }
        }
        _ => many(&mut screen, blame),
    }
    screen.finish().trim_end().to_owned() + "\n"
}

/// Each run's repair prompt, as it would be sent.
pub fn prompt_text(blame: &Blame) -> String {
    let prompts = blame.runs.iter().filter_map(|run| run.prompt.as_ref());
    let lines = prompts.flat_map(|it| {
        [it.system.as_str(), ""]
            .into_iter()
            .chain(it.user.lines())
            .chain([""])
    });
    lines
        .map(|line| format!("{}\n", tracewhy_io::ci::defuse(&plain(line))))
        .collect()
}

fn one(screen: &mut Screen, run: &BlamedRun, summary: &str, candidates: usize) {
    screen.line(summary);
    let shown = run.candidates.iter().enumerate().take(candidates);
    for (_, candidate) in shown.filter(|(rank, it)| *rank == 0 || it.score >= LEAST_SCORE) {
        screen.gap();
        screen.line(&heading(candidate));
        if !candidate.text.is_empty() {
            screen.clipped(&format!("  > {}", candidate.text));
        }
        screen.bullet(&candidate.reason);
    }
    screen.gap();
    facts(run)
        .into_iter()
        .for_each(|(label, fact)| screen.field(label, [fact]));
}

fn many(screen: &mut Screen, blame: &Blame) {
    screen.line(&blame.summary);
    let rows: Vec<_> = groups(blame, 1)
        .map(|cells| GridRow {
            cells: cells.into(),
            span: None,
        })
        .collect();
    if rows.is_empty() {
        return;
    }
    let mut grid = Grid {
        header: vec!["Cause", "At", "Failed", "Such as"],
        rows,
    };
    let more = grid.cut(GROUPS);
    screen.gap();
    screen.grid(&grid);
    more.iter().for_each(|more| screen.line(more));
    screen.gap();
    screen.line("For one run, add --task ID. For all of them, add --json or --html FILE.");
}

//! A sheet's answer, facts and tables.

use super::screen::Screen;
use crate::Sheet;
use crate::words::first;

const PARAGRAPH_COLUMNS: usize = 900;
/// The most facts under one label.
const FACTS: usize = 6;
const ROWS: usize = 12;
/// A name's end matters as much as its start, so it gets more room than a figure.
const NAME_COLUMNS: usize = 100;

impl Sheet {
    /// Lays it out for a terminal.
    pub fn text(mut self, width: usize) -> String {
        let mut screen = Screen::new(width, PARAGRAPH_COLUMNS);
        screen.line(&self.summary);
        screen.gap();
        for facts in self.facts.chunk_by(|a, b| a.0 == b.0) {
            screen.field(
                facts[0].0,
                first(facts.iter().map(|it| it.1.clone()), FACTS),
            );
        }
        for grid in self.sections.iter_mut().filter_map(|it| it.grid.as_mut()) {
            let more = grid.cut(ROWS);
            screen.gap();
            screen.wide_grid(grid, NAME_COLUMNS);
            more.iter().for_each(|it| screen.line(it));
        }
        screen.finish()
    }
}

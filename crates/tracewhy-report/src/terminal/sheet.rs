//! A sheet's answer, facts and tables.

use super::screen::Screen;
use crate::Sheet;

const PARAGRAPH_COLUMNS: usize = 900;
const ROWS: usize = 12;
/// A name's end matters as much as its start, so it gets more room than a figure.
const NAME_COLUMNS: usize = 100;

impl Sheet {
    /// Lays it out for a terminal.
    pub fn text(mut self, width: usize) -> String {
        let mut screen = Screen::new(width, PARAGRAPH_COLUMNS);
        screen.line(&self.summary);
        screen.gap();
        for (label, fact) in self.facts {
            screen.field(label, [fact]);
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

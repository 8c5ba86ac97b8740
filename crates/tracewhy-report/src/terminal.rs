//! A report as wrapped paragraphs, labelled fields and tables.

use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};
use tracewhy_io::ci::defuse;

use crate::grid::Grid;
use crate::report::Block;
use crate::text::{clip, shorten};
use crate::words::subject_and_figures;
use crate::{Report, first, plain};

/// The column at which a field's text starts.
const LABEL_COLUMNS: usize = 13;
/// Below this width a field's text goes under its label.
const NARROW: usize = 50;
/// Below this width the indents would leave no room for text.
const NARROWEST: usize = 20;

/// The width of the screen that a report should fit. Other widths show the same text, wrapped differently.
pub const SCREEN_COLUMNS: usize = 100;
const SCREEN_LINES: usize = 35;
/// The most columns of a cell of a table.
const CELL_COLUMNS: usize = 34;
/// In a report of estimates: the same, the most rows of a table, and the most facts under one label.
const ESTIMATE_COLUMNS: usize = 100;
const ESTIMATE_ROWS: usize = 12;
const ESTIMATE_FACTS: usize = 6;

impl Report {
    /// Lays it out for a terminal of `width` columns. The text has no colour, and ends with a line break.
    pub fn text(self, width: usize) -> String {
        let (cell_columns, most_rows, most_facts) = match self.is_estimate {
            true => (ESTIMATE_COLUMNS, ESTIMATE_ROWS, ESTIMATE_FACTS),
            false => (CELL_COLUMNS, usize::MAX, usize::MAX),
        };
        let mut screen = Screen::new(width, self.paragraph_columns);
        if !self.summary.is_empty() {
            screen.wrap(
                "",
                "",
                &self.summary,
                self.paragraph_columns.max(Self::PARAGRAPH_COLUMNS),
            );
        }
        for card in self.sections.into_iter().flat_map(|section| section.cards) {
            let heading = (!card.heading.is_empty()).then_some(Block::Heading(card.heading));
            let mut is_under_heading = false;
            screen.gap();
            for block in heading.into_iter().chain(card.blocks) {
                let stands_apart = matches!(block, Block::Facts(_) | Block::Table(_));
                if stands_apart || matches!(block, Block::Heading(_)) {
                    is_under_heading = !stands_apart;
                    screen.gap();
                }
                match block {
                    Block::Paragraph(text) if is_under_heading => screen.indented(&text),
                    Block::Heading(text) | Block::Paragraph(text) => screen.line(&text),
                    Block::Action(label, text) => screen.indented(&format!("{label}: {text}")),
                    Block::List(items) => items.iter().for_each(|item| screen.bullet(item)),
                    Block::Claims(claims) => {
                        claims.iter().for_each(|claim| screen.bullet(&claim.text))
                    }
                    Block::Code(lines) => lines
                        .iter()
                        .for_each(|line| screen.clipped(&format!("  {line}"))),
                    Block::Facts(facts) => {
                        for (label, texts) in facts {
                            screen.field(&plain(&label), first(texts.into_iter(), most_facts));
                        }
                    }
                    Block::Table(grid) => {
                        let grid = grid.top(most_rows);
                        screen.grid(&grid, cell_columns);
                        grid.rest().iter().for_each(|rest| screen.line(rest));
                    }
                    Block::Note(_)
                    | Block::Chart(_)
                    | Block::Graphs(_)
                    | Block::Fold(_)
                    | Block::Drawing(..) => {}
                }
                if stands_apart {
                    screen.gap();
                }
            }
        }
        screen.finish()
    }

    /// Whether it takes at most 35 lines of [`SCREEN_COLUMNS`].
    pub fn fits_screen(self) -> bool {
        self.text(SCREEN_COLUMNS).lines().count() <= SCREEN_LINES
    }
}

/// Text being laid out. Whatever is written to it is made safe for a terminal.
struct Screen {
    width: usize,
    /// The most columns of text in one paragraph.
    longest: usize,
    lines: Vec<String>,
}

impl Screen {
    fn new(width: usize, longest: usize) -> Self {
        Self {
            width: width.max(NARROWEST),
            longest,
            lines: Vec::new(),
        }
    }

    /// A paragraph at the margin.
    fn line(&mut self, text: &str) {
        self.wrap("", "", text, self.longest);
    }

    /// An item of a list.
    fn bullet(&mut self, text: &str) {
        self.wrap("  - ", "    ", text, self.longest);
    }

    /// An indented paragraph.
    fn indented(&mut self, text: &str) {
        self.wrap("  ", "    ", text, self.longest);
    }

    /// One paragraph for each of `values`, the first beside `label`.
    fn field(&mut self, label: &str, values: impl IntoIterator<Item = String>) {
        for (index, value) in values.into_iter().enumerate() {
            if self.width < NARROW {
                if index == 0 {
                    self.line(label);
                }
                self.indented(&value);
            } else {
                let label = if index == 0 { label } else { "" };
                let first = format!("{label:LABEL_COLUMNS$}");
                self.wrap(&first, &" ".repeat(LABEL_COLUMNS + 2), &value, self.longest);
            }
        }
    }

    /// One line, which loses what does not fit.
    fn clipped(&mut self, text: &str) {
        self.lines
            .push(clip(text, self.width).trim_end().to_owned());
    }

    /// A table with cells of up to `columns` or, where that does not fit, a paragraph for each row.
    fn grid(&mut self, grid: &Grid, columns: usize) {
        let cells = |cells: &[String]| cells.iter().map(|cell| shorten(cell, columns)).collect();
        let rows = grid.rows.iter().map(|row| cells(&row.cells));
        let rows: Vec<Vec<String>> = [cells(&grid.header)].into_iter().chain(rows).collect();
        let mut widths = vec![0; grid.header.len()];
        for row in &rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = (display_width(cell) + 2).max(*width);
            }
        }
        if widths.iter().sum::<usize>() <= self.width + 2 {
            let pad = |(cell, width): (&String, &usize)| {
                cell.clone() + &" ".repeat(width - display_width(cell))
            };
            for row in &rows {
                self.clipped(
                    row.iter()
                        .zip(&widths)
                        .map(pad)
                        .collect::<String>()
                        .trim_end(),
                );
            }
            return;
        }
        for row in &rows[1..] {
            let figures = grid
                .header
                .iter()
                .zip(row)
                .skip(1)
                .filter(|(_, cell)| !cell.is_empty());
            let figures: Vec<_> = figures
                .map(|(name, cell)| format!("{} {cell}", name.to_lowercase()))
                .collect();
            self.wrap(
                "",
                "  ",
                &format!("{}: {}", row[0], figures.join("; ")),
                self.longest,
            );
        }
    }

    /// An empty line, unless there is one already.
    fn gap(&mut self) {
        if self.lines.last().is_some_and(|line| !line.is_empty()) {
            self.lines.push(String::new());
        }
    }

    fn finish(self) -> String {
        defuse(self.lines.join("\n").trim_end()).into_owned() + "\n"
    }

    fn wrap(&mut self, first: &str, rest: &str, text: &str, longest: usize) {
        let text = shorten(text, longest);
        // Service names hold hyphens, and a name that stays whole can be copied.
        let options = Options::new(self.width)
            .initial_indent(first)
            .subsequent_indent(rest)
            .word_splitter(WordSplitter::NoHyphenation);
        let mut lines = textwrap::wrap(&text, &options);
        // A claim's figures stay on one line, where that makes the paragraph no longer.
        let (subject, figures) = subject_and_figures(&text);
        if !figures.is_empty() {
            let mut apart = textwrap::wrap(subject, &options);
            apart.extend(textwrap::wrap(figures, options.initial_indent(rest)));
            if apart.len() <= lines.len() {
                lines = apart;
            }
        }
        self.lines
            .extend(lines.iter().map(|line| line.trim_end().to_owned()));
    }
}

//! Wrapped paragraphs, headings and labelled fields.

use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};
use tracewhy_io::ci::defuse;

use crate::grid::Grid;
use crate::text::{clip, shorten};
use crate::words::subject_and_figures;

/// The column at which a field's text starts.
const LABEL_COLUMNS: usize = 13;
/// Below this width a field's text goes under its label.
const NARROW: usize = 50;
/// Below this width the indents would leave no room for text.
const NARROWEST: usize = 20;
/// The most columns of a cell of a table.
const CELL_COLUMNS: usize = 34;

/// Text being laid out. Whatever is written to it is made safe for a terminal.
pub(super) struct Screen {
    width: usize,
    /// The most columns of text in one paragraph.
    longest: usize,
    lines: Vec<String>,
}

impl Screen {
    pub(super) fn new(width: usize, longest: usize) -> Self {
        Self {
            width: width.max(NARROWEST),
            longest,
            lines: Vec::new(),
        }
    }

    /// A paragraph at the margin.
    pub(super) fn line(&mut self, text: &str) {
        self.wrap("", "", text, self.longest);
    }

    /// A paragraph at the margin with a limit of its own.
    pub(super) fn long_line(&mut self, text: &str, longest: usize) {
        self.wrap("", "", text, longest);
    }

    /// An item of a list.
    pub(super) fn bullet(&mut self, text: &str) {
        self.wrap("  - ", "    ", text, self.longest);
    }

    /// An indented paragraph.
    pub(super) fn indented(&mut self, text: &str) {
        self.wrap("  ", "    ", text, self.longest);
    }

    /// One paragraph for each of `values`, the first beside `label`.
    pub(super) fn field(&mut self, label: &str, values: impl IntoIterator<Item = String>) {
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
    pub(super) fn clipped(&mut self, text: &str) {
        self.lines
            .push(clip(text, self.width).trim_end().to_owned());
    }

    /// A table or, where that does not fit, a paragraph for each row.
    pub(super) fn grid(&mut self, grid: &Grid) {
        self.wide_grid(grid, CELL_COLUMNS);
    }

    /// The same with cells of up to `columns`.
    pub(super) fn wide_grid(&mut self, grid: &Grid, columns: usize) {
        let header = grid.header.iter().map(|&name| name.to_owned()).collect();
        let cells = |cells: &[String]| cells.iter().map(|it| shorten(it, columns)).collect();
        let rows = grid.rows.iter().map(|row| cells(&row.cells));
        let rows: Vec<Vec<String>> = [header].into_iter().chain(rows).collect();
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

    pub(super) fn width(&self) -> usize {
        self.width
    }

    /// An empty line, unless there is one already.
    pub(super) fn gap(&mut self) {
        if self.lines.last().is_some_and(|line| !line.is_empty()) {
            self.lines.push(String::new());
        }
    }

    pub(super) fn height(&self) -> usize {
        self.lines.len()
    }

    pub(super) fn finish(self) -> String {
        defuse(&self.lines.join("\n")).into_owned() + "\n"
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

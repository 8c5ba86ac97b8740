//! Blocks of Markdown, and the one place where text becomes part of them.

use tracewhy_io::ci::defuse;

use crate::grid::Grid;
use crate::text::{Published, plain, shorten};

/// The most columns of one text, so that a report fits in a comment on a pull request.
const LONGEST: usize = 400;
/// Shows as nothing, and keeps a host from making a link, a mention or an emoji of what it splits.
const WORD_JOINER: &str = "&#8288;";

/// Markdown being written. Whatever is written to it stays text.
#[derive(Default)]
pub(super) struct Document {
    blocks: Vec<String>,
    _published: Published,
}

impl Document {
    pub(super) fn heading(&mut self, level: usize, text: &str) {
        self.blocks
            .push(format!("{} {}", "#".repeat(level), escape(text)));
    }

    pub(super) fn paragraph(&mut self, text: &str) {
        self.blocks.push(escape(text));
    }

    /// A list under a heading, unless it is empty.
    pub(super) fn section(&mut self, heading: &str, items: Vec<String>) {
        if !items.is_empty() {
            self.heading(3, heading);
            self.list(items);
        }
    }

    pub(super) fn list(&mut self, items: impl IntoIterator<Item = String>) {
        self.lines(items.into_iter().map(|item| format!("- {}", escape(&item))));
    }

    pub(super) fn table(&mut self, grid: &Grid) {
        let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
        let header = grid.header.iter().map(|name| escape(name)).collect();
        let rule = format!("|{}", "---|".repeat(grid.header.len()));
        let rows = grid
            .rows
            .iter()
            .map(|row| line(row.cells.iter().map(|it| escape(it)).collect()));
        self.lines([line(header), rule].into_iter().chain(rows));
    }

    /// A code block whose fence is longer than any run of backticks in it.
    pub(super) fn code(&mut self, language: &str, lines: &[String]) {
        let runs = lines.iter().flat_map(|line| line.split(|c| c != '`'));
        let fence = "`".repeat(runs.map(str::len).max().unwrap_or(0).max(2) + 1);
        let lines = lines.iter().map(|line| plain(line).into_owned());
        self.lines(
            [format!("{fence}{language}")]
                .into_iter()
                .chain(lines)
                .chain([fence]),
        );
    }

    fn lines(&mut self, lines: impl Iterator<Item = String>) {
        let lines: Vec<_> = lines.collect();
        if !lines.is_empty() {
            self.blocks.push(lines.join("\n"));
        }
    }

    pub(super) fn finish(self) -> String {
        defuse(&self.blocks.join("\n\n")).into_owned() + "\n"
    }
}

fn escape(text: &str) -> String {
    let text = shorten(text, LONGEST);
    let text = text.trim();
    let is_digit = |c: char| c.is_ascii_digit();
    let mut escaped = String::new();
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let ends_word = after.is_empty() || after.starts_with(' ');
        let is_markup = match character {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '#' | '$' => true,
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            '-' | '+' => before.is_empty() && !after.starts_with(is_digit),
            '.' | ')' => ends_word && before.chars().all(is_digit),
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(character);
        let is_web = character == '.' && before.to_ascii_lowercase().ends_with("www");
        let is_time = character == ':' && before.ends_with(is_digit) && after.starts_with(is_digit);
        if is_web {
            escaped.insert_str(escaped.len() - 1, WORD_JOINER);
        } else if matches!(character, '@' | '#' | ':') && !ends_word && !is_time {
            escaped += WORD_JOINER;
        }
    }
    escaped
}

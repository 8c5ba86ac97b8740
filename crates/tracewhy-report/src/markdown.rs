//! A report as Markdown, and the one place where text becomes part of it.

use tracewhy_io::ci::defuse;

use crate::grid::Grid;
use crate::report::Block;
use crate::text::{Published, plain, shorten};
use crate::{Report, first};

/// The most columns of one text, so that a report fits in a comment on a pull request.
const LONGEST: usize = 400;
/// Shows as nothing, and keeps a host from making a link, a mention or an emoji of what it splits.
const WORD_JOINER: &str = "&#8288;";

/// The most rows of a table and items of a list, for the same reason.
const ROWS: usize = 50;

impl Report {
    /// Writes it as GitHub-flavoured Markdown.
    pub fn markdown(mut self) -> String {
        let mut document = Document::default();
        document.heading(2, &self.title);
        document.paragraph(&self.summary);
        let warnings = std::mem::take(&mut self.warnings);
        self.section("Warnings", "").list(warnings);
        for section in self.sections {
            let mut body = Document::default();
            let level = if section.heading.is_empty() { 3 } else { 4 };
            for card in section.cards {
                let heading = (!card.heading.is_empty()).then_some(Block::Heading(card.heading));
                for block in heading.into_iter().chain(card.blocks) {
                    body.block(block, level);
                }
            }
            if !section.heading.is_empty() && !body.blocks.is_empty() {
                document.heading(3, &section.heading);
            }
            document.blocks.append(&mut body.blocks);
        }
        document.finish()
    }
}

/// Markdown being written. Whatever is written to it stays text.
#[derive(Default)]
struct Document {
    blocks: Vec<String>,
    _published: Published,
}

impl Document {
    fn block(&mut self, block: Block, level: usize) {
        match block {
            Block::Heading(text) => self.heading(level, &text),
            Block::Paragraph(text) => self.paragraph(&text),
            Block::Action(label, text) => self.paragraph(&format!("{label}: {text}")),
            Block::List(items) => self.list(items),
            Block::Claims(claims) => self.list(claims.into_iter().map(|claim| claim.text)),
            Block::Code(lines) => self.code(&lines),
            Block::Facts(facts) => self.list(facts.iter().flat_map(|(label, texts)| {
                texts.iter().map(move |text| format!("{label}: {text}"))
            })),
            Block::Table(grid) => {
                let grid = grid.top(ROWS);
                self.table(&grid);
                grid.rest().iter().for_each(|rest| self.paragraph(rest));
            }
            Block::Note(_)
            | Block::Chart(_)
            | Block::Graphs(_)
            | Block::Fold(_)
            | Block::Drawing(..) => {}
        }
    }

    fn heading(&mut self, level: usize, text: &str) {
        self.blocks
            .push(format!("{} {}", "#".repeat(level), escape(text)));
    }

    fn paragraph(&mut self, text: &str) {
        self.blocks.push(escape(text));
    }

    fn list(&mut self, items: impl IntoIterator<Item = String>) {
        let items = first(items.into_iter(), ROWS);
        self.lines(items.iter().map(|item| format!("- {}", escape(item))));
    }

    fn table(&mut self, grid: &Grid) {
        let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
        let header = grid.header.iter().map(|name| escape(name)).collect();
        let rule = format!("|{}", "---|".repeat(grid.header.len()));
        let rows = grid
            .rows
            .iter()
            .map(|row| line(row.cells.iter().map(|cell| escape(cell)).collect()));
        self.lines([line(header), rule].into_iter().chain(rows));
    }

    /// A code block whose fence is longer than any run of backticks in it.
    fn code(&mut self, lines: &[String]) {
        let runs = lines.iter().flat_map(|line| line.split(|c| c != '`'));
        let fence = "`".repeat(runs.map(str::len).max().unwrap_or(0).max(2) + 1);
        let lines = lines.iter().map(|line| plain(line).into_owned());
        self.lines(
            [format!("{fence}diff")]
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

    fn finish(self) -> String {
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

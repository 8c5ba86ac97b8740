//! A sheet as Markdown.

use super::document::Document;
use crate::Sheet;

/// Keeps a report within the size of a comment on a pull request.
const ROWS: usize = 50;

impl Sheet {
    /// Writes it as GitHub-flavoured Markdown.
    pub fn markdown(self) -> String {
        let mut document = Document::default();
        document.heading(2, &format!("tracewhy {}", self.command));
        document.paragraph(&self.summary);
        let facts = self.facts.iter().take(ROWS);
        document.list(facts.map(|(label, fact)| format!("{label}: {fact}")));
        for section in self.sections {
            if let Some(mut grid) = section.grid {
                let more = grid.cut(ROWS);
                document.heading(3, &section.heading);
                document.table(&grid);
                more.iter().for_each(|it| document.paragraph(it));
            }
        }
        document.section("Warnings", self.warnings);
        document.finish()
    }
}

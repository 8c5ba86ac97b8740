//! A result as blocks, which every format is laid out from.

use minijinja::value::{Serde, Value};
use serde::Serialize;
use tracewhy_model::{Evidence, Period};

use crate::claim::Claim;
use crate::plot::Extent;
use crate::{Chart, Graph, Grid};

/// What a report is made for, which decides how much of a result it shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// A terminal of this many columns.
    Terminal(usize),
    /// A comment on a pull request, or the summary of a CI job.
    Markdown,
    /// A page that needs no network and no script.
    Html,
}

impl Format {
    /// The one of three values that is for this format.
    pub fn pick<T>(self, terminal: T, markdown: T, page: T) -> T {
        match self {
            Self::Terminal(_) => terminal,
            Self::Markdown => markdown,
            Self::Html => page,
        }
    }
}

/// An answer, and then sections of cards of blocks. Each block goes to the card that was begun last.
///
/// Whatever is empty is left out. Only a page shows notes, charts, graphs and drawings, and a
/// terminal shows neither the headings of sections nor the warnings.
#[derive(Serialize)]
pub struct Report {
    /// Such as `causal effect`.
    pub(crate) command: &'static str,
    /// The heading of the Markdown.
    pub title: String,
    pub(crate) summary: String,
    /// The colour of the answer on a page: `worse`, `changed`, `better` or `no_change`.
    pub verdict: &'static str,
    /// How to read the page, at its end.
    pub footer: &'static str,
    /// The most columns of a paragraph in a terminal.
    pub paragraph_columns: usize,
    pub(crate) is_estimate: bool,
    /// The first has no heading, and stands with the answer.
    pub(crate) sections: Vec<Section>,
    pub(crate) warnings: Vec<String>,
    #[serde(skip)]
    extents: [Extent; 2],
}

#[derive(Default, Serialize)]
pub(crate) struct Section {
    pub(crate) heading: String,
    anchor: &'static str,
    is_side_by_side: bool,
    pub(crate) cards: Vec<Card>,
}

#[derive(Default, Serialize)]
pub(crate) struct Card {
    pub(crate) heading: String,
    anchor: String,
    /// Whether it starts open, if it can be folded.
    is_open: Option<bool>,
    pub(crate) blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(tag = "kind", content = "content", rename_all = "snake_case")]
pub(crate) enum Block {
    Heading(String),
    Paragraph(String),
    Note(String),
    Facts(Vec<(String, Vec<String>)>),
    Action(&'static str, String),
    List(Vec<String>),
    Claims(Vec<Claim>),
    Code(Vec<String>),
    Table(Grid),
    Chart(Chart),
    Graphs(Vec<(String, Graph)>),
    /// The rest of the card is folded under this label.
    Fold(&'static str),
    Drawing(Template, Value),
}

/// A drawing that no other block can show.
#[derive(Clone, Copy, Serialize)]
pub struct Template {
    /// A name of its own that ends in `.html`, which turns escaping on.
    pub name: &'static str,
    /// MiniJinja source, which finds its data in `drawing`.
    #[serde(skip)]
    pub source: &'static str,
    /// The CSS that it needs.
    #[serde(skip)]
    pub style: &'static str,
}

impl Report {
    /// The most columns of the answer in a terminal, and by default of any other paragraph.
    pub(crate) const PARAGRAPH_COLUMNS: usize = 360;

    /// A report of `command` whose answer is `summary`.
    pub fn new(command: &'static str, summary: &str, warnings: &[String]) -> Self {
        let mut report = Self {
            command,
            title: format!("tracewhy {command}"),
            summary: summary.to_owned(),
            verdict: "",
            footer: "",
            paragraph_columns: Self::PARAGRAPH_COLUMNS,
            is_estimate: false,
            sections: Vec::new(),
            warnings: warnings.to_vec(),
            extents: Default::default(),
        };
        report.section("", "");
        report
    }

    /// A report of statistical estimates. Its answer may be long and names columns in backticks, its
    /// warnings come first, and a terminal shows only the top of each list and table.
    pub fn of_estimates(command: &'static str, summary: &str, warnings: &[String]) -> Self {
        Self {
            is_estimate: true,
            paragraph_columns: 900,
            ..Self::new(command, summary, warnings)
        }
    }

    /// Sets the two periods that the plots of claims span.
    pub fn periods(&mut self, periods: [&Period; 2]) {
        self.extents = periods.map(|period| [period.start, period.end]);
    }

    /// Begins a section. Links on a page lead to it by `anchor`.
    pub fn section(&mut self, heading: &str, anchor: &'static str) -> &mut Self {
        self.sections.push(Section {
            heading: heading.to_owned(),
            anchor,
            ..Section::default()
        });
        self.card("", "")
    }

    /// Lets the cards of this section stand side by side on a wide page.
    pub fn side_by_side(&mut self, is_side_by_side: bool) -> &mut Self {
        self.last_section().is_side_by_side = is_side_by_side;
        self
    }

    /// Begins a card, which in a terminal follows an empty line.
    pub fn card(&mut self, heading: &str, anchor: &str) -> &mut Self {
        self.last_section().cards.push(Card {
            heading: heading.to_owned(),
            anchor: anchor.to_owned(),
            ..Card::default()
        });
        self
    }

    /// Lets this card be folded to its heading on a page.
    pub fn foldable(&mut self, is_open: bool) -> &mut Self {
        self.last_card().is_open = Some(is_open);
        self
    }

    /// Folds the rest of this card under `label` on a page.
    pub fn fold(&mut self, label: &'static str) -> &mut Self {
        self.push(Block::Fold(label), false)
    }

    /// A heading within a card.
    pub fn heading(&mut self, text: &str) -> &mut Self {
        self.push(Block::Heading(text.to_owned()), false)
    }

    /// A paragraph, which a terminal indents under a heading.
    pub fn paragraph(&mut self, text: &str) -> &mut Self {
        self.push(Block::Paragraph(text.to_owned()), text.is_empty())
    }

    /// How to read what stands above it on a page.
    pub fn note(&mut self, text: &str) -> &mut Self {
        self.push(Block::Note(text.to_owned()), text.is_empty())
    }

    /// A labelled line. It joins the line before, if that has the same label.
    pub fn fact(&mut self, label: &str, text: impl Into<Option<String>>) -> &mut Self {
        let text = text.into().filter(|text| !text.is_empty());
        if let Some(Block::Facts(facts)) = self.last_card().blocks.last_mut()
            && let Some((_, texts)) = facts.last_mut().filter(|fact| fact.0 == label)
        {
            texts.extend(text);
            return self;
        }
        self.facts(label, text)
    }

    /// Several lines under one label.
    pub fn facts(&mut self, label: &str, texts: impl IntoIterator<Item = String>) -> &mut Self {
        let fact = (label.to_owned(), Vec::from_iter(texts));
        match self.last_card().blocks.last_mut() {
            _ if fact.1.is_empty() => {}
            Some(Block::Facts(facts)) => facts.push(fact),
            _ => return self.push(Block::Facts(vec![fact]), false),
        }
        self
    }

    /// What the reader should do, which a page highlights.
    pub fn action(&mut self, label: &'static str, text: &str) -> &mut Self {
        self.push(Block::Action(label, text.to_owned()), text.is_empty())
    }

    /// A bulleted list.
    pub fn list(&mut self, items: impl IntoIterator<Item = String>) -> &mut Self {
        let items = Vec::from_iter(items);
        let is_empty = items.is_empty();
        self.push(Block::List(items), is_empty)
    }

    /// A list of claims, each with its plot and its query on a page.
    pub fn claims<'a>(&mut self, evidence: impl IntoIterator<Item = &'a Evidence>) -> &mut Self {
        let claim = |evidence| Claim::new(evidence, self.extents);
        let claims = Vec::from_iter(evidence.into_iter().map(claim));
        let is_empty = claims.is_empty();
        self.push(Block::Claims(claims), is_empty)
    }

    /// Lines that are not wrapped, such as those of a diff.
    pub fn code(&mut self, lines: Vec<String>) -> &mut Self {
        let is_empty = lines.is_empty();
        self.push(Block::Code(lines), is_empty)
    }

    /// A table.
    pub fn table(&mut self, grid: Option<Grid>) -> &mut Self {
        self.last_card().blocks.extend(grid.map(Block::Table));
        self
    }

    /// A plot.
    pub fn chart(&mut self, chart: Option<Chart>) -> &mut Self {
        self.last_card().blocks.extend(chart.map(Block::Chart));
        self
    }

    /// A graph, with what it shows for those who cannot see it.
    pub fn graph(&mut self, label: &str, graph: Option<Graph>) -> &mut Self {
        self.graphs(graph.map(|graph| (label.to_owned(), graph)))
    }

    /// Graphs side by side, each under its name.
    pub fn graphs(&mut self, graphs: impl IntoIterator<Item = (String, Graph)>) -> &mut Self {
        let graphs = Vec::from_iter(graphs);
        let is_empty = graphs.is_empty();
        self.push(Block::Graphs(graphs), is_empty)
    }

    /// A drawing of `data` by a template of the caller's.
    pub fn drawing(&mut self, template: Template, data: impl Serialize) -> &mut Self {
        self.push(Block::Drawing(template, Value::from(Serde(data))), false)
    }

    /// A section of one table. A page shows its chart, with the table folded under it.
    pub fn figure(&mut self, heading: &str, note: &str, grid: Option<Grid>, chart: Option<Chart>) {
        match (grid, chart) {
            (None, None) => self,
            (grid, None) => self.section(heading, "").table(grid).note(note),
            (None, chart) => self.section(heading, "").chart(chart).note(note),
            (grid, chart) => self
                .section(heading, "")
                .chart(chart)
                .note(note)
                .fold("Table")
                .table(grid),
        };
    }

    /// Says on a page how many of `all` things are left out, if only `shown` of them are there.
    pub fn more(&mut self, all: usize, shown: usize) {
        if all > shown {
            self.card("", "")
                .note(&format!("{} more are in the JSON.", all - shown));
        }
    }

    /// The cards of every section.
    pub(crate) fn cards(&self) -> impl Iterator<Item = &Card> {
        self.sections.iter().flat_map(|section| &section.cards)
    }

    fn push(&mut self, block: Block, is_empty: bool) -> &mut Self {
        self.last_card().blocks.extend((!is_empty).then_some(block));
        self
    }

    fn last_section(&mut self) -> &mut Section {
        self.sections
            .last_mut()
            .expect("a report begins with a section")
    }

    fn last_card(&mut self) -> &mut Card {
        self.last_section()
            .cards
            .last_mut()
            .expect("a section begins with a card")
    }
}

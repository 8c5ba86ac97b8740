//! Cuts Markdown into its top-level list items and the blocks between them.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};
use tracewhy_input::ReadError;

use crate::read::{WorkflowError, limits};

pub(super) struct Block {
    pub(super) kind: Kind,
    /// Words on one line, or code as it is.
    pub(super) text: String,
    pub(super) line: u64,
}

#[derive(PartialEq)]
pub(super) enum Kind {
    Heading(HeadingLevel),
    Paragraph,
    /// With its language.
    Code(String),
    Item(ListItem),
}

#[derive(Default, PartialEq)]
pub(super) struct ListItem {
    pub(super) is_ordered: bool,
    pub(super) is_task: bool,
    pub(super) code: Vec<String>,
    /// How deep in it each inner item lies, from 1, and each paragraph that steps back out.
    pub(super) outline: Vec<usize>,
}

impl Block {
    pub(super) fn item(&self) -> Option<&ListItem> {
        match &self.kind {
            Kind::Item(item) => Some(item),
            _ => None,
        }
    }
}

pub(super) fn parse(text: &str) -> Result<Vec<Block>, ReadError> {
    check_depth(text)?;
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_FOOTNOTES;
    let mut cutter = Cutter {
        source: text,
        line: 1,
        ..Cutter::default()
    };
    let body = cutter.front_matter();
    for (event, range) in Parser::new_ext(&text[body..], options).into_offset_iter() {
        cutter.event(event, body + range.start..body + range.end)?;
    }
    for block in &mut cutter.blocks {
        block.text.truncate(block.text.trim_end().len());
    }
    Ok(cutter.blocks)
}

/// The parser takes quadratic time over a line of nested bullets.
fn check_depth(text: &str) -> Result<(), ReadError> {
    let is_deep = |line: &str| {
        let marks = line
            .split_whitespace()
            .take_while(|it| it.chars().all(|c| "-*+>".contains(c)));
        marks.count() > limits::DEPTH
    };
    match text.lines().zip(1..).find(|(line, _)| is_deep(line)) {
        Some((_, at)) => Err(WorkflowError::Limit(limits::DEPTH, "levels of nesting").at(at)),
        None => Ok(()),
    }
}

#[derive(Default)]
struct Cutter<'a> {
    source: &'a str,
    blocks: Vec<Block>,
    /// The line at the offset `counted`.
    line: u64,
    counted: usize,
    /// Whether each open list is ordered.
    lists: Vec<bool>,
    /// The targets of the open links.
    links: Vec<String>,
    /// The text of the open code block.
    code: Option<String>,
}

impl Cutter<'_> {
    /// Keeps front matter as code, lest its lists be steps, and returns where it ends.
    fn front_matter(&mut self) -> usize {
        let matter = (self.source.strip_prefix("---\n")).and_then(|it| it.split_once("\n---\n"));
        let has_key = |text: &str| {
            text.split_whitespace()
                .next()
                .is_some_and(|it| it.ends_with(':'))
        };
        let Some((matter, body)) = matter.filter(|(matter, _)| has_key(matter)) else {
            return 0;
        };
        self.begin(Kind::Code("front matter".into()), 0);
        self.push(matter);
        self.source.len() - body.len()
    }

    fn event(&mut self, event: Event<'_>, range: Range<usize>) -> Result<(), ReadError> {
        match event {
            Event::Start(tag) => self.start(tag, range)?,
            Event::End(tag) => self.end(tag, range),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => match &mut self.code
            {
                Some(code) => code.push_str(&text),
                None => self.words(&text),
            },
            Event::Code(code) => self.push(&format!("`{code}`")),
            Event::FootnoteReference(name) => self.push(&format!("[^{name}]")),
            Event::TaskListMarker(_) if self.lists.len() == 1 => {
                if let Some(Kind::Item(item)) = self.blocks.last_mut().map(|it| &mut it.kind) {
                    item.is_task = true;
                }
            }
            Event::Rule if self.lists.is_empty() => {}
            _ => self.words(" "),
        }
        Ok(())
    }

    fn start(&mut self, tag: Tag<'_>, range: Range<usize>) -> Result<(), ReadError> {
        let is_outside = self.lists.is_empty();
        self.outline(&tag);
        match tag {
            Tag::List(first) => self.lists.push(first.is_some()),
            Tag::Item if self.lists.len() == 1 => {
                let item = ListItem {
                    is_ordered: self.lists[0],
                    ..ListItem::default()
                };
                self.begin(Kind::Item(item), range.start);
            }
            Tag::CodeBlock(kind) => {
                let mut language = "";
                if let CodeBlockKind::Fenced(info) = &kind {
                    self.check_fence(&range)?;
                    language = info.split_whitespace().next().unwrap_or_default();
                }
                if is_outside {
                    self.begin(Kind::Code(language.into()), range.start);
                }
                self.code = Some(String::new());
            }
            Tag::Heading { level, .. } if is_outside => {
                self.begin(Kind::Heading(level), range.start)
            }
            Tag::Paragraph | Tag::HtmlBlock | Tag::TableHead | Tag::TableRow if is_outside => {
                self.begin(Kind::Paragraph, range.start);
            }
            Tag::Link {
                link_type,
                dest_url,
                ..
            }
            | Tag::Image {
                link_type,
                dest_url,
                ..
            } => {
                let is_shown = matches!(link_type, LinkType::Autolink | LinkType::Email);
                self.links
                    .push(if is_shown { "" } else { &dest_url }.into());
            }
            Tag::Strikethrough => self.push("~~"),
            Tag::Emphasis => self.emphasis(&range, 1),
            Tag::Strong => self.emphasis(&range, 2),
            Tag::TableCell => self.words(" | "),
            Tag::Item | Tag::Paragraph | Tag::Heading { .. } | Tag::HtmlBlock => self.words(" "),
            _ => {}
        }
        Ok(())
    }

    fn outline(&mut self, tag: &Tag<'_>) {
        let last = self.blocks.last_mut().map(|block| &mut block.kind);
        if let (Some(Kind::Item(item)), Some(depth)) = (last, self.lists.len().checked_sub(1)) {
            let steps_out = item.outline.last().is_some_and(|&last| depth < last);
            if (*tag == Tag::Item && depth > 0) || (*tag == Tag::Paragraph && steps_out) {
                item.outline.push(depth);
            }
        }
    }

    fn end(&mut self, tag: TagEnd, range: Range<usize>) {
        match tag {
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::CodeBlock => {
                let mut code = self.code.take().unwrap_or_default();
                code.truncate(code.trim_end().len());
                match self.blocks.last_mut().map(|block| &mut block.kind) {
                    Some(Kind::Item(item)) => item.code.push(code),
                    _ => self.push(&code),
                }
                self.words(" ");
            }
            TagEnd::Link | TagEnd::Image => {
                if let Some(target) = self.links.pop().filter(|target| !target.is_empty()) {
                    self.words(&format!(" ({target})"));
                }
            }
            TagEnd::Strikethrough => self.push("~~"),
            TagEnd::Emphasis => self.emphasis(&range, 1),
            TagEnd::Strong => self.emphasis(&range, 2),
            TagEnd::Item | TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => {
                self.words(" ");
            }
            _ => {}
        }
    }

    /// Marks within a word, as in `2*3*4`, `/srv/*/logs/*` or `__init__.py`, are not meant as emphasis.
    fn emphasis(&mut self, range: &Range<usize>, width: usize) {
        let before = self.source[..range.start].chars().next_back();
        let after = self.source[range.end..].strip_prefix(['.', '/']);
        if before.is_some_and(|c| c.is_ascii_alphanumeric() || c == '/')
            || after.is_some_and(|it| it.starts_with(|c: char| c.is_ascii_alphanumeric()))
        {
            self.push(
                self.source
                    .get(range.start..range.start + width)
                    .unwrap_or("*"),
            );
        }
    }

    /// Markdown lets the end of the text close a fence, which would hide that it was cut off.
    fn check_fence(&mut self, range: &Range<usize>) -> Result<(), ReadError> {
        let block = self.source[range.clone()].trim_end();
        let last = block.rsplit_once('\n').map(|(_, last)| last);
        let is_closed = last.is_some_and(|line| line.ends_with("```") || line.ends_with("~~~"));
        if is_closed || !self.source[range.end..].trim_start().is_empty() {
            return Ok(());
        }
        Err(WorkflowError::CutOff("a code block is not closed").at(self.line_at(range.start)))
    }

    fn line_at(&mut self, offset: usize) -> u64 {
        if let Some(passed) = self.source.as_bytes().get(self.counted..offset) {
            self.line += memchr::memchr_iter(b'\n', passed).count() as u64;
            self.counted = offset;
        }
        self.line
    }

    fn begin(&mut self, kind: Kind, offset: usize) {
        let (text, line) = (String::new(), self.line_at(offset));
        self.blocks.push(Block { kind, text, line });
    }

    fn push(&mut self, text: &str) {
        if let Some(block) = self.blocks.last_mut() {
            block.text.push_str(text);
        }
    }

    /// Adds prose, in which any run of white space is one space.
    fn words(&mut self, words: &str) {
        let Some(Block { text, .. }) = self.blocks.last_mut() else {
            return;
        };
        for c in words.chars() {
            if !c.is_whitespace() {
                text.push(c);
            } else if !text.is_empty() && !text.ends_with(' ') {
                text.push(' ');
            }
        }
    }
}

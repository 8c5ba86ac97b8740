//! The title of a document, which is not compared. What may be an instruction is no title.

use tracewhy_input::cell::is_one_of;

use super::blocks::{Block, Kind};

/// The most characters in a line that is taken for the title.
const TITLE: usize = 80;
/// A line with one of these says when or whether to act.
const CAUTIONS: &[&str] = &[
    "not", "don't", "never", "only", "if", "unless", "before", "after", "warning", "caution",
];
/// A line that ends in one of these only announces the list.
#[rustfmt::skip]
const ANNOUNCEMENTS: &[&str] = &[
    "steps", "plan", "workflow", "procedure", "runbook", "checklist", "instructions", "list",
];

/// `first` is the block where the workflow begins.
pub(super) fn remove(blocks: &mut Vec<Block>, first: usize) {
    let title = match &blocks[..first] {
        [only] if only.kind == Kind::Paragraph => is_caption(&only.text).then_some(0),
        before => (before.iter())
            .position(|it| matches!(it.kind, Kind::Heading(_)))
            .filter(|&at| !is_section(&blocks[at], blocks)),
    };
    let is_caution = |at: usize| words(&blocks[at].text).any(|word| is_one_of(word, CAUTIONS));
    if let Some(title) = title.filter(|&at| !is_caution(at)) {
        blocks.remove(title);
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphabetic() && c != '\'');
    words.filter(|word| !word.is_empty())
}

/// A sentence may give an order, and a line with a colon may say where the steps apply.
fn is_caption(text: &str) -> bool {
    let is_short = text.chars().count() <= TITLE && !text.contains(['`', '<']);
    let announces = words(text)
        .last()
        .is_some_and(|it| is_one_of(it, ANNOUNCEMENTS));
    is_short && (announces || !text.ends_with(['.', '!', ':', '。', '！', '：']))
}

/// Whether a heading is one of several of its level.
fn is_section(heading: &Block, blocks: &[Block]) -> bool {
    blocks.iter().filter(|it| it.kind == heading.kind).count() > 1
}

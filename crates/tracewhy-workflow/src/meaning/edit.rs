//! Two texts, and the words in which they differ.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::tokens::{Token, tokens};
use crate::words::{is_filler, stem};

/// An edit is small if it touches this many telling words on a side, or a fifth of them.
const FEW_WORDS: usize = 2;
/// How many words on each side of an edit go with it, when it is read by itself.
const CONTEXT: usize = 4;
/// Past this many words the texts count as wholly different, which bounds the time of the diff.
const MOST_WORDS: usize = 2_000;

pub(super) struct Edit<'a> {
    pub texts: [&'a str; 2],
    pub tokens: [Vec<Token<'a>>; 2],
    /// The tokens of each side that stand in place of one another.
    pub hunks: Vec<[Range<usize>; 2]>,
}

impl<'a> Edit<'a> {
    pub(super) fn new(texts: [&'a str; 2]) -> Self {
        let tokens = texts.map(tokens);
        let [old, new] = [0, 1].map(|side| {
            tokens[side]
                .iter()
                .map(|it| stem(&it.lower))
                .collect::<Vec<_>>()
        });
        let hunks = if old.len().max(new.len()) > MOST_WORDS {
            vec![[0..old.len(), 0..new.len()]]
        } else {
            let edits = capture_diff_slices(Algorithm::Myers, &old, &new).into_iter();
            edits
                .filter(|it| it.tag() != DiffTag::Equal)
                .map(|it| [it.old_range(), it.new_range()])
                .collect()
        };
        Self {
            texts,
            tokens,
            hunks,
        }
    }

    /// The words of one side that the edit touches.
    pub(super) fn touched(&self, side: usize) -> impl Iterator<Item = &str> {
        let tokens = self
            .hunks
            .iter()
            .flat_map(move |hunk| &self.tokens[side][hunk[side].clone()]);
        tokens.map(|it| &*it.lower)
    }

    /// The places on each side of the words that the edit leaves, but for their form.
    pub(super) fn aligned(&self) -> impl Iterator<Item = [usize; 2]> {
        let [old, new] = [0, 1].map(|side| {
            let is_left = move |at: &usize| !self.hunks.iter().any(|it| it[side].contains(at));
            (0..self.tokens[side].len()).filter(is_left)
        });
        old.zip(new).map(|(old, new)| [old, new])
    }

    /// Whether the two are the same sentence but for a few words.
    pub(super) fn is_small(&self) -> bool {
        let counts = [0, 1].map(|side| {
            let all = self.tokens[side]
                .iter()
                .filter(|it| !is_filler(&it.lower))
                .count();
            (self.touched(side).filter(|it| !is_filler(it)).count(), all)
        });
        let is_few = |&(touched, all): &(usize, usize)| {
            touched <= FEW_WORDS.max(all / 5) && 2 * touched <= all + 1
        };
        counts.iter().all(is_few) || counts.iter().any(|&(touched, all)| touched == 0 && all > 0)
    }

    /// Some tokens as they were written.
    pub(super) fn quote(&self, side: usize, span: &Range<usize>) -> &'a str {
        let tokens = &self.tokens[side][span.clone()];
        let ends = tokens.first().zip(tokens.last());
        ends.map_or("", |(first, last)| {
            &self.texts[side][first.at..last.at + last.text.len()]
        })
    }

    /// Each edit with a few words around it. Edits that lie close go together.
    pub(super) fn excerpts(&self) -> Vec<[&'a str; 2]> {
        let groups = self
            .hunks
            .chunk_by(|one, next| next[0].start - one[0].end <= CONTEXT);
        let excerpt = |group: &[[Range<usize>; 2]]| {
            [0, 1].map(|side| {
                let (start, end) = (group[0][side].start, group[group.len() - 1][side].end);
                self.quote(
                    side,
                    &(start.saturating_sub(CONTEXT)..self.tokens[side].len().min(end + CONTEXT)),
                )
            })
        };
        groups.map(excerpt).collect()
    }
}

//! Text that stops short, though no list or object is left open.

use std::collections::BTreeMap;

use super::{Input, quote, unmarked};
use crate::attribution::signal::{Marks, Signal, signals};
use crate::attribution::terms::terms;

/// A word that lacks fewer letters than this may be another form of the longer one.
const FEWEST_LOST: usize = 2;

signals! {
    /// Its text stops in a word or a quotation, or short of its tool's usual ending.
    CUT = "cut_short", Error, 1.5;
}

pub(super) fn detect(input: &Input<'_>, marks: &mut Marks) {
    let turns = input.turns;
    let mut last_words = Vec::new();
    for (index, turn) in unmarked(turns, marks) {
        let (tool, text) = (turn.tool().unwrap_or_default(), turn.text);
        if is_left_open(text) {
            let reason = format!("the result of {tool} stops within quotes or brackets");
            marks.add(index, Signal::CUT, reason);
        } else if text.ends_with(char::is_alphabetic) {
            last_words.extend(terms(text).skip(1).last().map(|word| (index, tool, word)));
        }
    }
    if last_words.is_empty() {
        return;
    }
    let mut counts = BTreeMap::<&str, u32>::new();
    for turn in turns {
        let arguments = turn.calls.iter().filter_map(|call| call.text);
        for term in arguments.chain([turn.text]).flat_map(terms) {
            *counts.entry(term).or_default() += 1;
        }
    }
    for (index, tool, word) in last_words {
        let mut from_it = counts.range(word..);
        let is_only_here = from_it.next().is_some_and(|(_, &count)| count == 1);
        let completes = |whole: &&str| {
            let rest = whole.strip_prefix(word).unwrap_or_default();
            rest.len() >= FEWEST_LOST && rest.starts_with(char::is_alphabetic)
        };
        let whole = from_it.next().map(|(whole, _)| *whole).filter(completes);
        if let Some(whole) = whole.filter(|_| is_only_here) {
            let reason = format!(
                "the result of {tool} stops at {}, where the run elsewhere has {}",
                quote(word),
                quote(whole)
            );
            marks.add(index, Signal::CUT, reason);
        }
    }
}

/// Whether it ends within a word, after a quotation or a bracket that it does not close.
fn is_left_open(text: &str) -> bool {
    let bare = text.replace("\\\\", "").replace("\\\"", "");
    let count = |wanted: char| bare.matches(wanted).count();
    text.ends_with(|it: char| it.is_alphanumeric() || it == ' ')
        && (count('"') % 2 == 1 || count('(') > count(')') || count('[') > count(']'))
}

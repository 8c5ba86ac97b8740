//! Finds short keywords in any letter case.
//!
//! Every log line and many span names pass through here. A table of the keywords' first three bytes
//! rules out nearly every position, and unlike the steps of an automaton, its look-ups do not wait
//! for each other.

use std::ops::Range;

/// How many bytes are looked up, which every keyword must have.
const START_BYTES: usize = 3;
/// The low five bits of a letter are the same in either case.
const BITS: usize = 5;

/// Keywords, each with a value.
pub(super) struct Keywords<T> {
    /// Sorted by [`slot`].
    entries: Vec<(&'static str, T)>,
    is_start: Box<[bool; 1 << (START_BYTES * BITS)]>,
}

fn slot(bytes: &[u8]) -> usize {
    let low = |at: usize| usize::from(bytes[at]) % (1 << BITS);
    low(0) << (2 * BITS) | low(1) << BITS | low(2)
}

impl<T> Keywords<T> {
    pub(super) fn new(mut entries: Vec<(&'static str, T)>) -> Self {
        entries.sort_by_key(|(word, _)| slot(word.as_bytes()));
        let mut is_start = Box::new([false; _]);
        for (word, _) in &entries {
            is_start[slot(word.as_bytes())] = true;
        }
        Self { entries, is_start }
    }

    /// Calls `found` for each occurrence, from left to right. They may overlap.
    pub(super) fn each(&self, text: &str, mut found: impl FnMut(Range<usize>, &T)) {
        let bytes = text.as_bytes();
        for (at, start) in bytes.windows(START_BYTES).enumerate() {
            let wanted = slot(start);
            if !self.is_start[wanted] {
                continue;
            }
            let first = self
                .entries
                .partition_point(|it| slot(it.0.as_bytes()) < wanted);
            let alike = self.entries[first..].iter();
            for (word, value) in alike.take_while(|it| slot(it.0.as_bytes()) == wanted) {
                let range = at..at + word.len();
                let here = bytes.get(range.clone());
                if here.is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes())) {
                    found(range, value);
                }
            }
        }
    }
}

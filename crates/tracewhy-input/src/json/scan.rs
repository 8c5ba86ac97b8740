//! The one scanner that follows JSON's strings and brackets, in text that may be cut off or damaged.

use crate::Cause;
use crate::content::MAX_VALUES;

/// Follows brackets and strings, and nothing else.
#[derive(Default)]
pub(super) struct Scanner {
    pub(super) depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Scanner {
    #[inline]
    pub(super) fn step(&mut self, byte: u8) {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'"' => self.in_string = !self.in_string,
            b'\\' if self.in_string => self.escaped = true,
            // No string holds a line break, so a lost quote does not spoil the lines after it.
            b'\n' => self.in_string = false,
            _ if self.in_string => {}
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }
}

/// Whether `text` closes all that it opens.
pub fn is_balanced(text: &[u8]) -> bool {
    let mut scanner = Scanner::default();
    text.iter().for_each(|&byte| scanner.step(byte));
    scanner.depth == 0
}

/// How deep each comma between values lies.
pub fn comma_depths(text: &[u8]) -> impl Iterator<Item = usize> {
    let mut scanner = Scanner::default();
    text.iter().filter_map(move |&byte| {
        scanner.step(byte);
        (byte == b',' && !scanner.in_string).then_some(scanner.depth)
    })
}

/// Refuses a document that would take many times its size in memory.
pub fn check_values(text: &[u8]) -> Result<(), Cause> {
    let has_many = text.len() > 2 * MAX_VALUES
        && memchr::memchr_iter(b',', text).count() > MAX_VALUES
        && comma_depths(text).nth(MAX_VALUES).is_some();
    match has_many {
        true => Err(Cause::TooManyValues("a JSON document")),
        false => Ok(()),
    }
}

/// Cuts JSON into strings, bare words and single other bytes.
pub fn tokens(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    std::iter::from_fn(move || {
        let length = if *text.first()? == b'"' {
            let mut scanner = Scanner::default();
            let last = text.iter().position(|&byte| {
                scanner.step(byte);
                !scanner.in_string
            });
            last.map_or(text.len(), |last| last + 1)
        } else {
            text.iter().take_while(in_word).count().max(1)
        };
        text.split_off(..length)
    })
}

//! The terms of a text, by which values are followed from step to step.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

/// How much of one text is read, which keeps a run with huge results fast.
const READ_BYTES: usize = 256 << 10;
/// Longer terms are encoded data.
const LONGEST: usize = 200;
/// How many of the latest ids a value is compared with for likeness.
const RECENT_IDS: usize = 400;
/// The same for words with its initial.
const RECENT_WORDS: usize = 100;
/// Shorter words are alike by chance.
const SHORTEST_WORD: usize = 4;

/// Words, numbers, ids and addresses.
pub(super) fn terms(text: &str) -> impl Iterator<Item = &str> {
    let text = &text[..text.floor_char_boundary(READ_BYTES)];
    let joins = |c: char| c.is_alphanumeric() || "_-.@\\".contains(c);
    // In JSON, an escaped line break stands right before the next word.
    let unescaped = |word| {
        str::split(word, '\\')
            .enumerate()
            .map(|(nth, part): (_, &str)| match nth {
                0 => part,
                _ => part.strip_prefix(['n', 't', 'r']).unwrap_or(part),
            })
    };
    let words = text.split(move |c| !joins(c)).flat_map(unescaped);
    let trimmed = words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    trimmed.filter(|term| (1..=LONGEST).contains(&term.len()))
}

/// The words and numbers within a term.
pub(super) fn pieces(term: &str) -> impl Iterator<Item = &str> {
    term.split(|c: char| !c.is_alphanumeric())
        .filter(|piece| !piece.is_empty())
}

/// A hash that ignores case, and zeros at the end of a fraction.
pub(super) fn key(term: &str) -> u64 {
    let is_fraction = term.contains('.')
        && term
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'.');
    let term = if is_fraction {
        term.trim_end_matches('0').trim_end_matches('.')
    } else {
        term
    };
    let mut lower = [0; LONGEST];
    let lower = &mut lower[..term.len().min(LONGEST)];
    lower.copy_from_slice(&term.as_bytes()[..lower.len()]);
    lower.make_ascii_lowercase();
    xxh3_64(lower)
}

/// Whether a term names one thing, so that it must be copied and cannot be worked out.
pub(super) fn is_id(term: &str) -> bool {
    let digits = term.bytes().filter(u8::is_ascii_digit).count();
    let letters = term.bytes().filter(u8::is_ascii_alphabetic).count();
    let is_time = term.starts_with(|c: char| c.is_ascii_digit())
        && term.contains('-')
        && term.chars().all(|c| !c.is_alphabetic() || "TZ".contains(c))
        && digits <= 10
        && term.find('-') == Some(4);
    let is_code =
        letters >= 6 && letters == term.len() && term.bytes().all(|b| b.is_ascii_uppercase());
    let is_serial = digits >= 5 && !term.contains('.');
    term.len() >= 4
        && !is_time
        && (term.contains('@') || digits > 0 && letters > 0 || is_code || is_serial)
}

/// The terms of a message that could be wrong: numbers, ids and names.
pub(super) fn facts(text: &str) -> impl Iterator<Item = &str> {
    let sentences = text.lines().flat_map(|line| line.split(". "));
    let is_fact = |&(nth, term): &(usize, &str)| {
        let is_name = nth > 0 && term.len() > 3 && term.starts_with(char::is_uppercase);
        term.len() > 1 && (is_name || term.contains(|c: char| c.is_ascii_digit() || c == '@'))
    };
    sentences
        .flat_map(move |it| terms(it).enumerate().filter(is_fact))
        .map(|(_, term)| term)
}

/// Every term so far, with the turn that first had it.
#[derive(Default)]
pub(super) struct Known<'a> {
    origins: HashMap<u64, usize>,
    ids: Vec<(&'a str, usize)>,
    /// Other terms, by their first byte.
    words: HashMap<u8, Vec<(&'a str, usize)>>,
}

impl<'a> Known<'a> {
    /// The origin of what only the system prompt and the tools' schemas say.
    pub(super) const SETUP: usize = usize::MAX;

    pub(super) fn add(&mut self, text: &'a str, origin: usize) {
        for term in terms(text) {
            let known = self.origins.len();
            self.origins.entry(key(term)).or_insert(origin);
            if self.origins.len() == known {
                continue;
            }
            if is_id(term) {
                self.ids.push((term, origin));
            } else if term.len() >= SHORTEST_WORD {
                self.words
                    .entry(initial(term))
                    .or_default()
                    .push((term, origin));
            }
            for piece in pieces(term).filter(|piece| piece.len() < term.len()) {
                self.origins.entry(key(piece)).or_insert(origin);
            }
        }
    }

    pub(super) fn origin(&self, term: &str) -> Option<usize> {
        self.origins.get(&key(term)).copied()
    }

    /// A recent word that `word` has one or two letters otherwise than, and is no other form of.
    pub(super) fn misspelt(&self, word: &str) -> Option<(&'a str, usize)> {
        let is_word = word.len() >= SHORTEST_WORD && word.starts_with(char::is_alphabetic);
        let lower = word.to_lowercase();
        let most = if word.len() > 5 { 2 } else { 1 };
        let is_near = |(known, _): &&(&str, usize)| {
            known.len().abs_diff(word.len()) <= most && {
                let known = known.to_lowercase();
                stem(&known) != stem(&lower) && strsim::osa_distance(&known, &lower) <= most
            }
        };
        let recent = self
            .words
            .get(&initial(word))
            .filter(|_| is_word)?
            .iter()
            .rev();
        recent.take(RECENT_WORDS).find(is_near).copied()
    }

    /// The recent id that differs least from `id`, if they are more alike than not.
    pub(super) fn nearest(&self, id: &str) -> Option<(&'a str, usize)> {
        let recent = self.ids.iter().rev().take(RECENT_IDS);
        let alike = recent
            .map(|&known| (known, likeness(known.0, id)))
            .filter(|&(_, share)| share >= 0.6);
        alike
            .min_by(|a, b| b.1.total_cmp(&a.1))
            .map(|(known, _)| known)
    }
}

fn initial(term: &str) -> u8 {
    term.bytes().next().unwrap_or_default().to_ascii_lowercase()
}

fn stem(word: &str) -> &str {
    let endings = ["ing", "es", "ed", "er", "s", "e", "y"];
    endings
        .iter()
        .find_map(|ending| word.strip_suffix(ending))
        .unwrap_or(word)
}

/// The share of the longer text that both have at their start and their end, or in the same places.
fn likeness(one: &str, other: &str) -> f64 {
    let same = |(a, b): &(u8, u8)| a.eq_ignore_ascii_case(b);
    let forward = || one.bytes().zip(other.bytes());
    let ends = forward().take_while(same).count()
        + one
            .bytes()
            .rev()
            .zip(other.bytes().rev())
            .take_while(same)
            .count();
    let shared = ends
        .min(one.len().min(other.len()))
        .max(forward().filter(same).count());
    shared as f64 / one.len().max(other.len()) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_keep_ids_whole_and_see_through_json_escapes() {
        let found: Vec<_> = terms(r#"{"to":"a.b@c.org","body":"Hi,\nAB-12."}"#).collect();
        assert_eq!(found, ["to", "a.b@c.org", "body", "Hi", "AB-12"]);
    }

    #[test]
    fn dates_amounts_and_words_are_no_ids() {
        for (term, expected) in [
            ("AB-12", true),
            ("00479", true),
            ("555-010-2002", true),
            ("QWERTY", true),
            ("2030-01-31", false),
            ("2030-01-31T10", false),
            ("1234.50", false),
            ("Paris", false),
        ] {
            assert_eq!(is_id(term), expected, "{term}");
        }
    }

    #[test]
    fn a_value_is_known_whatever_its_case_or_trailing_zeros() {
        let mut known = Known::default();
        known.add("Order AB-1234 costs 12.50", 3);
        assert_eq!(
            ["ab-1234", "12.5", "1234", "AB-1235"].map(|term| known.origin(term)),
            [Some(3), Some(3), Some(3), None]
        );
        assert_eq!(known.nearest("AB-1235"), Some(("AB-1234", 3)));
        assert_eq!(known.nearest("ZZ-9876"), None);
    }
}

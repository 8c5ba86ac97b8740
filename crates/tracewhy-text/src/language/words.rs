//! The words of a text that tell its language, without the names, code and quotations among them.

/// Marks that open and close a literal.
const QUOTES: [(char, char); 4] = [('`', '`'), ('"', '"'), ('“', '”'), ('\'', '\'')];

/// A word in lower case.
pub(super) struct Word {
    pub(super) text: String,
    /// It has a capital within a sentence, so it may be a name.
    pub(super) is_capitalised: bool,
}

pub(super) fn is_latin(c: char) -> bool {
    c.is_alphabetic() && matches!(c, 'A'..='z' | 'À'..='ɏ' | 'Ḁ'..='ỿ')
}

/// The text without its literals, unless they are all that it has.
pub(super) fn prose(text: &str) -> String {
    let mut kept = String::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        let starts_word = !kept.ends_with(char::is_alphanumeric);
        let quote = QUOTES.iter().find(|&&(open, _)| open == first);
        match quote.and_then(|&(_, close)| rest.split_once(close)) {
            Some((_, after)) if starts_word && !after.starts_with(char::is_alphanumeric) => {
                kept.push_str(" _ ");
                rest = after;
            }
            _ => kept.push(first),
        }
    }
    if kept.contains(char::is_alphabetic) {
        kept
    } else {
        text.into()
    }
}

/// Leaves out acronyms, and whatever has the digits, signs or inner capitals of an identifier.
pub(super) fn words(prose: &str) -> Vec<Word> {
    let is_shouted = !prose.contains(char::is_lowercase);
    let mut words = Vec::new();
    for piece in prose.split_whitespace().flat_map(alternatives) {
        let piece = piece
            .trim_start_matches(|c| "([¿¡«„“\"'`*".contains(c))
            .trim_end_matches(|c| ")].,:;!?…»“”\"'`*".contains(c));
        let is_word = piece.starts_with(char::is_alphabetic)
            && piece.chars().all(|c| c.is_alphabetic() || "'’".contains(c))
            && (is_shouted || !piece.chars().skip(1).any(char::is_uppercase));
        if is_word {
            words.push(Word {
                text: piece.to_lowercase().replace('’', "'"),
                is_capitalised: !is_shouted
                    && !words.is_empty()
                    && piece.starts_with(char::is_uppercase),
            });
        }
    }
    words
}

/// Takes "and/or" apart, but not a path or a unit.
fn alternatives(piece: &str) -> Vec<&str> {
    let is_small = |part: &str| (2..=3).contains(&part.len());
    match piece.split_once('/') {
        Some((first, second)) if is_small(first) && is_small(second) => vec![first, second],
        _ => vec![piece],
    }
}

//! A step's text as words and literals.

/// A word, a number, a symbol, or a whole span of code.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Token<'a> {
    /// Without the punctuation or quotes around it.
    pub text: &'a str,
    pub lower: String,
    /// Where it starts in the step's text.
    pub at: usize,
    /// Whether it stood in backticks or quotes.
    pub is_quoted: bool,
    pub opens_sentence: bool,
    /// Whether a comma or a stop follows it.
    pub ends_clause: bool,
}

const QUOTES: [(char, char); 5] = [
    ('`', '`'),
    ('"', '"'),
    ('\'', '\''),
    ('\u{201c}', '\u{201d}'),
    ('\u{2018}', '\u{2019}'),
];

/// Dashes and bullets that stand alone are punctuation.
const MARKS: [&str; 4] = ["\u{2013}", "\u{2014}", "\u{2022}", ""];

pub(crate) fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::<Token<'_>>::new();
    let (mut rest, mut opens_sentence) = (text, true);
    loop {
        rest = rest.trim_start_matches(|it: char| it.is_whitespace() || it == '(');
        if rest.is_empty() {
            return tokens;
        }
        let (word, is_quoted, tail);
        (word, is_quoted, tail, rest) = match quoted(rest) {
            Some((inner, after)) => {
                let next = after.trim_start_matches(['.', ',', ';', ':', '!', '?', ')']);
                (inner, true, &after[..after.len() - next.len()], next)
            }
            None => {
                let end = rest
                    .char_indices()
                    .skip(1)
                    .find(|it| it.1.is_whitespace() || it.1 == '`');
                let (chunk, next) = rest.split_at(end.map_or(rest.len(), |it| it.0));
                let word = bare(chunk);
                (word, false, &chunk[word.len()..], next)
            }
        };
        if !MARKS.contains(&word) {
            tokens.push(Token {
                text: word,
                lower: word.to_lowercase().replace('\u{2019}', "'"),
                at: word.as_ptr().addr() - text.as_ptr().addr(),
                is_quoted,
                opens_sentence,
                ends_clause: !tail.is_empty(),
            });
        }
        opens_sentence = tail.contains(['.', ':', '!', '?']) || MARKS.contains(&word);
    }
}

/// What stands in the quotes that open `text`, and what follows them.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let (inner, close) = QUOTES
        .iter()
        .find_map(|&(open, close)| Some((text.strip_prefix(open)?, close)))?;
    let mut ends = inner
        .match_indices(close)
        .map(|(at, mark)| (&inner[..at], &inner[at + mark.len()..]));
    ends.find(|(_, after)| close == '`' || !after.starts_with(char::is_alphanumeric))
}

/// A chunk without the punctuation after it. Dots alone, or after a slash, are a path.
fn bare(chunk: &str) -> &str {
    let bare = chunk.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
    match bare.is_empty() || bare.ends_with('/') {
        true => chunk.trim_end_matches([',', ';', ':', ')']),
        false => bare,
    }
}

/// How many tokens at the head of `tokens` spell `phrase`, whose `#` only looks for a number.
pub(super) fn spells(
    tokens: &[Token<'_>],
    phrase: &str,
    is_number: impl Fn(&[Token<'_>]) -> bool,
) -> Option<usize> {
    let mut length = 0;
    for word in phrase.split(' ') {
        if word == "#" {
            return is_number(&tokens[length..]).then_some(length);
        }
        tokens
            .get(length)
            .filter(|it| !it.is_quoted && it.lower == word)?;
        length += 1;
    }
    Some(length)
}

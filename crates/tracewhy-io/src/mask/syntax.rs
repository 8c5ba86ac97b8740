//! Where a name or a value starts and ends, in text that may be JSON within JSON.
//!
//! No value ends inside an escape or runs past the end of a JSON string, which keeps JSON valid.

use std::fmt;

/// A rule looks no further than this before it knows that it has a credential, which keeps the time
/// linear in the length of the text.
pub(super) const PROBE_BYTES: usize = 256;

/// A quotation mark, with the backslashes that each level of escaping put before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Quote {
    backslashes: usize,
    mark: u8,
}

impl Quote {
    /// The one that `text` starts with, and what follows it.
    pub(super) fn strip(text: &str) -> Option<(Self, &str)> {
        let backslashes = text.bytes().take_while(|&byte| byte == b'\\').count();
        let mark = *text.as_bytes().get(backslashes)?;
        let quote = Self { backslashes, mark };
        (b"\"'`".contains(&mark)).then(|| (quote, &text[backslashes + 1..]))
    }

    pub(super) fn is_double(self) -> bool {
        self.mark == b'"'
    }

    /// Whether all its backslashes are its own. Each level of escaping doubles them, and adds one.
    pub(super) fn is_whole(self) -> bool {
        (self.backslashes + 1).is_power_of_two()
    }

    /// What it encloses of `text`, which follows it. None if it is not closed on its line.
    pub(super) fn content(self, text: &str) -> Option<&str> {
        let period = 2 * (self.backslashes + 1);
        let mut run = 0;
        for (at, byte) in text.bytes().enumerate() {
            match byte {
                b'\n' => return None,
                b'"' if self.is_double() && run % period == period - 1 => {}
                b'"' if self.is_double() => {
                    return (run % period == self.backslashes)
                        .then(|| &text[..at - self.backslashes]);
                }
                b'"' if ends_string(&text[at + 1..]) => return None,
                _ if byte == self.mark && (run == 0 || self.backslashes > 0) => {
                    return Some(&text[..at - run]);
                }
                _ => {}
            }
            run = if byte == b'\\' { run + 1 } else { 0 };
        }
        None
    }
}

impl fmt::Display for Quote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", "\\".repeat(self.backslashes), self.mark as char)
    }
}

/// Whether a quotation mark before `rest` closes a string, and does not open one.
pub(super) fn ends_string(rest: &str) -> bool {
    let is_next = |it: char| it.is_whitespace() || ",:;)]}".contains(it);
    rest.is_empty() || rest.starts_with(is_next) || starts_with_escaped_end(rest)
}

/// An escaped line break, tab or quotation mark.
fn starts_with_escaped_end(text: &str) -> bool {
    let rest = text.trim_start_matches('\\');
    rest.len() < text.len() && rest.starts_with(['n', 'r', 't', '"', '\''])
}

pub(super) fn probe(text: &str) -> &str {
    &text[..text.floor_char_boundary(PROBE_BYTES)]
}

/// `text` without the spaces and tabs that it starts with.
pub(super) fn skip_blanks(text: &str) -> &str {
    text.trim_start_matches([' ', '\t'])
}

/// `text` without leading white space, whether plain or escaped.
pub(super) fn skip_space(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let rest = text.trim_start_matches('\\');
        match rest.strip_prefix(['n', 'r', 't']) {
            Some(next) if rest.len() < text.len() => text = next,
            _ => return text,
        }
    }
}

/// The longest start of `text` whose characters all pass `test`.
pub(super) fn leading(text: &str, test: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|it| !test(it)).unwrap_or(text.len())]
}

pub(super) fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

/// Whether a word can start after `before`. The end of `\n` or `%20` is no part of a word.
pub(super) fn is_word_start(before: &str) -> bool {
    match before.as_bytes() {
        [.., b'\\'] => false,
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// Whether only indentation, or a list's dash, is before a word on its line.
pub(super) fn is_line_start(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t', '-']);
    before.is_empty() || before.ends_with('\n') || before.ends_with("\\n")
}

/// The rest of the line, or of the string that it is in.
pub(super) fn line(text: &str) -> &str {
    let end = text.find(['\n', '\r', '"', '\\']).unwrap_or(text.len());
    text[..end].trim_end()
}

/// The value without quotes that `text` starts with. A password may hold any punctuation, so the
/// value goes on until white space, a quotation mark or the next `name=`.
pub(super) fn bare(text: &str) -> &str {
    let mut end = text.len();
    for (at, character) in text.char_indices() {
        let rest = &text[at + character.len_utf8()..];
        let ends = match character {
            '"' => true,
            '\\' if text[..at].ends_with('\\') => false,
            '\\' => {
                let here = &text[at..];
                starts_with_escaped_end(here)
                    || rest.starts_with("u0026")
                    || skip_colours(here).len() < here.len()
            }
            '\'' | '`' => !rest.starts_with(char::is_alphanumeric),
            '&' | ';' | ',' | '|' => starts_with_pair(rest),
            '%' => rest.starts_with("26") && probe(rest).contains("%3D"),
            '<' => at > 0 && rest.starts_with('/'),
            _ => !character.is_ascii_graphic() && !character.is_alphanumeric(),
        };
        if ends {
            end = at;
            break;
        }
    }
    text[..end].trim_end_matches([',', ';', '.', ':', ')', ']', '}', '>', '\\'])
}

fn starts_with_pair(text: &str) -> bool {
    let name = leading(probe(text), is_name_part);
    !name.is_empty() && text[name.len()..].starts_with(['=', ':'])
}

/// The value without quotes that `text` starts with, if its start passes `test`.
pub(super) fn bare_if(text: &str, test: impl FnOnce(&str) -> bool) -> Option<&str> {
    test(bare(probe(text))).then(|| bare(text))
}

/// A value in quotes, or else one without.
pub(super) fn value(text: &str) -> &str {
    match Quote::strip(text) {
        Some((_, rest)) if ends_string(rest) => &text[..0],
        Some((quote, rest)) => quote.content(rest).unwrap_or_else(|| bare(rest)),
        None => bare(text),
    }
}

/// How a terminal's escape character is written: as itself, and in JSON, Python, shells and Rust.
const ESCAPES: [&str; 6] = ["\u{1b}", r"\u001b", r"\u001B", r"\x1b", r"\033", r"\u{1b}"];

/// `text` without the colour codes that it starts with.
pub(super) fn skip_colours(mut text: &str) -> &str {
    loop {
        // Each level of escaping adds backslashes.
        let slashes = text.len() - text.trim_start_matches('\\').len();
        let escape = &text[slashes.saturating_sub(1)..];
        let code = ESCAPES
            .iter()
            .find_map(|it| escape.strip_prefix(it)?.strip_prefix('['));
        match code.and_then(after_colour) {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

/// What follows the numbers and the `m` of a colour code.
pub(super) fn after_colour(code: &str) -> Option<&str> {
    let numbers = leading(probe(code), |it| it.is_ascii_digit() || it == ';');
    code[numbers.len()..]
        .strip_prefix('m')
        .filter(|_| !numbers.is_empty())
}

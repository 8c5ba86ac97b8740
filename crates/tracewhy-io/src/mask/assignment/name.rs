//! The name that a keyword is part of.

use std::ops::Range;

use crate::mask::names::{self, Kind};
use crate::mask::syntax::{self, Quote, is_name_part};

const NAME_BYTES: usize = 64;

/// A name in a text.
#[derive(Clone, Copy)]
pub(super) struct Name<'a> {
    pub(super) text: &'a str,
    pub(super) kind: Kind,
    pub(super) before: &'a str,
    /// The quotation mark that closes it.
    pub(super) quote: Option<Quote>,
}

/// The name around `keyword` and the text after it, if the name announces a credential.
pub(super) fn name_around(text: &str, keyword: Range<usize>) -> Option<(Name<'_>, &str)> {
    let bytes = text.as_bytes();
    let is_part = |byte: &&u8| is_name_part(char::from(**byte));
    let back = bytes[..keyword.start].iter().rev().take(NAME_BYTES);
    let on = bytes[keyword.end..].iter().take(NAME_BYTES);
    let mut start = keyword.start - back.take_while(is_part).count();
    let end = keyword.end + on.take_while(is_part).count();
    // The `n` of an escaped line break.
    if text[..start].ends_with('\\') && start < keyword.start {
        start += 1;
    }
    if text[..start].ends_with(['[', ';'])
        && let Some(name) = syntax::after_colour(&text[start..keyword.end])
    {
        start = keyword.start.min(keyword.end - name.len());
    }
    let rest = &text[end..];
    if text[..end].ends_with('.')
        || !rest.starts_with(|next| " \t\r\n=:\"'`\\>%*]()\u{1b}".contains(next))
    {
        return None;
    }
    // Such as `API key`.
    if text[start..end].eq_ignore_ascii_case("key")
        && let Some(earlier) = text[..start].strip_suffix(' ')
    {
        let letters = earlier.bytes().rev().take(NAME_BYTES);
        let word = letters.take_while(u8::is_ascii_alphabetic).count();
        let longer = earlier.len() - word;
        if names::kind(&text[longer..end].to_ascii_lowercase()) == Some(Kind::Token) {
            start = longer;
        }
    }
    let (before, name) = (&text[..start], &text[start..end]);
    let kind = match names::kind(name)? {
        // The end of a path, such as `POST /password`.
        _ if before.ends_with('/') && !rest.starts_with('=') => Kind::Ambiguous,
        // Redis's command, and the constructors of logins.
        _ if name == "AUTH" && rest.starts_with(' ') && !before.ends_with(' ') => Kind::Password,
        _ if name.ends_with("Auth") && rest.starts_with('(') => Kind::Password,
        // A test's verdict, a round of work, and the verb.
        _ if name == "PASS" && rest.starts_with(':') => Kind::Ambiguous,
        _ if name == "pass" && rest.starts_with(": ") && !syntax::is_line_start(before) => {
            Kind::Ambiguous
        }
        _ if name == "pass" && rest.starts_with(' ') && !rest.starts_with(" =") => return None,
        kind => kind,
    };
    let closing = Quote::strip(rest);
    if closing.is_some_and(|(quote, _)| !quote.is_whole()) {
        return None;
    }
    let name = Name {
        text: name,
        kind,
        before,
        quote: closing.map(|(quote, _)| quote),
    };
    Some((name, closing.map_or(rest, |(_, rest)| rest)))
}

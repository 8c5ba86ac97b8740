//! Where a value ends: at a quotation mark, at the end of a list or a header, or after a word.

use super::binding::Binding;
use super::name::Name;
use super::plausible::fits;
use crate::mask::find::Scan;
use crate::mask::names::{self, Kind, is_among};
use crate::mask::syntax::{self, Quote, bare_if, ends_string, leading, probe};
use crate::mask::{headers, values};

/// Takes the value that `text` starts with, if it is a credential.
pub(super) fn take(scan: &mut Scan<'_>, name: Name<'_>, binding: Binding, text: &str) {
    // Python's `auth=(user, password)`.
    if let Some(login) = text
        .strip_prefix('(')
        .filter(|_| name.text == "auth" || name.text.ends_with("Auth"))
    {
        let user = syntax::value(probe(login));
        let kind = Kind::Password;
        return take_further_items(scan, Name { kind, ..name }, scan.after(user));
    }
    // A list, as headers have. Python marks some strings with a letter.
    let listed = text.strip_prefix('[').map(syntax::skip_space);
    let inner = listed.or(text.strip_prefix('b')).unwrap_or(text);
    if let Some((quote, rest)) = Quote::strip(inner) {
        if ends_string(rest) && !(name.quote == Some(quote) && binding == Binding::Colon) {
            return;
        }
        let Some(value) = quote.content(rest) else {
            return take_bare(
                scan,
                Name {
                    quote: None,
                    ..name
                },
                binding,
                rest,
            );
        };
        let is_word = name.kind == Kind::Password && !value.contains(' ');
        // In `secret "db-login" not found`, it is the name of one.
        let is_named = binding == Binding::Sentence
            && probe(scan.after(value))
                .trim_start_matches(['\\', '"', '\''])
                .starts_with(" not found");
        if !is_named && (binding != Binding::Sentence || is_word || fits(name, binding, value, ""))
        {
            take_literal(scan, name, value);
        }
        if listed.is_some() {
            take_further_items(scan, name, scan.after(value));
        }
        return;
    }
    let is_header = binding != Binding::Sentence && name.quote.is_none();
    let is_taken = match name.kind {
        Kind::Cookie if text.starts_with('{') => headers::cookie_object(scan, text),
        Kind::Cookie if is_header => headers::cookies(scan, listed.unwrap_or(text)),
        Kind::Authorization if is_header => headers::authorization(scan, listed.unwrap_or(text)),
        _ => false,
    };
    if !is_taken {
        take_bare(scan, name, binding, text);
    }
}

/// `text` starts at the quotation mark that closes an item of a list.
fn take_further_items<'a>(scan: &mut Scan<'a>, name: Name<'_>, mut text: &'a str) {
    while let Some((_, rest)) = Quote::strip(text)
        && let Some(rest) = rest.strip_prefix(',')
        && let Some((quote, rest)) = Quote::strip(syntax::skip_space(rest))
        && !ends_string(rest)
        && let Some(value) = quote.content(rest)
    {
        take_literal(scan, name, value);
        text = scan.after(value);
    }
}

pub(super) fn take_literal(scan: &mut Scan<'_>, name: Name<'_>, value: &str) {
    let is_taken = match name.kind {
        Kind::Cookie => headers::cookies(scan, value),
        Kind::Authorization => headers::authorization(scan, value),
        _ => false,
    };
    if !is_taken && fits(name, Binding::Literal, value, "") {
        scan.add(value);
    }
}

fn take_bare(scan: &mut Scan<'_>, name: Name<'_>, binding: Binding, text: &str) {
    // After a JSON key, this is a number, a constant, a list or an object.
    if let Some(quote) = name.quote.filter(|quote| quote.is_double()) {
        let word = leading(text, |next| {
            next.is_ascii_alphanumeric() || "+-.".contains(next)
        });
        let is_whole_number = word.bytes().all(|byte| byte.is_ascii_digit());
        if is_whole_number && fits(name, Binding::Literal, word, "") {
            return scan.add_quoted(word, Some(quote));
        }
        let is_json = word.parse::<f64>().is_ok() || is_among("true false null", word);
        if is_json || text.starts_with(['{', '[']) {
            return;
        }
    }
    if let Some(value) = spaced_password(name, binding, probe(text)) {
        return scan.add(value);
    }
    let test = |value: &str| fits(name, binding, value, &text[value.len()..]);
    if let Some(value) = bare_if(text, test) {
        scan.add(value);
    }
}

/// A password without quotes that holds a space or a semicolon. A connection string, or a line of
/// YAML or of the environment, shows where it ends.
fn spaced_password<'a>(name: Name<'_>, binding: Binding, text: &'a str) -> Option<&'a str> {
    let line = syntax::line(text);
    let is_connection = binding != Binding::Colon && name.before.ends_with(';');
    let value = match line.strip_prefix('{') {
        _ if name.kind != Kind::Password => return None,
        Some(braced) if is_connection => {
            braced
                .split_once('}')
                .filter(|(value, _)| values::is_mixed(value) || value.contains(';'))?
                .0
        }
        _ if is_connection => {
            line.split_once(';')
                .filter(|(value, _)| value.contains(' ') && !value.contains('='))?
                .0
        }
        _ if (binding == Binding::Colon
            || binding == Binding::Variable && !values::is_mixed(syntax::bare(line)))
            && syntax::is_line_start(name.before) =>
        {
            let is_plain = |word: &str| {
                word.chars()
                    .all(|letter| letter.is_ascii_lowercase() || letter.is_ascii_digit())
                    && !values::is_ordinary_word(word)
                    && !names::is_secret_name(word)
            };
            (line.contains(' ') && line.split(' ').all(is_plain)).then_some(line)?
        }
        _ => return None,
    };
    (!values::is_placeholder(value) && !values::is_sentence(value)).then_some(value)
}

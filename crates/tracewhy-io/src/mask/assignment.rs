//! A value that its name gives away: `password=…`, `"token": "…"`, `--api-key …` and their like.

use std::ops::Range;

use super::find::Scan;
use super::names::{self, Kind, is_among};
use super::syntax::{self, Quote, bare_if, ends_string, is_name_part, leading, probe, skip_blanks};
use super::values::WORD_BYTES;
use super::{headers, nearby, values};

const NAME_BYTES: usize = 64;
/// The shortest values that count as a password, and as a token.
const PASSWORD_BYTES: usize = 3;
const TOKEN_BYTES: usize = 6;
/// Hardly any word of a sentence is this long.
const LONG_BYTES: usize = 16;
/// What a sentence may put between a name and its value.
const LINKS: &str = "is was to of provided";

/// How a value is tied to its name. The looser the tie, the more the value must look the part.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Tie {
    /// In quotes, between tags, or a field of its own.
    Literal,
    /// `NAME=value` of the environment, which is never code.
    Variable,
    /// `name=value`, or `--name value`.
    Equals,
    /// `name = value`.
    Spaced,
    /// `name: value`, which is also how messages go on.
    Colon,
    /// `with the name value`.
    Sentence,
}

/// A name in a text.
#[derive(Clone, Copy)]
struct Name<'a> {
    text: &'a str,
    kind: Kind,
    before: &'a str,
    /// The quotation mark that closes it.
    quote: Option<Quote>,
}

/// The rule for a keyword that may be part of a name.
pub(super) fn named_value(scan: &mut Scan<'_>, keyword: Range<usize>) {
    let (before, after) = (&scan.text[..keyword.start], &scan.text[keyword.end..]);
    if after.starts_with("word-stdin") || before.ends_with("--with-") {
        return nearby::piped(scan, before);
    }
    let Some((name, rest)) = name_around(scan.text, keyword) else {
        return;
    };
    let earlier = scan.count();
    if let Some((tie, value)) = tie(name, syntax::skip_colours(rest)) {
        take(scan, name, tie, syntax::skip_colours(value));
    }
    if scan.count() == earlier && matches!(name.kind, Kind::Password | Kind::Token) {
        // A mark shows that the name's own value was found in an earlier pass.
        let marked = probe(rest).find(super::MARK);
        nearby::after_name(scan, &rest[..marked.unwrap_or(rest.len())]);
    }
}

/// The rule for SQL's `IDENTIFIED BY 'password'`.
pub(super) fn sql_password(scan: &mut Scan<'_>, keyword: Range<usize>) {
    // In lower case it is also a phrase, unless it follows an account such as `'app'@'%'`.
    let is_sql = names::is_upper_case(&scan.text[keyword.clone()])
        || scan.text[..keyword.start].ends_with("' ");
    let rest = skip_blanks(&scan.text[keyword.end..]);
    let value = Quote::strip(rest)
        .filter(|_| is_sql)
        .map(|_| syntax::value(rest));
    if let Some(value) = value.filter(|it| !values::is_placeholder(it)) {
        scan.add(value);
    }
}

/// Takes all of the text, if it is a credential under this name.
pub(super) fn whole_value(scan: &mut Scan<'_>, name: &str) {
    let Some(kind) = names::kind(name) else {
        return;
    };
    let name = Name {
        text: name,
        kind,
        before: "",
        quote: None,
    };
    match scan.text.starts_with("[\"") {
        true => take(scan, name, Tie::Equals, scan.text),
        false => take_literal(scan, name, scan.text.trim()),
    }
}

fn name_around(text: &str, keyword: Range<usize>) -> Option<(Name<'_>, &str)> {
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
        || !rest.starts_with(|it| " \t\r\n=:\"'`\\>%*]()\u{1b}".contains(it))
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

/// How the name is tied to a value, and the text from that value on.
fn tie<'a>(name: Name<'_>, rest: &'a str) -> Option<(Tie, &'a str)> {
    if let Some(value) = paired_value(name, rest) {
        return Some((Tie::Equals, value));
    }
    // A header as a tuple.
    let is_header = name.kind != Kind::Password && name.text.contains('-')
        || matches!(name.kind, Kind::Authorization);
    // A variable with its value or its default, unlike two names of variables.
    let is_variable = names::is_upper_case(name.text)
        && (rest.strip_prefix(','))
            .is_some_and(|it| values::is_mixed(syntax::value(probe(skip_blanks(it)))));
    let is_first_item = name
        .before
        .trim_end_matches(['\'', '"', '\\', 'b'])
        .ends_with('(');
    if (is_header || is_variable) && is_first_item && name.quote.is_some() && rest.starts_with(',')
    {
        return Some((Tie::Equals, skip_blanks(&rest[1..])));
    }
    if name.text.ends_with("Auth") && rest.starts_with('(') {
        return Some((Tie::Equals, rest));
    }
    // Such as `settings["password"] = …` and `**Password**: …`.
    let rest = rest.strip_prefix("**").unwrap_or(rest);
    let is_subscript = name.quote.is_some() || name.before.ends_with('[');
    let rest = rest
        .strip_prefix(']')
        .filter(|_| is_subscript)
        .unwrap_or(rest);
    let sign = skip_blanks(rest);
    let is_spaced = sign.len() < rest.len();
    if sign.starts_with("==") || sign.starts_with("::") || sign.starts_with("://") {
        return None;
    }
    let strip = |signs: &[&str]| signs.iter().find_map(|it| sign.strip_prefix(it));
    if let Some(value) = strip(&["=>", ":=", "=", "%3D", "%3d"]) {
        return match is_spaced || sign.starts_with("=>") {
            true => Some((Tie::Spaced, skip_blanks(value))),
            false if names::is_upper_case(name.text) => Some((Tie::Variable, value)),
            false if value.starts_with(' ') => Some((Tie::Sentence, skip_blanks(value))),
            false => Some((Tie::Equals, value)),
        };
    }
    if let Some(value) = strip(&[":** ", ":"]) {
        let value = skip_blanks(value);
        return Some(match (after_type(value), block_scalar(value)) {
            (Some(value), _) => (Tie::Spaced, value),
            (_, Some(value)) => (Tie::Variable, value),
            _ => (Tie::Colon, value),
        });
    }
    // A row of a table.
    if let Some(value) = strip(&["| "]).filter(|_| name.before.ends_with("| ")) {
        return Some((Tie::Sentence, skip_blanks(value)));
    }
    if let Some(value) = rest
        .strip_prefix('>')
        .filter(|_| name.before.ends_with('<'))
    {
        return Some((Tie::Equals, value));
    }
    if name.text.starts_with('-') {
        // In a list of arguments, the value is the next item.
        let value = match name.quote {
            Some(_) => Some(syntax::skip_space(rest.strip_prefix(',')?)),
            None => is_spaced.then_some(sign),
        };
        return Some((Tie::Equals, value.filter(|it| !it.starts_with('-'))?));
    }
    if !is_spaced || name.quote.is_some() || name.kind == Kind::Ambiguous {
        return None;
    }
    let link = leading(probe(sign), char::is_alphabetic);
    let linked = sign[link.len()..].trim_start_matches(':');
    match is_among(LINKS, link) && linked.starts_with(' ') {
        true => Some((Tie::Sentence, skip_blanks(linked))),
        false => Some((Tie::Sentence, sign)),
    }
}

/// The value in `Optional[str] = value`, which follows a name and a colon in typed code.
fn after_type(text: &str) -> Option<&str> {
    let is_part = |it: char| it.is_ascii_alphabetic() || " _.|&[]<>".contains(it);
    let annotation = leading(probe(text), is_part);
    let is_one = annotation.replace(" | ", "").trim_end().split(' ').count() == 1;
    let value = text[annotation.len()..].strip_prefix("= ");
    value.filter(|_| is_one && annotation.ends_with(' '))
}

/// The first line of YAML's block scalar.
fn block_scalar(text: &str) -> Option<&str> {
    let rest = text
        .strip_prefix(['|', '>'])?
        .trim_start_matches(['-', '+']);
    let is_break = rest
        .trim_start_matches('\\')
        .starts_with(['\n', '\r', 'n', 'r']);
    Some(syntax::skip_space(rest)).filter(|value| is_break && value.len() < rest.len())
}

/// The value of `name: TOKEN, value: …`, as in Kubernetes, HAR files, OTLP's attributes and
/// the calls by which an agent fills in a form.
fn paired_value<'a>(name: Name<'_>, rest: &'a str) -> Option<&'a str> {
    let label = name.before.trim_end_matches([' ', '"', '\'', '\\', '#']);
    let label = label.strip_suffix([':', '='])?;
    let label = label.trim_end_matches(['"', '\'', '\\']);
    if ![
        "name", "Name", "key", "Key", "selector", "field", "element", "label",
    ]
    .iter()
    .any(|it| label.ends_with(it))
    {
        return None;
    }
    let field = |text: &'a str, names: &str| {
        let text = syntax::skip_space(text.strip_prefix([',', '{']).unwrap_or(text));
        let text = Quote::strip(text).map_or(text, |(_, rest)| rest);
        let word = leading(probe(text), char::is_alphabetic);
        let text = &text[word.len()..];
        let text = Quote::strip(text).map_or(text, |(_, rest)| rest);
        let value = skip_blanks(text.strip_prefix([':', '='])?);
        is_among(names, word).then_some(value)
    };
    let value = field(rest, "value text")?;
    Some(field(value, "stringValue").unwrap_or(value))
}

/// Takes the value that `text` starts with, if it is a credential.
fn take(scan: &mut Scan<'_>, name: Name<'_>, tie: Tie, text: &str) {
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
        if ends_string(rest) && !(name.quote == Some(quote) && tie == Tie::Colon) {
            return;
        }
        let Some(value) = quote.content(rest) else {
            return take_bare(
                scan,
                Name {
                    quote: None,
                    ..name
                },
                tie,
                rest,
            );
        };
        let is_word = name.kind == Kind::Password && !value.contains(' ');
        // In `secret "db-login" not found`, it is the name of one.
        let is_named = tie == Tie::Sentence
            && probe(scan.after(value))
                .trim_start_matches(['\\', '"', '\''])
                .starts_with(" not found");
        if !is_named && (tie != Tie::Sentence || is_word || fits(name, tie, value, "")) {
            take_literal(scan, name, value);
        }
        if listed.is_some() {
            take_further_items(scan, name, scan.after(value));
        }
        return;
    }
    let is_header = tie != Tie::Sentence && name.quote.is_none();
    let is_taken = match name.kind {
        Kind::Cookie if text.starts_with('{') => headers::cookie_object(scan, text),
        Kind::Cookie if is_header => headers::cookies(scan, listed.unwrap_or(text)),
        Kind::Authorization if is_header => headers::authorization(scan, listed.unwrap_or(text)),
        _ => false,
    };
    if !is_taken {
        take_bare(scan, name, tie, text);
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

fn take_literal(scan: &mut Scan<'_>, name: Name<'_>, value: &str) {
    let is_taken = match name.kind {
        Kind::Cookie => headers::cookies(scan, value),
        Kind::Authorization => headers::authorization(scan, value),
        _ => false,
    };
    if !is_taken && fits(name, Tie::Literal, value, "") {
        scan.add(value);
    }
}

fn take_bare(scan: &mut Scan<'_>, name: Name<'_>, tie: Tie, text: &str) {
    // After a JSON key, this is a number, a constant, a list or an object.
    if let Some(quote) = name.quote.filter(|it| it.is_double()) {
        let word = leading(text, |it| it.is_ascii_alphanumeric() || "+-.".contains(it));
        let is_whole_number = word.bytes().all(|byte| byte.is_ascii_digit());
        if is_whole_number && fits(name, Tie::Literal, word, "") {
            return scan.add_quoted(word, Some(quote));
        }
        let is_json = word.parse::<f64>().is_ok() || is_among("true false null", word);
        if is_json || text.starts_with(['{', '[']) {
            return;
        }
    }
    if let Some(value) = spaced_password(name, tie, probe(text)) {
        return scan.add(value);
    }
    let test = |value: &str| fits(name, tie, value, &text[value.len()..]);
    if let Some(value) = bare_if(text, test) {
        scan.add(value);
    }
}

/// A password without quotes that holds a space or a semicolon. A connection string, or a line of
/// YAML or of the environment, shows where it ends.
fn spaced_password<'a>(name: Name<'_>, tie: Tie, text: &'a str) -> Option<&'a str> {
    let line = syntax::line(text);
    let is_connection = tie != Tie::Colon && name.before.ends_with(';');
    let value = match line.strip_prefix('{') {
        _ if name.kind != Kind::Password => return None,
        Some(braced) if is_connection => {
            braced
                .split_once('}')
                .filter(|it| values::is_mixed(it.0) || it.0.contains(';'))?
                .0
        }
        _ if is_connection => {
            line.split_once(';')
                .filter(|it| it.0.contains(' ') && !it.0.contains('='))?
                .0
        }
        _ if (tie == Tie::Colon
            || tie == Tie::Variable && !values::is_mixed(syntax::bare(line)))
            && syntax::is_line_start(name.before) =>
        {
            let is_plain = |word: &str| {
                word.chars()
                    .all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
                    && !values::is_ordinary_word(word)
                    && !names::is_secret_name(word)
            };
            (line.contains(' ') && line.split(' ').all(is_plain)).then_some(line)?
        }
        _ => return None,
    };
    (!values::is_placeholder(value) && !values::is_sentence(value)).then_some(value)
}

/// Whether `value`, which `after` follows, is a credential.
fn fits(name: Name<'_>, tie: Tie, value: &str, after: &str) -> bool {
    if value.len() < PASSWORD_BYTES {
        return false;
    }
    let looks_so = match name.kind {
        Kind::Password => fits_password(tie, value, after),
        Kind::Ambiguous => {
            let is_query = name.before.ends_with(['?', '&']) && value.len() >= LONG_BYTES;
            values::is_random(value)
                || is_query && values::is_mixed(value) && values::has_digit(value)
        }
        Kind::Token | Kind::Authorization | Kind::Cookie => fits_token(name, tie, value, after),
    };
    let is_folder = || value.starts_with('/') && name.text.eq_ignore_ascii_case("pwd");
    let repeats_name = || value.eq_ignore_ascii_case(name.text.trim_start_matches('-'));
    let is_code = || match tie {
        Tie::Literal | Tie::Variable => false,
        _ => repeats_name() || values::is_code(value, after, tie == Tie::Spaced),
    };
    looks_so
        && !values::is_placeholder(value)
        && !values::is_ordinary_word(value)
        && !values::is_location(value)
        && !is_folder()
        && !is_code()
}

fn fits_password(tie: Tie, value: &str, after: &str) -> bool {
    let is_long = value.len() >= WORD_BYTES;
    match tie {
        Tie::Literal => !values::is_sentence(value),
        Tie::Variable | Tie::Equals => true,
        Tie::Spaced => values::is_mixed(value) || !goes_on(after),
        Tie::Colon => {
            let is_no_word = is_long && !values::may_be_word(value);
            let stands_out = values::is_mixed(value) || is_no_word || !goes_on(after);
            stands_out && !values::is_error_name(value) && !after.starts_with(':')
        }
        Tie::Sentence => value.len() >= TOKEN_BYTES && is_credential_in_prose(value),
    }
}

fn fits_token(name: Name<'_>, tie: Tie, value: &str, after: &str) -> bool {
    let is_count = values::is_number(value) && !value.chars().all(|it| it.is_ascii_digit());
    if value.len() < TOKEN_BYTES || value.contains(char::is_whitespace) || is_count {
        return false;
    }
    let stands_out = values::is_mixed(value) || value.len() >= LONG_BYTES;
    let is_long = value.len() >= WORD_BYTES;
    match tie {
        Tie::Literal | Tie::Variable | Tie::Equals => stands_out || is_long,
        Tie::Spaced if stands_out => values::has_digit(value) || !value.contains('_'),
        Tie::Spaced => !values::may_be_word(value) && !goes_on(after),
        Tie::Colon => {
            // In `unexpected token: identifier`, the name is the end of a phrase.
            let is_key = syntax::is_line_start(name.before) || name.text.contains(['_', '-', ' ']);
            let ends_field = is_key && is_long && !goes_on(after);
            let is_no_word = name.kind == Kind::Token && !values::may_be_word(value);
            (stands_out || ends_field || is_no_word)
                && !values::is_error_name(value)
                && (is_key || !values::is_pascal_case(value))
        }
        // Such as `ENV API_TOKEN value`.
        Tie::Sentence if name.text.contains('_') && !goes_on(after) => {
            is_credential_in_prose(value) || !values::may_be_word(value)
        }
        Tie::Sentence => value.len() >= LONG_BYTES && is_credential_in_prose(value),
    }
}

/// A sentence also puts names of things after `password` and `token`, and these have no digit.
fn is_credential_in_prose(value: &str) -> bool {
    let is_pair = value.trim_end_matches('=').contains('=') || value.contains("://");
    !is_pair && (values::is_random(value) || values::is_mixed(value) && values::has_digit(value))
}

/// Whether another word follows, as in a sentence.
fn goes_on(after: &str) -> bool {
    let next = leading(probe(skip_blanks(after)), is_name_part);
    let rest = &skip_blanks(after)[next.len()..];
    after.starts_with(' ') && !next.is_empty() && !rest.starts_with([':', '='])
}

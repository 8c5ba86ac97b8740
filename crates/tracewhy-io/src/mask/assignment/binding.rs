//! The syntax between a name and its value.

use super::name::Name;
use crate::mask::names::{self, Kind, is_among};
use crate::mask::syntax::{self, Quote, leading, probe, skip_blanks};
use crate::mask::values;

/// What a sentence may put between a name and its value.
const LINKS: &str = "is was to of provided";

/// How a value is bound to its name. The looser the binding, the more the value must look the part.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Binding {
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

/// How the name is bound to a value, and the text from that value on.
pub(super) fn binding<'a>(name: Name<'_>, rest: &'a str) -> Option<(Binding, &'a str)> {
    if let Some(value) = paired_value(name, rest) {
        return Some((Binding::Equals, value));
    }
    // A header as a tuple.
    let is_header = name.kind != Kind::Password && name.text.contains('-')
        || matches!(name.kind, Kind::Authorization);
    // A variable with its value or its default, unlike two names of variables.
    let is_variable = names::is_upper_case(name.text)
        && (rest.strip_prefix(','))
            .is_some_and(|next| values::is_mixed(syntax::value(probe(skip_blanks(next)))));
    let is_first_item = name
        .before
        .trim_end_matches(['\'', '"', '\\', 'b'])
        .ends_with('(');
    if (is_header || is_variable) && is_first_item && name.quote.is_some() && rest.starts_with(',')
    {
        return Some((Binding::Equals, skip_blanks(&rest[1..])));
    }
    if name.text.ends_with("Auth") && rest.starts_with('(') {
        return Some((Binding::Equals, rest));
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
    let strip = |signs: &[&str]| signs.iter().find_map(|known| sign.strip_prefix(known));
    if let Some(value) = strip(&["=>", ":=", "=", "%3D", "%3d"]) {
        return match is_spaced || sign.starts_with("=>") {
            true => Some((Binding::Spaced, skip_blanks(value))),
            false if names::is_upper_case(name.text) => Some((Binding::Variable, value)),
            false if value.starts_with(' ') => Some((Binding::Sentence, skip_blanks(value))),
            false => Some((Binding::Equals, value)),
        };
    }
    if let Some(value) = strip(&[":** ", ":"]) {
        let value = skip_blanks(value);
        return Some(match (after_type(value), block_scalar(value)) {
            (Some(value), _) => (Binding::Spaced, value),
            (_, Some(value)) => (Binding::Variable, value),
            _ => (Binding::Colon, value),
        });
    }
    // A row of a table.
    if let Some(value) = strip(&["| "]).filter(|_| name.before.ends_with("| ")) {
        return Some((Binding::Sentence, skip_blanks(value)));
    }
    if let Some(value) = rest
        .strip_prefix('>')
        .filter(|_| name.before.ends_with('<'))
    {
        return Some((Binding::Equals, value));
    }
    if name.text.starts_with('-') {
        // In a list of arguments, the value is the next item.
        let value = match name.quote {
            Some(_) => Some(syntax::skip_space(rest.strip_prefix(',')?)),
            None => is_spaced.then_some(sign),
        };
        return Some((
            Binding::Equals,
            value.filter(|value| !value.starts_with('-'))?,
        ));
    }
    if !is_spaced || name.quote.is_some() || name.kind == Kind::Ambiguous {
        return None;
    }
    let link = leading(probe(sign), char::is_alphabetic);
    let linked = sign[link.len()..].trim_start_matches(':');
    match is_among(LINKS, link) && linked.starts_with(' ') {
        true => Some((Binding::Sentence, skip_blanks(linked))),
        false => Some((Binding::Sentence, sign)),
    }
}

/// The value in `Optional[str] = value`, which follows a name and a colon in typed code.
fn after_type(text: &str) -> Option<&str> {
    let is_part = |next: char| next.is_ascii_alphabetic() || " _.|&[]<>".contains(next);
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
    .any(|ending| label.ends_with(ending))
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

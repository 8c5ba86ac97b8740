//! A value that its name gives away: `password=…`, `"token": "…"`, `--api-key …` and their like.

mod binding;
mod extent;
mod name;
mod plausible;

use std::ops::Range;

use self::binding::{Binding, binding};
use self::extent::{take, take_literal};
use self::name::{Name, name_around};
use super::find::Scan;
use super::names::{self, Kind};
use super::syntax::{self, Quote, probe, skip_blanks};
use super::{nearby, values};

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
    if let Some((binding, value)) = binding(name, syntax::skip_colours(rest)) {
        take(scan, name, binding, syntax::skip_colours(value));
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
    if let Some(value) = value.filter(|value| !values::is_placeholder(value)) {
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
        true => take(scan, name, Binding::Equals, scan.text),
        false => take_literal(scan, name, scan.text.trim()),
    }
}

//! The credentials in the values of HTTP headers.

use std::ops::Range;

use super::find::Scan;
use super::names::is_among;
use super::syntax::{self, Quote, bare_if, is_name_part, leading, probe, skip_blanks};
use super::values;

/// After one of these, even a plain word is a credential.
const SCHEMES: &str = "apikey api-key basic bearer bot key negotiate ntlm oauth ssws token";
/// What `Set-Cookie` says about a cookie.
const COOKIE_ATTRIBUTES: &str = "domain expires max-age path priority samesite";
/// A shorter value after an unknown scheme, or after a lone `Bearer`, is taken for a word.
const MIXED_BYTES: usize = 8;
const PLAIN_BYTES: usize = 16;

fn stands_out(value: &str) -> bool {
    let is_long = value.len() >= PLAIN_BYTES && !values::is_error_name(value);
    is_long || value.len() >= MIXED_BYTES && values::is_mixed(value)
}

/// The rule for `Bearer` without the name of its header.
pub(super) fn bearer_token(scan: &mut Scan<'_>, keyword: Range<usize>) {
    let rest = skip_blanks(&scan.text[keyword.end..]);
    let test = |value: &str| {
        stands_out(value) && !values::is_placeholder(value) && !values::is_code(value, "", true)
    };
    if let Some(value) = bare_if(rest, test) {
        scan.add(value);
    }
}

/// Takes what follows the scheme that `text` starts with. Returns whether there is a scheme.
pub(super) fn authorization(scan: &mut Scan<'_>, text: &str) -> bool {
    let scheme = leading(probe(text), is_name_part);
    let rest = &text[scheme.len()..];
    let Some(rest) = rest.strip_prefix(' ').or(rest.strip_prefix("%20")) else {
        return false;
    };
    if scheme.is_empty() || values::is_random(scheme) {
        return false;
    }
    let (rest, is_known) = (skip_blanks(rest), is_among(SCHEMES, scheme));
    if parameters(scan, rest, ',', "") {
        return true;
    }
    let test = |value: &str| {
        let is_word = values::is_ordinary_word(value) || is_among(SCHEMES, value);
        let is_named = scheme.starts_with(char::is_uppercase) && !values::may_be_word(value);
        (is_known && !is_word || is_named || stands_out(value)) && !values::is_placeholder(value)
    };
    let value = match Quote::strip(rest) {
        Some(_) => Some(syntax::value(rest)).filter(|it| test(it)),
        None => bare_if(rest, test),
    };
    value.inspect(|value| scan.add(value)).is_some() || is_known
}

/// Takes the value of each cookie in `a=1; b=2`. Returns whether there is one.
pub(super) fn cookies(scan: &mut Scan<'_>, text: &str) -> bool {
    parameters(scan, text, ';', COOKIE_ATTRIBUTES)
}

/// The same for `{"a": "1", "b": "2"}`.
pub(super) fn cookie_object<'a>(scan: &mut Scan<'a>, text: &str) -> bool {
    let string = |scan: &Scan<'a>, text: &'a str, sign: &[char]| {
        let text = syntax::skip_space(syntax::skip_space(text).strip_prefix(sign)?);
        let (quote, rest) = Quote::strip(text).filter(|it| !syntax::ends_string(it.1))?;
        let content = quote.content(rest)?;
        Some((content, Quote::strip(scan.after(content))?.1))
    };
    let mut text = scan.after(&text[..0]);
    while let Some((name, rest)) = string(scan, text, &['{', ','])
        && let Some((value, rest)) = string(scan, rest, &[':'])
    {
        // A schema describes cookies with the same syntax.
        let is_word = values::is_ordinary_word(value) || value.contains(' ');
        if !is_word && !is_among(COOKIE_ATTRIBUTES, name) && !values::is_placeholder(value) {
            scan.add(value);
        }
        text = rest;
    }
    true
}

/// Takes the values of `name=value` pairs, except those named in `harmless`. Returns whether `text`
/// starts with a pair.
fn parameters(scan: &mut Scan<'_>, mut text: &str, separator: char, harmless: &str) -> bool {
    let mut has_pair = false;
    loop {
        let name = leading(probe(text), |it| is_name_part(it) || "$%".contains(it));
        // Base64 ends in `=` too.
        let Some(rest) = text[name.len()..]
            .strip_prefix('=')
            .filter(|rest| !name.is_empty() && !rest.starts_with('='))
        else {
            return has_pair;
        };
        let value_in = |text| match Quote::strip(text) {
            Some(_) => syntax::value(text),
            None => syntax::bare(leading(text, |it| {
                it != separator && !it.is_whitespace() && it != '"'
            })),
        };
        let start = value_in(probe(rest));
        let is_secret = !is_among(harmless, name) && !values::is_placeholder(start);
        let value = if is_secret { value_in(rest) } else { start };
        let is_quoted = Quote::strip(rest).is_some_and(|it| Quote::strip(it.1).is_some());
        let is_cleared = separator == ';' && (is_quoted || rest.starts_with(separator));
        if value.is_empty() && !has_pair && !is_cleared {
            return false;
        }
        has_pair = true;
        if is_secret {
            scan.add(value);
        }
        let end = scan.offset(value) + value.len() - scan.offset(rest);
        let after = &rest[end..];
        let after = after.strip_prefix(']').unwrap_or(after);
        let after = Quote::strip(rest)
            .and(Quote::strip(after))
            .map_or(after, |it| it.1);
        match after.strip_prefix(separator) {
            Some(next) => text = skip_blanks(next),
            None => return true,
        }
    }
}

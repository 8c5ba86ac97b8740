//! A random-looking value near the name of a credential, whatever syntax lies between them.

use super::find::Scan;
use super::names::is_among;
use super::syntax::{self, is_name_part};
use super::values;

/// How far from the name a value is looked for.
const NEAR_BYTES: usize = 160;
/// Under these names a value is still that of the credential. Under any other it is something else.
const HOLDERS: &str = "default input_value parameters text value";

/// Takes the first such value in `after`, which follows a name.
pub(super) fn after_name(scan: &mut Scan<'_>, after: &str) {
    take(scan, &after[..after.floor_char_boundary(NEAR_BYTES)], after);
}

/// Takes what `echo` pipes into the command whose option follows `before`.
pub(super) fn piped(scan: &mut Scan<'_>, before: &str) {
    let echoed = last_near(before, " | ").and_then(|pipe| {
        let last_word = before[..pipe].rfind(' ')? + 1;
        let echo = last_near(&before[..last_word], "echo ")?;
        before[echo..pipe].strip_prefix("echo ")
    });
    let value = echoed.map(|it| syntax::value(it.strip_prefix("-n ").unwrap_or(it)));
    if let Some(value) = value.filter(|it| !values::is_placeholder(it)) {
        scan.add(value);
    }
}

/// Where `part` last starts near the end of `text`.
fn last_near(text: &str, part: &str) -> Option<usize> {
    let start = text.ceil_char_boundary(text.len().saturating_sub(NEAR_BYTES));
    Some(start + text[start..].rfind(part)?)
}

/// `near` is the start of `text`. A value may go on past it.
fn take(scan: &mut Scan<'_>, near: &str, text: &str) {
    let starts = near.match_indices([' ', '\'', '"']).map(|(at, _)| at + 1);
    for start in starts {
        let is_part = |it: char| it.is_ascii_alphanumeric() || "_-+".contains(it);
        let value = syntax::leading(syntax::probe(&text[start..]), is_part);
        let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
        let is_alone = !text[start + value.len()..].starts_with(['/', '.', '@', '(', ':']);
        // Ids in hexadecimal or in one case are common near any word.
        let is_varied = has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
        if is_alone && is_varied && has(u8::is_ascii_digit) && is_unbroken(value) {
            if !has_own_name(&text[..start]) {
                scan.add(syntax::leading(&text[start..], is_part));
            }
            return;
        }
    }
}

/// Unlike `call_9xK…` and `Model-v2-Large`, whose prefixes say what they are.
fn is_unbroken(value: &str) -> bool {
    values::is_random(syntax::leading(value, char::is_alphanumeric))
}

/// Whether `before` ends in a name that ties the value to something else, as `request id: ` does.
fn has_own_name(before: &str) -> bool {
    let is_filler = |it: char| " '\"\\".contains(it);
    let before = before.trim_end_matches(is_filler);
    let tied = before
        .strip_suffix([':', '='])
        .map(|it| it.trim_end_matches(is_filler));
    let name = tied
        .unwrap_or(before)
        .rsplit(|it| !is_name_part(it))
        .next()
        .unwrap_or_default();
    name.eq_ignore_ascii_case("id")
        || tied.is_some() && !name.is_empty() && !is_among(HOLDERS, name)
}

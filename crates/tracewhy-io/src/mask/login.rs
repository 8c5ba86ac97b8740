//! A token that a command takes as a positional argument, as in `vault login TOKEN`.

use std::ops::Range;

use super::find::Scan;
use super::syntax::{self, Quote, is_word_start, probe, skip_blanks};
use super::values;

/// How many options may stand before the token.
const MOST_OPTIONS: usize = 8;

const VAULT: &[&str] = &[
    "login",
    "unwrap",
    "operator unseal",
    "token lookup",
    "token renew",
    "token revoke",
];
/// Programs, with the subcommands whose argument is always a credential.
const PROGRAMS: [(&str, &[&str]); 4] = [
    ("vault", VAULT),
    ("bao", VAULT),
    ("cargo", &["login"]),
    ("wandb", &["login"]),
];

pub(super) fn programs() -> Vec<&'static str> {
    PROGRAMS.iter().map(|(name, _)| *name).collect()
}

/// The rule for the name of one of these programs.
pub(super) fn known_program(scan: &mut Scan<'_>, keyword: Range<usize>) {
    let program = &scan.text[keyword.clone()];
    let known = PROGRAMS.iter().find(|(name, _)| *name == program);
    let Some((_, subcommands)) = known.filter(|_| is_word_start(&scan.text[..keyword.start]))
    else {
        return;
    };
    let rest = subcommands.iter().find_map(|subcommand| {
        (subcommand.split(' ')).try_fold(scan.after(program), |rest, wanted| {
            let word = syntax::value(probe(next_argument(rest)?));
            (word == wanted).then(|| scan.after(word))
        })
    });
    let is_token = |value: &str| {
        value.len() >= values::WORD_BYTES && values::is_mixed(value) && values::has_digit(value)
    };
    if let Some(rest) = rest {
        take(scan, rest, is_token);
    }
}

/// The rule for `login` after any other program. A host, a user's name or an id may also follow
/// it, and those are in one letter case or do not look random.
pub(super) fn any_program(scan: &mut Scan<'_>, keyword: Range<usize>) {
    let (before, rest) = (&scan.text[..keyword.start], &scan.text[keyword.end..]);
    if before.ends_with(' ') && rest.starts_with(' ') {
        take(scan, rest, looks_like_key);
    }
}

fn looks_like_key(value: &str) -> bool {
    values::is_random(value)
        && value.contains(char::is_lowercase)
        && value.contains(char::is_uppercase)
        && !values::is_pascal_case(value)
}

/// Takes the first argument in `rest` that is no option, if it passes `is_token`.
fn take<'a>(scan: &mut Scan<'a>, mut rest: &'a str, is_token: fn(&str) -> bool) {
    let mut may_be_option_value = false;
    for _ in 0..MOST_OPTIONS {
        let Some(argument) = next_argument(rest) else {
            return;
        };
        let word = syntax::value(probe(argument));
        let is_option = word.starts_with('-');
        let is_other = is_option
            || word.trim_end_matches('=').contains(['=', ':', '@'])
            || values::is_placeholder(word)
            || values::is_location(word);
        let fits = if may_be_option_value {
            looks_like_key
        } else {
            is_token
        };
        if !is_other && fits(word) {
            return scan.add(syntax::value(argument));
        }
        if !is_option && !may_be_option_value {
            return;
        }
        may_be_option_value = is_option && !word.contains('=');
        rest = scan.after(word);
    }
}

/// The text from the next argument on, in a command line or in a list of arguments.
fn next_argument(rest: &str) -> Option<&str> {
    let closed = Quote::strip(rest).map(|(_, rest)| rest);
    match closed.and_then(|rest| rest.strip_prefix(',')) {
        Some(list) => Some(syntax::skip_space(list)).filter(|item| Quote::strip(item).is_some()),
        None => closed.unwrap_or(rest).strip_prefix(' ').map(skip_blanks),
    }
}

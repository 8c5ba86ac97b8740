//! Whether a value is plausible as a credential, given its name and how it is bound to that.

use super::binding::Binding;
use super::name::Name;
use crate::mask::names::Kind;
use crate::mask::syntax::{self, is_name_part, leading, probe, skip_blanks};
use crate::mask::values::{self, WORD_BYTES};

/// The shortest values that count as a password, and as a token.
const PASSWORD_BYTES: usize = 3;
const TOKEN_BYTES: usize = 6;
/// Hardly any word of a sentence is this long.
const LONG_BYTES: usize = 16;

/// Whether `value`, which `after` follows, is a credential.
pub(super) fn fits(name: Name<'_>, binding: Binding, value: &str, after: &str) -> bool {
    if value.len() < PASSWORD_BYTES {
        return false;
    }
    let looks_so = match name.kind {
        Kind::Password => fits_password(binding, value, after),
        Kind::Ambiguous => {
            let is_query = name.before.ends_with(['?', '&']) && value.len() >= LONG_BYTES;
            values::is_random(value)
                || is_query && values::is_mixed(value) && values::has_digit(value)
        }
        Kind::Token | Kind::Authorization | Kind::Cookie => fits_token(name, binding, value, after),
    };
    let is_folder = || value.starts_with('/') && name.text.eq_ignore_ascii_case("pwd");
    let repeats_name = || value.eq_ignore_ascii_case(name.text.trim_start_matches('-'));
    let is_code = || match binding {
        Binding::Literal | Binding::Variable => false,
        _ => repeats_name() || values::is_code(value, after, binding == Binding::Spaced),
    };
    looks_so
        && !values::is_placeholder(value)
        && !values::is_ordinary_word(value)
        && !values::is_location(value)
        && !is_folder()
        && !is_code()
}

fn fits_password(binding: Binding, value: &str, after: &str) -> bool {
    let is_long = value.len() >= WORD_BYTES;
    match binding {
        Binding::Literal => !values::is_sentence(value),
        Binding::Variable | Binding::Equals => true,
        Binding::Spaced => values::is_mixed(value) || !goes_on(after),
        Binding::Colon => {
            let is_no_word = is_long && !values::may_be_word(value);
            let stands_out = values::is_mixed(value) || is_no_word || !goes_on(after);
            stands_out && !values::is_error_name(value) && !after.starts_with(':')
        }
        Binding::Sentence => value.len() >= TOKEN_BYTES && is_credential_in_prose(value),
    }
}

fn fits_token(name: Name<'_>, binding: Binding, value: &str, after: &str) -> bool {
    let is_count = values::is_number(value) && !value.bytes().all(|byte| byte.is_ascii_digit());
    if value.len() < TOKEN_BYTES || value.contains(char::is_whitespace) || is_count {
        return false;
    }
    let stands_out = values::is_mixed(value) || value.len() >= LONG_BYTES;
    let is_long = value.len() >= WORD_BYTES;
    match binding {
        Binding::Literal | Binding::Variable | Binding::Equals => stands_out || is_long,
        Binding::Spaced if stands_out => values::has_digit(value) || !value.contains('_'),
        Binding::Spaced => !values::may_be_word(value) && !goes_on(after),
        Binding::Colon => {
            // In `unexpected token: identifier`, the name is the end of a phrase.
            let is_key = syntax::is_line_start(name.before) || name.text.contains(['_', '-', ' ']);
            let ends_field = is_key && is_long && !goes_on(after);
            let is_no_word = name.kind == Kind::Token && !values::may_be_word(value);
            (stands_out || ends_field || is_no_word)
                && !values::is_error_name(value)
                && (is_key || !values::is_pascal_case(value))
        }
        // Such as `ENV API_TOKEN value`.
        Binding::Sentence if name.text.contains('_') && !goes_on(after) => {
            is_credential_in_prose(value) || !values::may_be_word(value)
        }
        Binding::Sentence => value.len() >= LONG_BYTES && is_credential_in_prose(value),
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

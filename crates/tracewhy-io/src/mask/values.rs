//! What a value looks like: a credential, a stand-in for one, code, or a word of a sentence.

use super::names::{self, is_among};
use super::syntax::leading;

/// What follows a credential's name in messages, schemas and manuals, in the place of its value.
const ORDINARY_WORDS: &str = "a an and any are argument as at authentication authorization basic \
    be bearer bool boolean bytes by can cannot changed contains could default denied did \
    disabled does drop empty enabled error expected expired fail failed failure false field file flag \
    for found from has have header hidden if in include incorrect int integer invalid is it keep \
    malformed masked may mismatch missing must needed new nil no none not null number object of \
    off ok omit on option optional or parameter passed permission please prompt provided \
    redacted refused rejected required revoked same-origin set should skipped str string \
    success text the to too true unauthorized undefined unknown unset updated valid value was \
    when will with wrong yes your";
/// One of these makes a compound such as `invalid_grant` the name of an error.
const ERROR_WORDS: &str = "denied error expired failed found invalid missing required revoked";
/// How the longer words of a message mostly end, as in `malformed` and `identifier`.
const WORD_ENDINGS: &str = "al ble ce ch ed ent er ing ion ive ly or ous ry ss ts ty ure word";
/// Where code usually reads its settings from.
const OWNERS: &str = "args cfg config ctx data env opts options os params process req request \
    secrets self settings this user var";
/// A shorter value cannot be told from an id or a name by its looks.
const RANDOM_BYTES: usize = 16;
/// The codes of errors, bookings and coupons are mostly shorter.
const SHORT_RANDOM_BYTES: usize = 12;
/// A name with a number in it, such as `sha256sum`, has fewer.
const RANDOM_SWITCHES: usize = 3;
/// A shorter run of letters is most likely a word.
pub(super) const WORD_BYTES: usize = 8;

pub(super) fn is_ordinary_word(value: &str) -> bool {
    is_among(ORDINARY_WORDS, value)
}

/// Whether it may be a word of a message or a variable's name, as `unavailable` and `new_value` may.
pub(super) fn may_be_word(value: &str) -> bool {
    let has_ending = WORD_ENDINGS
        .split(' ')
        .any(|ending| value.ends_with(ending));
    let is_plain = value
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || it == '-');
    value.len() < WORD_BYTES || has_ending || !is_plain || is_ordinary_word(value)
}

/// Such as `invalid_grant` or `ExpiredSignatureError`.
pub(super) fn is_error_name(value: &str) -> bool {
    let is_compound = || value.split(['_', '-']).any(|it| is_among(ERROR_WORDS, it));
    !has_digit(value) && (value.ends_with("Error") || value.ends_with("Exception") || is_compound())
}

/// Such as `DeadlineExceeded`, which a message may well go on with.
pub(super) fn is_pascal_case(value: &str) -> bool {
    let mut words = value.split(|it: char| it.is_ascii_uppercase());
    let is_word = |rest: &str| !rest.is_empty() && rest.chars().all(|it| it.is_ascii_lowercase());
    words.next() == Some("") && words.clone().count() > 1 && words.all(is_word)
}

/// Several words that read as a description or a message, and not as a passphrase.
pub(super) fn is_sentence(value: &str) -> bool {
    let mut words = value.split_whitespace();
    let first = words.next().unwrap_or_default();
    let is_telling = |word: &str| is_ordinary_word(word) || names::is_secret_name(word);
    let opens_so = first.starts_with(char::is_uppercase) || is_ordinary_word(first);
    opens_so && words.next().is_some() && value.split_whitespace().any(is_telling)
}

/// What stands where a value will be or was: `$TOKEN`, `{{ key }}`, `<password>`, `***` or a mark.
pub(super) fn is_placeholder(value: &str) -> bool {
    let is_label = |rest: &str| {
        let label = leading(rest, |it| !")]}>%".contains(it));
        !has_digit(label) || names::is_upper_case(label)
    };
    let is_name = |rest: &str| rest.chars().all(|it| it.is_alphanumeric() || it == '_');
    let is_template = match value.as_bytes() {
        [b'$', b'{' | b'(', ..] | [b'{', b'{', ..] | [b'=', b'{', b'{', ..] => true,
        [b'$', ..] => is_name(&value[1..]) && is_label(&value[1..]),
        [b'<' | b'{' | b'[' | b'(' | b'%', ..] => is_label(&value[1..]),
        _ => false,
    };
    let is_blanked = value
        .chars()
        .all(|it| !it.is_alphanumeric() || "xX".contains(it));
    let word = value.trim_matches(['_', '*']);
    let is_example = word.get(..5).is_some_and(|it| is_among("your_ your-", it));
    is_template
        || is_blanked
        || is_example
        || word.eq_ignore_ascii_case("redacted")
        || value.starts_with('…')
        || value.contains(super::MARK)
}

/// Whether a value without quotes is an expression, such as `request.password` or `getenv(…)`.
/// `is_spaced` says that it was assigned as in code, with spaces around the sign.
pub(super) fn is_code(value: &str, after: &str, is_spaced: bool) -> bool {
    let value = value.trim_start_matches(['&', '*', '!']);
    let path = leading(value, |it| it.is_ascii_alphanumeric() || "_.:".contains(it));
    let rest = &value[path.len()..];
    if path.is_empty() || is_random(path) || path.starts_with(|it: char| it.is_ascii_digit()) {
        return false;
    }
    if rest.starts_with(['(', '[', '<']) {
        let is_closed = |text: &str| text.contains([')', ']', '>', '"', '\'']);
        return rest.len() == 1 || is_closed(rest) || is_closed(super::syntax::probe(after));
    }
    let is_argument = after.starts_with([',', ')', '}']) || rest.starts_with(')');
    let names_secret = names::is_secret_name(path) && !has_digit(path);
    (rest.is_empty() || rest.starts_with(')'))
        && match path.split_once(['.', ':']) {
            Some((owner, _)) => {
                is_among(OWNERS, owner) || names_secret || is_spaced && !has_digit(path)
            }
            None => names_secret && (is_spaced || is_argument || names::is_upper_case(path)),
        }
}

/// The path of a file or the address of a page, such as one that holds the credential.
pub(super) fn is_location(value: &str) -> bool {
    let is_rooted = ["/", "./", "../", "~/"]
        .iter()
        .any(|it| value.starts_with(it));
    let is_plain = |it: char| it.is_ascii_lowercase() || "/._-~".contains(it);
    let is_page = value.starts_with("http://") || value.starts_with("https://");
    is_page || is_rooted && value.chars().filter(|&it| is_plain(it)).count() * 4 > value.len() * 3
}

pub(super) fn is_number(value: &str) -> bool {
    let digits = value.trim_end_matches(['%', 'm', 's']);
    has_digit(digits)
        && digits
            .chars()
            .all(|it| it.is_ascii_digit() || ".,-+/".contains(it))
}

pub(super) fn has_digit(value: &str) -> bool {
    value.contains(|it: char| it.is_ascii_digit())
}

/// Whether it is no word and no number: it mixes letters with digits, with symbols, or with capitals.
pub(super) fn is_mixed(value: &str) -> bool {
    let inner = value.trim_end_matches(['!', '?']);
    let has_symbol = inner.contains(|it| "!@#$%^&*+=~".contains(it));
    let humps = changes(value, |a, b| {
        a.is_ascii_lowercase() && b.is_ascii_uppercase()
    });
    let has_letter = value.contains(char::is_alphabetic) && !is_number(value);
    has_letter && (has_digit(value) || has_symbol || humps >= 2)
}

/// Whether it looks drawn at random, unlike `order-2030-01-31` or `getUserAccountName`.
pub(super) fn is_random(value: &str) -> bool {
    let is_encoded = |it: char| it.is_ascii_alphanumeric() || "+/=_.~%:-".contains(it);
    if value.len() < RANDOM_BYTES || !value.chars().all(is_encoded) || value.contains("://") {
        return false;
    }
    let switches = switches(value);
    let humps = changes(value, |a, b| {
        a.is_ascii_lowercase() && b.is_ascii_uppercase()
    });
    switches >= RANDOM_SWITCHES || (humps + switches) * 5 >= value.len()
}

/// The same for a value that is too short for [`is_random`]. It must be one run, and no number.
pub(super) fn is_short_random(value: &str) -> bool {
    let is_run = value.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !value.starts_with("0x");
    is_run && value.len() >= SHORT_RANDOM_BYTES && switches(value) >= RANDOM_SWITCHES
}

/// How often a letter and a digit are neighbours.
fn switches(value: &str) -> usize {
    changes(value, |a, b| {
        a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && a.is_ascii_digit() != b.is_ascii_digit()
    })
}

/// How many neighbouring bytes pass `test`.
fn changes(value: &str, test: impl Fn(u8, u8) -> bool) -> usize {
    let pairs = value.as_bytes().windows(2);
    pairs.filter(|pair| test(pair[0], pair[1])).count()
}

//! The secret mask: it replaces each credential in a text with a mark such as `[secret-3fa9]`.
//!
//! Equal values get equal marks, so a changed credential still shows as a change. Masking a masked
//! text changes nothing, and JSON stays valid, however often it was escaped. Mask a text before it
//! is cut, wrapped or escaped, since a part of a credential cannot be recognised.

mod assignment;
mod commands;
mod email;
mod encoded;
mod find;
mod headers;
mod json;
mod keywords;
mod known;
mod login;
mod names;
mod nearby;
mod query;
mod shapes;
mod syntax;
mod values;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_64;

pub use self::email::mask_emails;
use self::find::Found;
pub use self::json::{each_string, mask_json, mask_value};
pub use self::known::Secrets;
pub use self::names::is_secret_name;

/// How every mark starts.
const MARK: &str = "[secret-";
/// A mark can change how its neighbours read, so a text is masked again until it stays the same.
const MOST_PASSES: usize = 8;

/// Masks the credentials in `text`.
///
/// ```
/// use tracewhy_io::mask::mask;
///
/// assert!(mask("mysql --password swordfish").starts_with("mysql --password [secret-"));
/// assert_eq!(mask("max_tokens=4096"), "max_tokens=4096");
/// ```
pub fn mask(text: &str) -> Cow<'_, str> {
    mask_named("", text)
}

/// Masks the value of a setting, a field or an attribute. Its name may say that all of it is secret.
pub fn mask_named<'a>(name: &str, value: &'a str) -> Cow<'a, str> {
    Secrets::default().mask(name, value)
}

/// As [`mask`], in place.
pub fn mask_in_place(text: &mut String) {
    if let Cow::Owned(masked) = mask(text) {
        *text = masked;
    }
}

/// The marks in a masked text, in order.
pub fn marks(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(MARK).filter_map(|(at, _)| {
        let rest = &text[at + MARK.len()..];
        let end = rest.find(|it: char| !it.is_ascii_hexdigit() && it != '-')?;
        (rest[end..].starts_with(']')).then(|| &text[at..=at + MARK.len() + end])
    })
}

/// A mask under which no two values share a mark, for texts that will be compared with each other.
///
/// A mark is short, so that it says little about its value. Where two collide, the later one gets a
/// number, as in `[secret-3fa9-2]`.
#[derive(Debug, Default)]
pub struct DistinctMask {
    /// The mark of each value.
    given: HashMap<String, String>,
    reserved: HashSet<String>,
}

impl DistinctMask {
    /// Keeps the marks that `text` holds already from being given to any value.
    pub fn reserve(&mut self, text: &str) {
        self.reserved.extend(marks(text).map(str::to_owned));
    }

    /// As [`mask_named`], and also masks the `known` values.
    pub fn mask<'a>(&mut self, name: &str, value: &'a str, known: &Secrets) -> Cow<'a, str> {
        masked(name, value, known, &mut |secret| {
            let given = self.given.entry(secret.to_owned()).or_insert_with(|| {
                let (mut free, mut number) = (mark(secret), 1);
                while !self.reserved.insert(free.clone()) {
                    number += 1;
                    free = format!("{MARK}{:04x}-{number}]", digest(secret));
                }
                free
            });
            given.clone()
        })
    }
}

/// Its first hexadecimal place is always a digit, so that log patterns take a mark for a value.
fn digest(secret: &str) -> u16 {
    (xxh3_64(secret.as_bytes()) % 0xa000) as u16
}

fn mark(secret: &str) -> String {
    format!("{MARK}{:04x}]", digest(secret))
}

fn masked<'a>(
    name: &str,
    text: &'a str,
    known: &Secrets,
    mark: &mut dyn FnMut(&str) -> String,
) -> Cow<'a, str> {
    let mut text = Cow::Borrowed(text);
    for _ in 0..MOST_PASSES {
        let mut found = find::credentials(name, &text);
        known.find(&text, &mut found);
        if found.is_empty() {
            break;
        }
        text = Cow::Owned(replaced(&text, found, mark));
    }
    text
}

/// Findings that overlap become one mark.
fn replaced(text: &str, mut found: Vec<Found>, mark: &mut dyn FnMut(&str) -> String) -> String {
    found.sort_by_key(|it| it.range.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });
    let (mut masked, mut from) = (String::with_capacity(text.len()), 0);
    for Found { range, quote } in found {
        let quote = quote.map(|it| it.to_string()).unwrap_or_default();
        masked.extend([&text[from..range.start], &quote]);
        masked.extend([mark(&text[range.clone()]), quote]);
        from = range.end;
    }
    masked + &text[from..]
}

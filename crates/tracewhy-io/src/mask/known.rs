//! Values that are known to be credentials, and so are masked wherever they stand.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::find::{self, Found};
use super::names::{self, Kind};
use super::{mark, masked, replaced, values};

/// A shorter value may well stand elsewhere as a word or an id. A word that shares this many bytes
/// with a credential is a partial echo of it.
const TELLING_BYTES: usize = 8;

/// A set of known credentials.
#[derive(Default)]
pub struct Secrets {
    values: Vec<String>,
    /// Finds those that are long enough to be told from other text.
    searcher: Option<AhoCorasick>,
}

/// The credentials in this process's environment, which the programs that it runs inherit and echo.
pub(super) fn environment() -> &'static Secrets {
    static ENVIRONMENT: LazyLock<Secrets> = LazyLock::new(|| {
        let secrets = std::env::vars_os().filter_map(|(name, value)| {
            let (name, value) = (name.into_string().ok()?, value.into_string().ok()?);
            let value = value.trim();
            let is_named = names::kind(&name).is_some_and(|kind| kind != Kind::Ambiguous);
            let is_place = value.starts_with(['/', '.', '~']) || value.contains("://");
            (is_named && !is_place && is_distinctive(value)).then(|| value.to_owned())
        });
        Secrets::new(secrets)
    });
    &ENVIRONMENT
}

/// Whether the value is unlikely to mean anything else. `postgres` is a password and also a service.
fn is_distinctive(value: &str) -> bool {
    let is_plain = !value.contains(['"', '\\']) && !value.contains(super::MARK);
    let is_long_word = value.len() >= 2 * TELLING_BYTES && value.chars().all(char::is_alphabetic);
    is_plain && value.len() >= TELLING_BYTES && (values::is_mixed(value) || is_long_word)
}

impl Secrets {
    /// These values, whatever they look like.
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let values: BTreeSet<_> = values.into_iter().filter(|it| !it.is_empty()).collect();
        let telling = Vec::from_iter(values.iter().filter(|it| it.len() >= TELLING_BYTES));
        let searcher = (!telling.is_empty()).then(|| AhoCorasick::new(telling).ok());
        Self {
            searcher: searcher.flatten(),
            values: values.into_iter().collect(),
        }
    }

    /// The credentials in texts that belong together, each with its name or an empty one. So a
    /// password that one message names is also masked where another only quotes it.
    ///
    /// None if the texts need no masking at all.
    pub fn found_in<'a>(texts: impl IntoIterator<Item = (&'a str, &'a str)>) -> Option<Self> {
        let mut values = Vec::new();
        for (name, text) in texts {
            let found = find::credentials(name, text).into_iter();
            values.extend(found.map(|it| &text[it.range]));
        }
        let distinctive = values.iter().filter(|value| is_distinctive(value));
        (!values.is_empty()).then(|| Self::new(distinctive.map(|&value| value.to_owned())))
    }

    /// As [`mask_named`](super::mask_named), and also masks these values.
    pub fn mask<'a>(&self, name: &str, text: &'a str) -> Cow<'a, str> {
        masked(name, text, self, &mut mark)
    }

    /// Masks these values alone, in a text that must otherwise stay as it is.
    pub fn mask_only(&self, text: &mut String) {
        let mut found = Vec::new();
        self.find(text, &mut found);
        if !found.is_empty() {
            *text = replaced(text, found, &mut mark);
        }
    }

    /// Whether a word gives away any part of one, as a server does that echoes a key's ends.
    pub fn is_echoed_by(&self, word: &str) -> bool {
        let is_part = |secret: &String| match secret.len() < TELLING_BYTES {
            true => word.match_indices(secret).any(|(at, _)| {
                let (before, after) = (&word[..at], &word[at + secret.len()..]);
                !before.ends_with(char::is_alphanumeric)
                    && !after.starts_with(char::is_alphanumeric)
            }),
            false => (secret.as_bytes().windows(TELLING_BYTES))
                .filter_map(|part| str::from_utf8(part).ok())
                .any(|part| word.contains(part)),
        };
        let is_starred = word.contains("***");
        self.values.iter().any(|it| is_starred || is_part(it))
    }

    pub(super) fn find(&self, text: &str, found: &mut Vec<Found>) {
        let Some(searcher) = &self.searcher else {
            return;
        };
        for echo in searcher.find_overlapping_iter(text) {
            let (mut range, quote) = (echo.range(), None);
            // The value may start with the letter of an escape, which must stay whole.
            let before = &text[..range.start];
            let is_escape = before.ends_with('\\')
                && text[range.clone()].starts_with(['n', 'r', 't', 'b', 'f', '/']);
            range.start += usize::from(is_escape);
            found.push(Found { range, quote });
        }
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

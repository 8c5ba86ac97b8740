//! Keys, and keeping them out of whatever a server sends back.

use std::fmt;

use serde_json::Value;

const HIDDEN: &str = "[hidden]";
/// A shorter key is a stand-in, such as `none`, which a reply may well use as a word. A word of an
/// error that shares this many bytes with a secret is a partial echo of it.
const TELLING_BYTES: usize = 8;
/// The most characters of a server's message that an error quotes.
const QUOTED: usize = 300;

/// An API key. It cannot be shown or read back.
#[derive(Clone)]
pub struct Key(pub(crate) String);

impl Key {
    /// Space around the key, such as the line break at the end of a file, is dropped.
    pub fn new(key: impl AsRef<str>) -> Self {
        Self(key.as_ref().trim().to_owned())
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HIDDEN)
    }
}

/// Every credential of an endpoint, the longest first.
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn new(mut secrets: Vec<String>) -> Self {
        secrets.retain(|secret| !secret.is_empty());
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    pub(crate) fn hide(&self, text: &mut String) {
        for secret in self.0.iter().filter(|it| it.len() >= TELLING_BYTES) {
            if text.contains(secret) {
                *text = text.replace(secret, HIDDEN);
            }
        }
    }

    pub(crate) fn hide_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.hide(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Object(entries) => {
                for (mut key, mut item) in std::mem::take(entries) {
                    self.hide(&mut key);
                    self.hide_in(&mut item);
                    entries.insert(key, item);
                }
            }
            _ => {}
        }
    }

    /// The start of a server's message, on one line, without any word that gives a secret away.
    pub(crate) fn quote(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.hide(&mut text);
        let words = text.split(|it: char| it.is_whitespace() || it.is_control());
        let words = words.filter(|word| !word.is_empty()).take(QUOTED);
        let words = words.map(|word| if self.is_told_by(word) { HIDDEN } else { word });
        let line = Vec::from_iter(words).join(" ");
        match line.char_indices().nth(QUOTED) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None => line,
        }
    }

    fn is_told_by(&self, word: &str) -> bool {
        // A server that masks a key still shows its ends.
        let is_masked = word.contains("***");
        let has = |secret: &String| match secret.len() < TELLING_BYTES {
            true => word.match_indices(secret).any(|(at, _)| {
                let (before, after) = (&word[..at], &word[at + secret.len()..]);
                !before.ends_with(char::is_alphanumeric)
                    && !after.starts_with(char::is_alphanumeric)
            }),
            false => (secret.as_bytes().windows(TELLING_BYTES))
                .filter_map(|part| str::from_utf8(part).ok())
                .any(|part| word.contains(part)),
        };
        self.0.iter().any(|secret| is_masked || has(secret))
    }
}

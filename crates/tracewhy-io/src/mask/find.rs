//! One pass over a text for the words that a credential follows, and the rule for each of them.

use std::ops::Range;
use std::sync::LazyLock;

use super::keywords::Keywords;
use super::syntax::Quote;
use super::{assignment, commands, encoded, headers, known, login, names, query, shapes};

/// A URL inside the query of another is encoded once more. Deeper than this, it is not decoded.
const MOST_DECODINGS: usize = 3;

/// A credential's place in a text.
#[derive(Debug)]
pub(super) struct Found {
    pub(super) range: Range<usize>,
    /// What its mark must be wrapped in, since it takes the place of a JSON number.
    pub(super) quote: Option<Quote>,
}

/// A text, and the credentials found in it so far.
pub(super) struct Scan<'a> {
    pub(super) text: &'a str,
    found: Vec<Found>,
}

impl<'a> Scan<'a> {
    /// Where `part`, a slice of the text, starts.
    pub(super) fn offset(&self, part: &str) -> usize {
        part.as_ptr() as usize - self.text.as_ptr() as usize
    }

    /// All that follows `part`.
    pub(super) fn after(&self, part: &str) -> &'a str {
        &self.text[self.offset(part) + part.len()..]
    }

    /// Notes that `part`, a slice of the text, is a credential.
    pub(super) fn add(&mut self, part: &str) {
        self.add_quoted(part, None);
    }

    /// How many credentials have been found.
    pub(super) fn count(&self) -> usize {
        self.found.len()
    }

    pub(super) fn add_quoted(&mut self, part: &str, quote: Option<Quote>) {
        let start = self.offset(part);
        if !part.is_empty() {
            let range = start..start + part.len();
            self.found.push(Found { range, quote });
        }
    }
}

/// Looks around a keyword, which is at this range of the text.
type Rule = fn(&mut Scan<'_>, Range<usize>);

static KEYWORDS: LazyLock<Keywords<Rule>> = LazyLock::new(|| {
    let table: [(Vec<&str>, Rule); 12] = [
        (names::STEMS.into(), assignment::named_value),
        (vec!["identified by"], assignment::sql_password),
        (vec!["bearer "], headers::bearer_token),
        (commands::programs(), commands::password_option),
        (login::programs(), login::known_program),
        (vec!["login"], login::any_program),
        (query::names(), query::random_value),
        (shapes::prefixes(), shapes::provider_key),
        (vec!["://", r":\/\/"], shapes::url_login),
        (vec!["@tcp("], shapes::dsn_login),
        (vec![":thin:"], shapes::oracle_login),
        (vec!["key-----", "key block-----"], shapes::private_key),
    ];
    let entries = table
        .iter()
        .flat_map(|(words, rule)| words.iter().map(|word| (*word, *rule)));
    Keywords::new(entries.collect())
});

/// The credentials in `text`, which is the value of `name` unless that is empty. They may overlap.
pub(super) fn credentials(name: &str, text: &str) -> Vec<Found> {
    search(name, text, MOST_DECODINGS)
}

fn search(name: &str, text: &str, decodings: usize) -> Vec<Found> {
    let found = Vec::new();
    let mut scan = Scan { text, found };
    let mut has_keyword = false;
    KEYWORDS.each(name, |_, _| has_keyword = true);
    if has_keyword {
        assignment::whole_value(&mut scan, name);
    }
    KEYWORDS.each(text, |keyword, rule| {
        let last = scan.found.last();
        if !last.is_some_and(|it| it.range.contains(&keyword.start)) {
            rule(&mut scan, keyword);
        }
    });
    known::environment().find(text, &mut scan.found);
    for word in encoded::words(text).take_while(|_| decodings > 0) {
        let found = search("", &word.text, decodings - 1);
        if !found.is_empty() {
            let origins = word.origins();
            for Found { range, .. } in found {
                scan.add(&text[origins[range.start]..origins[range.end]]);
            }
        }
    }
    scan.found
}

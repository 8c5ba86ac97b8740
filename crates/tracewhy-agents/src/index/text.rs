//! Texts reduced to what two runs can be compared on.

use xxhash_rust::xxh3::xxh3_64;

/// How much of a text makes its wording. Placeholders and error messages are shorter.
const WORDING_CHARACTERS: usize = 120;
/// How much of a result or an argument is quoted.
pub const QUOTED: usize = 80;
/// Shorter values occur by chance in any text.
pub const SHORTEST_VALUE: usize = 3;
/// A token with this many hexadecimal digits is an id or a clock reading, and differs in every run.
const VOLATILE_DIGITS: usize = 16;
/// A smaller number is no time since 1970.
const EARLIEST_EPOCH_SECONDS: f64 = 1e9;

/// A short text with its hash, by which it is compared.
#[derive(Debug, Clone, Default)]
pub struct Label {
    pub text: String,
    /// Never zero, which stands for "any".
    pub hash: u64,
}

impl Label {
    pub fn new(text: impl Into<String>) -> Self {
        let text = text.into();
        let hash = hash(&text);
        Self { text, hash }
    }
}

impl PartialEq for Label {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}

fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes()) | 1
}

/// The start of a text, on one line.
pub fn excerpt(text: &str, characters: usize) -> String {
    let mut shown = String::new();
    let words = text.split_whitespace();
    let mut spaced = words
        .flat_map(|word| " ".chars().chain(word.chars()))
        .skip(1);
    shown.extend(spaced.by_ref().take(characters));
    shown.extend(spaced.next().map(|_| '…'));
    shown
}

pub fn quote(text: &str) -> String {
    format!("\"{}\"", excerpt(text, QUOTED))
}

/// The start of a text, with `*` for each word that holds a digit.
pub fn wording(text: &str) -> Label {
    let start = excerpt(text, WORDING_CHARACTERS);
    let words = start.split(' ');
    let masked: Vec<_> = words.map(|w| if has_digit(w) { "*" } else { w }).collect();
    // A text of nothing but values has no wording in common with another.
    match masked.iter().any(|word| word.contains(char::is_alphabetic)) {
        true => Label::new(masked.join(" ")),
        false => Label::new(start),
    }
}

/// A hash of a text without its generated ids and fine clock readings.
pub fn stable_hash(text: &str) -> u64 {
    hash_without_ids(text, |_| false)
}

/// The same, but a long fraction counts. Within a run, it shows that a computed result has changed.
pub(super) fn strict_hash(text: &str) -> u64 {
    hash_without_ids(text, |token| {
        let number = str::from_utf8(token)
            .ok()
            .and_then(|token| token.parse::<f64>().ok());
        number.is_some_and(|number| number.abs() < EARLIEST_EPOCH_SECONDS)
    })
}

fn hash_without_ids(text: &str, is_value: fn(&[u8]) -> bool) -> u64 {
    let is_part = |byte: &u8| byte.is_ascii_hexdigit() || b"-:.T".contains(byte);
    let (mut kept, mut from, mut at) = (Vec::new(), 0, 0);
    for token in text.as_bytes().split(|byte| !is_part(byte)) {
        let is_long = token.len() >= VOLATILE_DIGITS && !is_value(token);
        if is_long && token.iter().filter(|b| b.is_ascii_hexdigit()).count() >= VOLATILE_DIGITS {
            kept.extend_from_slice(&text.as_bytes()[from..at]);
            from = at + token.len();
        }
        at += token.len() + 1;
    }
    if from == 0 {
        return hash(text);
    }
    kept.extend_from_slice(&text.as_bytes()[from..]);
    xxh3_64(&kept) | 1
}

/// The numbers, dates, ids and addresses in prose.
pub fn values(text: &str) -> impl Iterator<Item = &str> {
    let splits = |c: char| c.is_whitespace() || !c.is_ascii() || "()[]{}<>\"'`*|;=$".contains(c);
    let words = text.split(splits);
    let trimmed = words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    trimmed.filter(|word| word.len() > 1 && (has_digit(word) || word.contains('@')))
}

/// The names in lines such as `name: value`, also in a list.
pub fn line_names(text: &str) -> impl Iterator<Item = &str> {
    let is_name =
        |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_alphabetic() || c == '_');
    let lines = text.lines().map(|line| line.trim_start_matches([' ', '-']));
    lines
        .filter_map(|line| Some(line.split_once(':')?.0))
        .filter(is_name)
}

/// What a text looks like: its pattern if it is a date or a number, else what characters it has.
pub fn form(text: &str) -> String {
    let is_pattern = |c: char| c.is_ascii_digit() || " -/:.,TZ+".contains(c);
    if text.trim().is_empty() {
        "empty text".to_owned()
    } else if text.parse::<f64>().is_ok() && has_digit(text) {
        "a number in quotes".to_owned()
    } else if has_digit(text) && text.chars().all(is_pattern) {
        text.replace(|c: char| c.is_ascii_digit(), "9")
    } else {
        match (text.contains(char::is_whitespace), text.is_ascii()) {
            (false, true) => "text without spaces",
            (true, true) => "text with spaces",
            (false, false) => "text with non-ASCII characters",
            (true, false) => "text with spaces and non-ASCII characters",
        }
        .to_owned()
    }
}

/// The two texts around the place where they first differ.
pub fn differing_parts(one: &str, other: &str, characters: usize) -> [String; 2] {
    let same = one.bytes().zip(other.bytes()).take_while(|(a, b)| a == b);
    let lead = &one[..one.floor_char_boundary(same.count())];
    let early = lead.floor_char_boundary(lead.len().saturating_sub(characters / 3));
    let start = match lead[early..].find([' ', '\n', ',']) {
        Some(gap) if early > 0 => early + gap + 1,
        _ => early,
    };
    let is_short = one.len().max(other.len()) <= characters;
    let start = if is_short { 0 } else { start };
    let dots = if start > 0 { "…" } else { "" };
    [one, other].map(|text| format!("{dots}{}", excerpt(&text[start..], characters)))
}

/// A clause as the start of a sentence. A `name` that it starts with keeps its spelling.
pub fn capitalised(clause: &str, name: &str) -> String {
    let mut sentence = clause.to_owned();
    if let Some(first) = sentence.get_mut(..1).filter(|_| !clause.starts_with(name)) {
        first.make_ascii_uppercase();
    }
    sentence
}

/// Whether `text` has `part`, and not as a piece of a longer word or number.
pub fn mentions(text: &str, part: &str) -> bool {
    let joins = |a: Option<char>, b: Option<char>| {
        [a, b]
            .iter()
            .all(|c| c.is_some_and(|c| c.is_ascii_alphanumeric()))
    };
    text.match_indices(part).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + part.len()..]);
        !joins(before.chars().next_back(), part.chars().next())
            && !joins(part.chars().next_back(), after.chars().next())
    })
}

fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wording_leaves_out_values_unless_they_are_all_there_is() {
        assert_eq!(wording(" No  order\n#17 found").text, "No order * found");
        assert_eq!(wording("12.5").text, "12.5");
    }

    #[test]
    fn generated_ids_and_fine_times_do_not_count_as_a_difference() {
        let text = |id, time, total| format!(r#"{{"id":"{id}","at":"{time}","total":{total}}}"#);
        let (id, other_id) = (
            "0b1c2d3e-aaaa-4bbb-8ccc-0123456789ab",
            "ffffffff-1111-4222-9333-ba9876543210",
        );
        let one = stable_hash(&text(id, "2030-01-31T14:05:00.123Z", 5));
        let with = |time, total| stable_hash(&text(other_id, time, total));
        assert_eq!(one, with("2030-02-01T09:00:59.999Z", 5));
        assert_ne!(one, with("2030-01-31T14:05:00.123Z", 6));
        assert_ne!(
            stable_hash("2030-01-31T14:05:00"),
            stable_hash("2030-01-31T15:05:00")
        );
    }

    #[test]
    fn differing_parts_start_shortly_before_the_difference() {
        let text = |end| format!("{} é then {end}", "word ".repeat(50));
        let parts = differing_parts(&text("yes"), &text("no"), 30);
        assert_eq!(parts, ["…é then yes", "…é then no"]);
    }
}

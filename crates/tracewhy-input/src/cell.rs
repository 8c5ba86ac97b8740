//! A value as a file holds it, before anyone knows what it means.

use std::borrow::Cow;
use std::fmt;

use serde_json::Value as Json;
use tracewhy_model::{Attribute, Nanos, Value};

use crate::report::Damage;

/// How much of a bad value a message quotes.
const QUOTED_CHARS: usize = 48;

/// How exports spell a missing value, in any case.
const NULLS: &[&str] = &[
    "", "null", "none", "nil", "<nil>", "nan", "na", "n/a", "#n/a", "<na>", "\\n", "-",
];

/// One value.
#[derive(Debug, Clone, Copy, PartialEq)]
#[expect(missing_docs, reason = "the plain variants are their types")]
pub enum Cell<'a> {
    Null,
    Text(&'a str),
    Bytes(&'a [u8]),
    Int(i64),
    /// A whole number too large for `Int`.
    Big(u64),
    Float(f64),
    Bool(bool),
    /// A time whose unit the file's own types gave, in nanoseconds.
    Time(i64),
}

impl<'a> Cell<'a> {
    /// A whole number, as `Int` if it fits.
    #[inline]
    pub fn unsigned(value: u64) -> Self {
        i64::try_from(value).map_or(Self::Big(value), Self::Int)
    }

    /// The text of a text cell, and otherwise nothing.
    #[inline]
    pub fn str(self) -> &'a str {
        match self {
            Self::Text(text) => text,
            Self::Bytes(bytes) => str::from_utf8(bytes).unwrap_or_default(),
            _ => "",
        }
    }

    /// Any cell as text.
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Null => Cow::Borrowed(""),
            Self::Text(text) => Cow::Borrowed(text),
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes),
            _ => Cow::Owned(self.to_string()),
        }
    }

    /// Whether it is null, or any usual spelling of a missing value.
    #[inline]
    pub fn is_missing(self) -> bool {
        match self {
            Self::Null => true,
            Self::Float(value) => value.is_nan(),
            Self::Text(text) => is_one_of(text.trim_ascii(), NULLS),
            Self::Bytes(bytes) => bytes.is_empty(),
            _ => false,
        }
    }

    /// The finite number in the cell.
    #[inline]
    pub fn number(self) -> Option<f64> {
        let value = match self {
            Self::Int(value) => value as f64,
            Self::Big(value) => value as f64,
            Self::Float(value) => value,
            Self::Bool(value) => f64::from(value),
            Self::Text(_) | Self::Bytes(_) => self.str().trim_ascii().parse().ok()?,
            Self::Null | Self::Time(_) => return None,
        };
        value.is_finite().then_some(value)
    }

    /// Yes or no, from a word or a number.
    #[inline]
    pub fn flag(self) -> Option<bool> {
        tracewhy_model::yes_no::truth_value(self.str().trim_ascii())
            .or_else(|| self.number().map(|number| number != 0.0))
    }

    /// Says that this cell, which is the record's `what`, `has_problem`.
    #[cold]
    pub fn damage(self, what: &str, has_problem: impl fmt::Display) -> Damage {
        let text = self.text();
        if text.trim().is_empty() {
            format!("the {what} is missing")
        } else {
            format!("the {what} `{}` {has_problem}", excerpt(&text))
        }
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Null => Ok(()),
            Self::Text(text) => f.write_str(text),
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes).fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Big(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Bool(value) => value.fmt(f),
            Self::Time(nanos) => Nanos(nanos).fmt(f),
        }
    }
}

/// The start of `text`, safe to print on a terminal.
pub fn excerpt(text: &str) -> String {
    let text = tracewhy_io::mask::mask(text);
    let printable = |c: char| if c.is_control() { ' ' } else { c };
    let mut start: String = text.chars().take(QUOTED_CHARS).map(printable).collect();
    if text.chars().nth(QUOTED_CHARS).is_some() {
        start.push('…');
    }
    start
}

/// Whether `word` is among `words`, in any letter case.
#[inline]
pub fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// A [`Cell`] that can own its text.
#[derive(Debug, Clone, PartialEq)]
pub enum Scalar<'a> {
    /// A cell of the file.
    Borrowed(Cell<'a>),
    /// Text that had to be unescaped or rewritten.
    Owned(String),
    /// A list or a map, as JSON text.
    Nested(String),
}

impl Scalar<'_> {
    /// The value, where a list or a map is its JSON text.
    #[inline]
    pub fn cell(&self) -> Cell<'_> {
        match self {
            Self::Borrowed(cell) => *cell,
            Self::Owned(text) | Self::Nested(text) => Cell::Text(text),
        }
    }
}

impl Default for Scalar<'_> {
    fn default() -> Self {
        Self::Borrowed(Cell::Null)
    }
}

impl<'a> From<Cell<'a>> for Scalar<'a> {
    fn from(cell: Cell<'a>) -> Self {
        Self::Borrowed(cell)
    }
}

impl<'a> From<Cow<'a, str>> for Scalar<'a> {
    fn from(text: Cow<'a, str>) -> Self {
        match text {
            Cow::Borrowed(text) => Cell::Text(text).into(),
            Cow::Owned(text) => Self::Owned(text),
        }
    }
}

/// A named value.
#[derive(Debug, Clone, Default)]
pub struct Pair<'a> {
    /// Its name.
    pub key: Scalar<'a>,
    /// Its value.
    pub value: Scalar<'a>,
}

impl<'a> Pair<'a> {
    /// A value with a borrowed name.
    #[inline]
    pub fn new(key: &'a str, value: impl Into<Scalar<'a>>) -> Self {
        Self {
            key: Cell::Text(key).into(),
            value: value.into(),
        }
    }

    /// The name as text.
    #[inline]
    pub fn key(&self) -> &str {
        self.key.cell().str()
    }

    /// None for a null, and for bytes that are not text.
    #[inline]
    pub fn attribute(&self) -> Option<Attribute<'_>> {
        let value = match self.value.cell() {
            Cell::Null => return None,
            Cell::Text(text) => Value::Text(text),
            Cell::Bytes(bytes) => Value::Text(str::from_utf8(bytes).ok()?),
            Cell::Int(value) | Cell::Time(value) => Value::Int(value),
            Cell::Big(value) => Value::Float(value as f64),
            Cell::Float(value) => Value::Float(value),
            Cell::Bool(value) => Value::Bool(value),
        };
        Some(Attribute {
            key: self.key(),
            value,
        })
    }
}

/// The model's attributes for `groups`, or none when they are not `wanted`.
#[inline]
pub fn attributes<'a>(wanted: bool, groups: &[&'a [Pair<'a>]]) -> Vec<Attribute<'a>> {
    if !wanted {
        return Vec::new();
    }
    groups
        .iter()
        .copied()
        .flatten()
        .filter_map(Pair::attribute)
        .collect()
}

/// A list as JSON text.
pub fn json_list<'a>(items: impl Iterator<Item = Scalar<'a>>) -> Scalar<'static> {
    Scalar::Nested(items.map(|item| json(&item)).collect::<Json>().to_string())
}

/// A map as JSON text.
pub fn json_map(entries: &[Pair<'_>]) -> Scalar<'static> {
    let entries = entries.iter().map(|pair| (pair.key(), json(&pair.value)));
    Scalar::Nested(entries.collect::<Json>().to_string())
}

/// A value as JSON.
pub fn json(scalar: &Scalar<'_>) -> Json {
    match (scalar, scalar.cell()) {
        (Scalar::Nested(text), _) => serde_json::from_str(text).unwrap_or_default(),
        (_, Cell::Null) => Json::Null,
        (_, Cell::Int(value)) => value.into(),
        (_, Cell::Float(value)) => value.into(),
        (_, Cell::Bool(value)) => value.into(),
        (_, other) => other.to_string().into(),
    }
}

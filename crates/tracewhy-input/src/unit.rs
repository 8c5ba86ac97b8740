//! Units of time, and their spellings.

use std::str::FromStr;

/// A unit of time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// `ns`
    Nanoseconds,
    /// `us`
    Microseconds,
    /// `ms`
    Milliseconds,
    /// `s`
    Seconds,
}

const SPELLINGS: &[(Unit, &[&str])] = &[
    (
        Unit::Nanoseconds,
        &["ns", "nsec", "nano", "nanos", "nanosecond", "nanoseconds"],
    ),
    (
        Unit::Microseconds,
        &[
            "us",
            "µs",
            "μs",
            "usec",
            "micro",
            "micros",
            "microsecond",
            "microseconds",
        ],
    ),
    (
        Unit::Milliseconds,
        &[
            "ms",
            "msec",
            "milli",
            "millis",
            "millisecond",
            "milliseconds",
        ],
    ),
    (Unit::Seconds, &["s", "sec", "secs", "second", "seconds"]),
];

impl Unit {
    /// Its length in nanoseconds.
    pub const fn nanos(self) -> i64 {
        match self {
            Self::Nanoseconds => 1,
            Self::Microseconds => 1_000,
            Self::Milliseconds => 1_000_000,
            Self::Seconds => 1_000_000_000,
        }
    }

    /// The unit that `word` spells, in any letter case.
    pub fn named(word: &str) -> Option<Self> {
        let spells = |spellings: &[&str]| spellings.iter().any(|s| s.eq_ignore_ascii_case(word));
        SPELLINGS
            .iter()
            .find(|(_, spellings)| spells(spellings))
            .map(|&(unit, _)| unit)
    }
}

/// Text that names no [`Unit`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a unit of time; use ns, us, ms or s")]
pub struct UnitError(String);

impl FromStr for Unit {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        Self::named(text.trim()).ok_or_else(|| UnitError(text.into()))
    }
}

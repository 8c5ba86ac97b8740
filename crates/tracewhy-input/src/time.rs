//! Times and durations in the spellings that exporters and spreadsheets use.

use std::ops::Range;

use jiff::civil::DateTime;
use jiff::fmt::temporal::Pieces;
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::Offset;
use tracewhy_model::Nanos;

use crate::Unit;
use crate::cell::Cell;
use crate::report::Damage;

/// March 1973 to 2100. Within it an epoch's magnitude gives its unit; outside it lie the zeros,
/// overflows and wrong units that would stretch a recording over decades.
const PLAUSIBLE: Range<i64> = 100_000_000 * Nanos::SECOND..4_102_444_800 * Nanos::SECOND;
/// The same years as a spreadsheet stores them.
const PLAUSIBLE_DAYS: Range<f64> = 26_726.0..73_051.0;
/// A spreadsheet shows a long number with six digits or so, and saves what it shows.
const MIN_EXPONENT_DIGITS: usize = 15;

const DATES: &[&str] = &[
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d %Y",
    "%B %d %Y", "%d/%b/%Y",
];
/// The same digits as day first and as month first.
const TWO_WAY_DATES: &[[&str; 2]] = &[["%d/%m/%Y", "%m/%d/%Y"], ["%d-%m-%Y", "%m-%d-%Y"]];
const CLOCKS: &[&str] = &["%H:%M:%S%.f", "%I:%M:%S%.f %p", "%H:%M", "%I:%M %p"];
const ZONES: &[&str] = &["", " %z", "%z", " %:z", "%:z"];

/// Why a value is not a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message says what it means")]
pub enum TimeErrorKind {
    #[error("is not a time; write it as 2025-01-31T14:05:00Z or as a Unix epoch")]
    Unreadable,
    #[error("is not between 1973 and 2100")]
    Implausible,
    #[error(
        "is not between 1973 and 2100; if it is a spreadsheet's count of days, format it as a date"
    )]
    DayCount,
    #[error("could have the day or the month first; write it as YYYY-MM-DD")]
    Ambiguous,
    #[error("has lost its last digits, as in a spreadsheet; use the original export")]
    Rounded,
}

/// Text that [`parse_time`] cannot read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` {error}")]
pub struct TimeError {
    text: String,
    error: TimeErrorKind,
}

/// Reads RFC 3339 and other usual spellings of a time, or a Unix epoch in seconds, milliseconds,
/// microseconds or nanoseconds. A time without a zone is UTC.
///
/// ```
/// use tracewhy_input::parse_time;
///
/// assert_eq!(parse_time("2023-11-14 22:13:20")?, parse_time("1700000000000")?);
/// # Ok::<(), tracewhy_input::TimeError>(())
/// ```
pub fn parse_time(text: &str) -> Result<Nanos, TimeError> {
    instant(Cell::Text(text), None).map_err(|error| TimeError {
        text: text.into(),
        error,
    })
}

/// The time in `cell`, which is the record's `what`.
/// The time in `cell`, which is the record's `what`.
#[inline]
pub fn time(cell: Cell<'_>, unit: Option<Unit>, what: &str) -> Result<Nanos, Damage> {
    instant(cell, unit).map_err(|error| cell.damage(what, error))
}

/// Whether `cell` is a date and a clock time rather than an epoch.
pub fn is_written_out(cell: Cell<'_>) -> bool {
    matches!(cell, Cell::Time(_)) || cell.str().contains(':')
}

/// The time in `cell`. Without a `unit`, a number's size tells it.
#[inline]
pub fn instant(cell: Cell<'_>, unit: Option<Unit>) -> Result<Nanos, TimeErrorKind> {
    let nanos = match cell {
        Cell::Time(nanos) => Some(nanos),
        Cell::Int(count) => epoch(count, unit),
        Cell::Big(_) => None,
        Cell::Null | Cell::Bool(_) => return Err(TimeErrorKind::Unreadable),
        Cell::Text(_) | Cell::Bytes(_) | Cell::Float(_) => from_text(cell.text().trim(), unit)?,
    };
    nanos
        .filter(|nanos| PLAUSIBLE.contains(nanos))
        .map(Nanos)
        .ok_or_else(
            || match cell.number().is_some_and(|it| PLAUSIBLE_DAYS.contains(&it)) {
                true => TimeErrorKind::DayCount,
                false => TimeErrorKind::Implausible,
            },
        )
}

fn unit_by_magnitude(count: i64) -> Unit {
    [Unit::Nanoseconds, Unit::Microseconds, Unit::Milliseconds]
        .into_iter()
        .find(|unit| count >= PLAUSIBLE.start / unit.nanos())
        .unwrap_or(Unit::Seconds)
}

fn epoch(count: i64, unit: Option<Unit>) -> Option<i64> {
    count.checked_mul(unit.unwrap_or_else(|| unit_by_magnitude(count)).nanos())
}

/// None for a time that does not fit 64 bits.
fn from_text(text: &str, unit: Option<Unit>) -> Result<Option<i64>, TimeErrorKind> {
    if let Ok(count) = text.parse() {
        return Ok(epoch(count, unit));
    }
    let Ok(number) = text.parse::<f64>() else {
        return calendar(text).map(|nanos| nanos.try_into().ok());
    };
    if let Some((digits, _)) = text.split_once(['e', 'E'])
        && digits.len() < MIN_EXPONENT_DIGITS
    {
        return Err(TimeErrorKind::Rounded);
    }
    Ok(scaled(
        text,
        unit.unwrap_or_else(|| unit_by_magnitude(number as i64)),
    ))
}

/// A decimal count of `unit` in nanoseconds, without the rounding of a float where that can be avoided.
fn scaled(text: &str, unit: Unit) -> Option<i64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if let Ok(whole) = whole.parse::<u64>()
        && fraction.bytes().all(|byte| byte.is_ascii_digit())
    {
        let tenths = |nanos, digit| (nanos + i64::from(digit - b'0') * unit.nanos()) / 10;
        let part = fraction.bytes().rev().fold(0, tenths);
        return i64::try_from(whole)
            .ok()?
            .checked_mul(unit.nanos())?
            .checked_add(part);
    }
    scaled_float(text.parse().ok()?, unit)
}

fn scaled_float(count: f64, unit: Unit) -> Option<i64> {
    let nanos = (count * unit.nanos() as f64).round();
    (nanos.abs() < i64::MAX as f64).then_some(nanos as i64)
}

fn calendar(text: &str) -> Result<i128, TimeErrorKind> {
    if text.len() < "2025-1-1".len() {
        return Err(TimeErrorKind::Unreadable);
    }
    iso(text).map_or_else(|| loosely(text), Ok)
}

fn iso(text: &str) -> Option<i128> {
    let pieces = Pieces::parse(text).ok()?;
    if pieces.offset().is_none() && pieces.time_zone_annotation().is_some() {
        return None;
    }
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    at_offset(civil, pieces.to_numeric_offset())
}

fn at_offset(civil: DateTime, offset: Option<Offset>) -> Option<i128> {
    Some(
        offset
            .unwrap_or(Offset::UTC)
            .to_timestamp(civil)
            .ok()?
            .as_nanosecond(),
    )
}

fn loosely(text: &str) -> Result<i128, TimeErrorKind> {
    if let Ok(zoned) = rfc2822::parse(text) {
        return Ok(zoned.timestamp().as_nanosecond());
    }
    let text = tidy(text);
    if let Some(nanos) = iso(&text).or_else(|| DATES.iter().find_map(|date| spelled(&text, date))) {
        return Ok(nanos);
    }
    for formats in TWO_WAY_DATES {
        match formats.map(|date| spelled(&text, date)) {
            [Some(one), Some(other)] if one != other => return Err(TimeErrorKind::Ambiguous),
            [Some(nanos), _] | [_, Some(nanos)] => return Ok(nanos),
            [None, None] => {}
        }
    }
    Err(TimeErrorKind::Unreadable)
}

/// Drops what adds nothing: commas, Kibana's `@`, Go's monotonic clock and a redundant zone name.
fn tidy(text: &str) -> String {
    let mut words: Vec<&str> = Vec::new();
    for word in text
        .split_whitespace()
        .map(|word| word.trim_end_matches(','))
    {
        let follows_offset = words
            .last()
            .is_some_and(|last| last.starts_with(['+', '-']));
        if !(follows_offset || matches!(word, "@" | "UTC" | "GMT" | "Z") || word.starts_with("m="))
        {
            words.push(word);
        }
    }
    words.join(" ").replace(',', ".")
}

fn spelled(text: &str, date: &str) -> Option<i128> {
    let (day, length) = strtime::BrokenDownTime::parse_prefix(date, text).ok()?;
    let day = day.to_date().ok().filter(|day| day.year() >= 1000)?;
    let rest = text
        .get(length..)?
        .trim_start_matches([' ', 'T', ':'])
        .trim_end_matches('Z');
    if rest.is_empty() {
        return at_offset(day.into(), None);
    }
    CLOCKS.iter().find_map(|clock| {
        let (time, length) = strtime::BrokenDownTime::parse_prefix(clock, rest).ok()?;
        let zone = ZONES
            .iter()
            .find_map(|zone| strtime::parse(zone, rest.get(length..)?).ok())?;
        at_offset(day.to_datetime(time.to_time().ok()?), zone.offset())
    })
}

/// Splits `12.5ms` into its number and its unit.
pub fn split_unit(text: &str) -> Option<(&str, Unit)> {
    let number = text.trim_end_matches(char::is_alphabetic);
    Some((number.trim_end(), Unit::named(&text[number.len()..])?))
}

/// The length of a span that starts at `start`. A unit in the cell wins over `unit`.
#[inline]
pub fn duration(start: Nanos, cell: Cell<'_>, unit: Option<Unit>) -> Result<u64, Damage> {
    let nanos = match (cell, unit) {
        (Cell::Int(count), Some(unit)) => count.checked_mul(unit.nanos()),
        (Cell::Float(count), Some(unit)) => scaled_float(count, unit),
        _ => {
            let text = cell.str().trim();
            let count = split_unit(text).or(unit.map(|unit| (text, unit)));
            count.and_then(|(number, unit)| scaled(number, unit))
        }
    };
    match nanos {
        Some(..0) => Err(cell.damage("duration", "is negative")),
        Some(nanos) if nanos < PLAUSIBLE.end - start.0 => Ok(nanos.unsigned_abs()),
        None if unit.is_none() => Err(cell.damage("duration", "has no unit; give --duration-unit")),
        None if cell.number().is_none() => Err(cell.damage("duration", "is not a number")),
        _ => Err(cell.damage("duration", "ends after the year 2100")),
    }
}

/// The length of a span from `start` to the time in `end`.
#[inline]
pub fn until(start: Nanos, end: Cell<'_>, unit: Option<Unit>) -> Result<u64, Damage> {
    let nanos = time(end, unit, "end time")?.0 - start.0;
    nanos
        .try_into()
        .map_err(|_| end.damage("end time", "is before the start"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MOMENT: i64 = 1_700_000_000 * Nanos::SECOND;

    #[test]
    fn spellings_of_one_time_agree() {
        for text in [
            "2023-11-14T22:13:20.25Z",
            "2023-11-14 22:13:20.250",
            "2023-11-14 22:13:20,25",
            "2023-11-15T06:13:20.25+08:00",
            "2023-11-14 22:13:20.25+00",
            "2023-11-14 22:13:20.25 UTC",
            "2023-11-14 23:13:20.25 +0100 CET m=+0.11",
            "2023/11/14 22:13:20.25",
            "14.11.2023 22:13:20,25",
            "14/11/2023 22:13:20.25",
            "11/14/2023 10:13:20.25 PM",
            "Nov 14, 2023 @ 22:13:20.250",
            "14 November 2023 22:13:20.25",
            "1700000000.25",
            "1700000000250",
            "1700000000250000",
            " 1700000000250000000 ",
        ] {
            assert_eq!(parse_time(text), Ok(Nanos(MOMENT + 250_000_000)), "{text}");
        }
        assert_eq!(
            parse_time("Tue, 14 Nov 2023 22:13:20 GMT"),
            Ok(Nanos(MOMENT))
        );
        assert_eq!(
            parse_time("2023-11-14 22:13"),
            Ok(Nanos(MOMENT - 20 * Nanos::SECOND))
        );
    }

    #[test]
    fn doubtful_times_are_refused_with_their_cause() {
        for (text, error) in [
            ("01/02/2024 10:00:00", TimeErrorKind::Ambiguous),
            ("1.7E+18", TimeErrorKind::Rounded),
            ("-6795364578871345152", TimeErrorKind::Implausible),
            ("0", TimeErrorKind::Implausible),
            ("45244.926", TimeErrorKind::DayCount),
            ("99999999999999999999", TimeErrorKind::Implausible),
            ("0001-01-01T00:00:00Z", TimeErrorKind::Implausible),
            ("22:13", TimeErrorKind::Unreadable),
            ("2023-11-14 22:13:20 PST", TimeErrorKind::Unreadable),
            ("2023-11-14T22:13:20[Asia/Tokyo]", TimeErrorKind::Unreadable),
        ] {
            assert_eq!(
                parse_time(text).map_err(|error| error.error),
                Err(error),
                "{text}"
            );
        }
    }

    #[test]
    fn durations_keep_every_digit() {
        let read = |text, unit| duration(Nanos(MOMENT), Cell::Text(text), unit);
        assert_eq!(read("12.345678", Some(Unit::Milliseconds)), Ok(12_345_678));
        assert_eq!(read("1.5e3", Some(Unit::Microseconds)), Ok(1_500_000));
        assert_eq!(read("7 µs", None), Ok(7_000));
        assert!(
            read("-1", Some(Unit::Seconds))
                .unwrap_err()
                .contains("negative")
        );
        assert!(
            read("1e30", Some(Unit::Seconds))
                .unwrap_err()
                .contains("2100")
        );
    }
}

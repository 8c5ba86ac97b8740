//! Lists, numbers and times in words.

use jiff::Timestamp;
use tracewhy_model::{Nanos, Period, counted};

/// The first `limit` items, and then how many more there are.
pub fn first(mut items: impl Iterator<Item = String>, limit: usize) -> Vec<String> {
    let mut kept: Vec<String> = items.by_ref().take(limit).collect();
    match items.count() {
        0 => {}
        more => kept.push(format!("and {more} more")),
    }
    kept
}

/// Splits a claim such as `Own time: 2 ms → 9 ms (median)` after the colon. In a text of any other
/// form the second part is empty.
pub(crate) fn subject_and_figures(claim: &str) -> (&str, &str) {
    match claim.rsplit_once(": ") {
        Some((subject, figures)) if figures.contains('→') => (&claim[..=subject.len()], figures),
        _ => (claim, ""),
    }
}

/// How much data one side has, and when it was recorded.
pub fn period(period: &Period) -> String {
    let size = format!(
        "{}, {}",
        counted(period.traces, "trace"),
        counted(period.spans, "span")
    );
    let (Some(start), Some(end)) = (period.start, period.end) else {
        return size;
    };
    let same_day = utc(start, "%F") == utc(end, "%F");
    let end = utc(end, if same_day { "%T" } else { "%F %T" });
    format!("{size}, {} to {end} UTC", utc(start, "%F %T"))
}

/// A time in UTC, in a `strftime` format.
pub fn utc(time: Nanos, format: &str) -> String {
    match Timestamp::from_nanosecond(time.0.into()) {
        Ok(timestamp) => timestamp.strftime(format).to_string(),
        Err(_) => time.to_string(),
    }
}

/// A number with at least `digits` significant digits, and no zeros at the end of its fraction.
pub fn number(value: f64, digits: i32) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    let magnitude = value.abs().log10().floor() as i32;
    if !(-6..15).contains(&magnitude) {
        return format!("{value:.2e}");
    }
    let text = format!("{value:.*}", (digits - 1 - magnitude).max(0) as usize);
    if text.contains('.') {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    } else {
        text
    }
}

/// The [`first`] items with commas between them, unless there are none.
pub fn listed(items: impl Iterator<Item = String>, limit: usize) -> Option<String> {
    Some(first(items, limit).join(", ")).filter(|text| !text.is_empty())
}

//! Whether and when to try again.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use ureq::http::HeaderMap;

/// Whether the same request may do better later.
pub(crate) fn is_transient(status: u16, headers: &HeaderMap, body: &str) -> bool {
    match header(headers, "x-should-retry") {
        Some("true") if status >= 400 => true,
        Some("false") => false,
        // An empty account is reported like a rate limit, and does not pass.
        _ if status == 429 => !body.contains("insufficient_quota"),
        _ => matches!(status, 408 | 409 | 425 | 500 | 502..=504 | 520..),
    }
}

/// The wait that the server asks for.
pub(crate) fn advice(headers: &HeaderMap) -> Option<Duration> {
    let span = |name, unit: f64| {
        let amount = header(headers, name)?
            .parse::<f64>()
            .ok()
            .filter(|it| *it >= 0.0)?;
        Some(Duration::try_from_secs_f64(amount * unit).unwrap_or(Duration::MAX))
    };
    let date = |name| {
        DateTimeParser::new()
            .parse_timestamp(header(headers, name)?)
            .ok()
    };
    let until_date = || {
        // The server's own clock, since ours may differ.
        let now = date("date").unwrap_or_else(Timestamp::now);
        Some(
            date("retry-after")?
                .duration_since(now)
                .try_into()
                .unwrap_or_default(),
        )
    };
    span("retry-after-ms", 1e-3)
        .or_else(|| span("retry-after", 1.0))
        .or_else(until_date)
}

/// Doubles with each retry, less up to a quarter by chance so that threads spread out.
pub(crate) fn back_off(first: Duration, retries: u32, most: Duration) -> Duration {
    let wait = first
        .saturating_mul(2_u32.saturating_pow(retries))
        .min(most);
    let chance = (RandomState::new().hash_one(retries) % 256) as u32;
    wait - wait / 1024 * chance
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_comes_in_seconds_milliseconds_or_as_a_date() {
        const NOW: (&str, &str) = ("date", "Sun, 06 Nov 1994 08:49:37 GMT");
        for (given, millis) in [
            (&[("retry-after", "2")][..], Some(2000)),
            (
                &[("retry-after", "2"), ("retry-after-ms", "250")],
                Some(250),
            ),
            (
                &[NOW, ("retry-after", "Sun, 06 Nov 1994 08:49:44 GMT")],
                Some(7000),
            ),
            (&[("retry-after", "Sun, 06 Nov 1994 08:49:44 GMT")], Some(0)),
            (&[("retry-after", "1e999")], Some(Duration::MAX.as_millis())),
            (&[("retry-after", "-1")], None),
            (&[("retry-after", "NaN")], None),
            (&[NOW, ("retry-after", "soon")], None),
        ] {
            let pairs = given
                .iter()
                .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            assert_eq!(
                advice(&pairs.collect()).map(|it| it.as_millis()),
                millis,
                "{given:?}"
            );
        }
    }

    #[test]
    fn waits_double_up_to_the_limit() {
        let second = Duration::from_secs(1);
        for (retries, most) in [(0, second), (3, 8 * second), (99, 60 * second)] {
            let wait = back_off(second, retries, 60 * second);
            assert!((most * 3 / 4..=most).contains(&wait), "{wait:?}");
        }
    }
}

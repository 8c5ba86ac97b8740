//! Whether and when to try again.

use std::hash::{BuildHasher, RandomState};
use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use crate::header::HeaderMap;

/// An attempt that failed.
#[derive(Debug)]
pub struct Failure<E> {
    /// What went wrong, in the caller's terms.
    pub error: E,
    /// Whether the same request may succeed later.
    pub is_transient: bool,
    /// How long the server asks the client to wait.
    pub retry_after: Option<Duration>,
}

impl<E> Failure<E> {
    /// A failure that another attempt would only repeat.
    pub fn permanent(error: E) -> Self {
        Self {
            error,
            is_transient: false,
            retry_after: None,
        }
    }

    /// A failure that is worth another attempt.
    pub fn transient(error: E) -> Self {
        Self {
            is_transient: true,
            ..Self::permanent(error)
        }
    }

    /// A response with an error status, which says with its headers whether and when to retry.
    pub fn of_status(error: E, status: u16, headers: &HeaderMap) -> Self {
        Self {
            error,
            is_transient: matches!(status, 408 | 409 | 425 | 429 | 500 | 502..=504 | 520..),
            retry_after: retry_after(headers),
        }
    }
}

/// How often a transient failure is retried, and after what waits.
#[derive(Debug, Clone, Copy)]
pub struct RetryPolicy {
    /// How many attempts may follow the first.
    pub retries: u32,
    /// The wait before the first retry, if the server names none. It doubles each time.
    pub first_wait: Duration,
    /// The longest wait. If the server asks for more, there is no retry.
    pub max_wait: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self {
            retries: 3,
            first_wait: Duration::from_millis(500),
            max_wait: Duration::from_secs(60),
        }
    }
}

impl RetryPolicy {
    /// The first success or the last failure of `attempt`, which is given the error before it.
    pub fn run<T, E>(
        &self,
        mut attempt: impl FnMut(Option<&E>) -> Result<T, Failure<E>>,
    ) -> Result<T, Failure<E>> {
        let mut outcome = attempt(None);
        for retry in 0..self.retries {
            let Err(failure) = &outcome else { break };
            let wait = failure.retry_after.unwrap_or_else(|| self.backoff(retry));
            if !failure.is_transient || wait > self.max_wait {
                break;
            }
            thread::sleep(wait);
            outcome = attempt(Some(&failure.error));
        }
        outcome
    }

    /// Doubles with each retry, less a jitter of up to a quarter so that threads spread out.
    fn backoff(&self, retry: u32) -> Duration {
        let wait = self.first_wait.saturating_mul(2_u32.saturating_pow(retry));
        let wait = wait.min(self.max_wait);
        let jitter = (RandomState::new().hash_one(retry) % 256) as u32;
        wait - wait / 1024 * jitter
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let span = |name, unit: f64| {
        let amount = header(headers, name)?
            .parse::<f64>()
            .ok()
            .filter(|amount| *amount >= 0.0)?;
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

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_comes_in_seconds_milliseconds_or_as_a_date() {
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
                retry_after(&pairs.collect()).map(|wait| wait.as_millis()),
                millis,
                "{given:?}"
            );
        }
    }

    #[test]
    fn waits_double_up_to_the_limit() {
        let second = Duration::from_secs(1);
        let policy = RetryPolicy {
            first_wait: second,
            ..RetryPolicy::default()
        };
        for (retries, most) in [(0, second), (3, 8 * second), (99, 60 * second)] {
            let wait = policy.backoff(retries);
            assert!((most * 3 / 4..=most).contains(&wait), "{wait:?}");
        }
    }
}

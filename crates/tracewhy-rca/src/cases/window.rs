//! Placing an injection within the time that the telemetry covers.

use std::ops::RangeInclusive;
use std::time::Duration;

use tracewhy_command::Error;
use tracewhy_model::Nanos;

use crate::results::Injection;

/// Time zones lie this many minutes apart, the commonest first, and at most a day.
const ZONE_STEPS: [i64; 3] = [60, 30, 15];
const DAY_MINUTES: i64 = 24 * 60;
const MINUTE: i64 = 60 * Nanos::SECOND;

const ZONE_HINT: &str =
    "a time without a zone is read as UTC; add the offset, as in --start 2030-01-31T14:05:00+08:00";

/// Refuses a fault that was not in force at any time in `data`, the starts of `what`.
pub fn check(
    name: &str,
    injection: &Injection,
    what: &str,
    data: &RangeInclusive<Nanos>,
) -> Result<(), Error> {
    let (first, last) = (*data.start(), *data.end());
    for fault in &injection.faults {
        let (start, end) = (fault.start, fault.until());
        let meets = |minutes: i64| {
            let moved = |time: Nanos| Nanos(time.0.saturating_add(minutes * MINUTE));
            // With no end, a fault that began long before the data is more likely a slip.
            let end =
                end.or(start.map(|start| Nanos(start.0.saturating_add(ZONE_STEPS[2] * MINUTE))));
            start.is_none_or(|start| moved(start) <= last)
                && end.is_none_or(|end| moved(end) > first)
        };
        if meets(0) {
            continue;
        }
        let times = [("from", start), ("until", end)]
            .map(|(word, time)| Some(format!(" {word} {}", time?)));
        let times: String = times.into_iter().flatten().collect();
        return Err(Error::bad_input(
            format!(
                "{name}: the fault at {}{times} misses {what}, which run from {first} to {last}{}",
                fault.service,
                slip(meets).unwrap_or_default()
            ),
            ZONE_HINT,
        ));
    }
    Ok(())
}

/// The smallest and roundest difference of zones under which a fault `meets` the data.
fn slip(meets: impl Fn(i64) -> bool) -> Option<String> {
    let sizes = ZONE_STEPS
        .iter()
        .flat_map(|&step| (1..=DAY_MINUTES / step).map(move |count| count * step));
    let minutes = sizes
        .flat_map(|size| [-size, size])
        .find(|&minutes| meets(minutes))?;
    let (way, sign) = if minutes < 0 {
        ("earlier", '+')
    } else {
        ("later", '-')
    };
    let (hours, minutes) = (minutes.abs() / 60, minutes.abs() % 60);
    Some(format!(
        "; {hours}:{minutes:02} hours {way} it would fit, as if its times were in the zone {sign}{hours:02}:{minutes:02}"
    ))
}

/// Where a recording's baseline starts, where its faults start, and where they end.
pub fn cuts(
    name: &str,
    injection: &Injection,
    baseline: Option<Duration>,
    data: &RangeInclusive<Nanos>,
) -> Result<[Nanos; 3], Error> {
    let Some(start) = injection.start() else {
        return Err(Error::bad_input(
            format!(
                "{name}: the injection does not say when it began, and the spans run from {} to {}",
                data.start(),
                data.end()
            ),
            "add --start TIME",
        ));
    };
    check(name, injection, "its spans", data)?;
    if start <= *data.start() {
        return Err(Error::bad_input(
            format!(
                "{name}: the injection starts at {start}, so its spans, which run from {} to {}, hold no baseline",
                data.start(),
                data.end()
            ),
            ZONE_HINT,
        ));
    }
    let [earliest, latest] =
        [data.start(), data.end()].map(|it| it.0 - it.0.rem_euclid(Nanos::SECOND));
    let end = injection.end().unwrap_or(Nanos(latest + Nanos::SECOND));
    let given = baseline.map(|length| i64::try_from(length.as_nanos()).unwrap_or(i64::MAX));
    let first = Nanos(start.0.saturating_sub(given.unwrap_or(end.0 - start.0)));
    Ok([first.max(Nanos(earliest)), start, end])
}

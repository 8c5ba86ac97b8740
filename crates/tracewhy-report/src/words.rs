//! Wording that the terminal, the page and Markdown share.

use jiff::Timestamp;
pub(crate) use tracewhy_model::counted;
use tracewhy_model::{
    Explanation, Harm, Impact, Nanos, Onset, Period, RootCause, SetupChange, Suspect,
};

use crate::text::differing;

/// The last line of a report that leaves out the queries.
pub(crate) const QUERIES: &str = "For the query behind each claim, add --json or --html FILE.";

/// How the name of a component is written.
type Name = fn(&str) -> String;

/// An effect on users, by its first claim.
pub(crate) fn impact(impact: &Impact, name: Name) -> String {
    match impact.evidence.first() {
        Some(evidence) => evidence.claim.clone(),
        None => format!("{}: {}", name(&impact.component), harm(impact.effect)),
    }
}

/// The heading of the cause at `index` of `all`.
pub(crate) fn cause_heading(cause: &RootCause, index: usize, all: usize, name: Name) -> String {
    let rank = match all {
        1 => String::new(),
        _ => format!(" {} of {all}", index + 1),
    };
    let (component, kind) = (name(&cause.component), cause.fault_kind);
    format!(
        "Root cause{rank}: {component}, {} ({})",
        kind.phrase(),
        kind.name()
    )
}

/// A cause's main path, and whether it gets to its end. An agent's path names the score itself.
pub(crate) fn route(cause: &RootCause, name: Name) -> String {
    let steps: Vec<String> = path(cause).iter().map(|step| name(step)).collect();
    let (route, is_agents) = (steps.join(" → "), cause.exposure.is_some());
    let end = if is_agents { "the score" } else { "users" };
    match (cause.reaches_users, steps.len()) {
        (true, _) if is_agents => route,
        (true, _) => format!("{route} → users"),
        (false, 1) => format!("none verified to {end}"),
        (false, _) => format!("{route} (not verified to reach {end})"),
    }
}

/// The old and the new value in `columns` each. Long ones are shown by the part that differs.
pub(crate) fn values(change: &SetupChange, columns: usize) -> [String; 2] {
    let (old, new) = (&change.baseline, &change.candidate);
    [differing(old, new, columns), differing(new, old, columns)]
}

/// The first `limit` items, and then how many more there are.
pub(crate) fn first(mut items: impl Iterator<Item = String>, limit: usize) -> Vec<String> {
    let mut kept: Vec<String> = items.by_ref().take(limit).collect();
    match items.count() {
        0 => {}
        more => kept.push(format!("and {more} more")),
    }
    kept
}

/// What happened to users' requests.
pub(crate) fn harm(harm: Harm) -> &'static str {
    match harm {
        Harm::Failing => "requests fail",
        Harm::CutShort => "requests are cut short",
        Harm::Slower => "requests are slower",
        Harm::FewerFailures => "fewer requests fail",
        Harm::Faster => "requests are faster",
        _ => "requests changed",
    }
}

/// Whether an effect is for the worse.
pub(crate) fn hurts(harm: Harm) -> bool {
    !matches!(harm, Harm::FewerFailures | Harm::Faster)
}

/// The components on a cause's main path, which is at least the cause itself.
pub(crate) fn path(cause: &RootCause) -> &[String] {
    if cause.path.is_empty() {
        std::slice::from_ref(&cause.component)
    } else {
        &cause.path
    }
}

/// Splits a claim such as `Own time: 2 ms → 9 ms (median)` after the colon. In a text of any other
/// form the second part is empty.
pub(crate) fn subject_and_figures(claim: &str) -> (&str, &str) {
    match claim.rsplit_once(": ") {
        Some((subject, figures)) if figures.contains('→') => (&claim[..=subject.len()], figures),
        _ => (claim, ""),
    }
}

/// The suspects that are not root causes, in their order.
pub(crate) fn leads(explanation: &Explanation) -> impl Iterator<Item = &Suspect> {
    explanation.suspects.iter().filter(|suspect| {
        let mut causes = explanation.root_causes.iter();
        !causes.any(|cause| cause.component == suspect.component)
    })
}

/// For one continuous recording, when the incident began or else where the sides were split.
pub(crate) fn onset(explanation: &Explanation) -> Option<String> {
    let when = |time| utc(time, "%F %T UTC");
    Some(match (explanation.onset, explanation.split_at) {
        (Some(Onset { time, found: true }), _) => format!("{}, found in the data", when(time)),
        (Some(Onset { time, found: false }), _) => format!("{}, as given", when(time)),
        (None, split) => format!("None found, so the recording was split at {}", when(split?)),
    })
}

/// How much data one side has, and when it was recorded.
pub(crate) fn period(period: &Period) -> String {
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
pub(crate) fn utc(time: Nanos, format: &str) -> String {
    match Timestamp::from_nanosecond(time.0.into()) {
        Ok(timestamp) => timestamp.strftime(format).to_string(),
        Err(_) => time.to_string(),
    }
}

/// A number with at least `digits` significant digits, and no zeros at the end of its fraction.
pub(crate) fn number(value: f64, digits: i32) -> String {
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

/// What an explanation does not cover, in one line. An all-clear always has it.
pub(crate) fn unchecked_line(explanation: &Explanation) -> Option<String> {
    let names = Vec::from_iter(explanation.unchecked.iter().map(|it| it.what.as_str()));
    match &explanation.unchecked[..] {
        [] => (explanation.verdict.is_all_clear()).then(|| "nothing was left out".to_owned()),
        [only] => Some(format!("{}, as {}", only.what, only.why)),
        _ => Some(names.join("; ")),
    }
}

/// The same with each reason, as a list.
pub(crate) fn unchecked_items(explanation: &Explanation) -> Vec<String> {
    let items = explanation.unchecked.iter();
    match explanation.unchecked.is_empty() {
        true => Vec::from_iter(unchecked_line(explanation)),
        false => items
            .map(|it| format!("{}, as {}", it.what, it.why))
            .collect(),
    }
}

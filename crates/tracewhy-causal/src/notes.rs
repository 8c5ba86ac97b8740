//! Refusals and warnings, and the words that they share.

use tracewhy_model::Notation;

use crate::results::Estimate;

/// The level of every test.
pub(crate) const ALPHA: f64 = 0.05;
/// The level of a test that marks an answer as not to be relied on.
pub(crate) const DOUBT_LEVEL: f64 = 0.005;
/// The most names in one sentence.
const NAMES: usize = 8;
const NAME_CHARACTERS: usize = 60;

/// Why the data cannot answer the question as it was put.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The cause.
    pub message: String,
    /// What to try next.
    pub hint: String,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) fn error(message: impl Into<String>, hint: impl Into<String>) -> Error {
    Error {
        message: message.into(),
        hint: hint.into(),
    }
}

pub(crate) fn refuse<T>(message: impl Into<String>, hint: impl Into<String>) -> Result<T> {
    Err(error(message, hint))
}

/// What a reader must be told.
#[derive(Debug, Clone, Default)]
pub(crate) struct Notes {
    /// Reasons not to rely on the answer.
    pub doubts: Vec<String>,
    /// Warnings that belong in the answer's own sentence.
    pub cautions: Vec<String>,
    pub warnings: Vec<String>,
}

impl Notes {
    pub(crate) fn doubt(&mut self, text: impl Into<String>) {
        self.doubts.push(text.into());
    }

    pub(crate) fn caution(&mut self, text: impl Into<String>) {
        self.cautions.push(text.into());
    }

    pub(crate) fn warn(&mut self, text: impl Into<String>) {
        self.warnings.push(text.into());
    }

    pub(crate) fn extend(&mut self, other: Self, prefix: &str) {
        let prefixed = |text: String| format!("{prefix}{text}");
        self.doubts.extend(other.doubts.into_iter().map(prefixed));
        self.cautions
            .extend(other.cautions.into_iter().map(prefixed));
        self.warnings
            .extend(other.warnings.into_iter().map(prefixed));
    }

    /// The answer, led by the first doubt or followed by the first caution.
    pub(crate) fn qualify(&self, answer: &str) -> String {
        match (self.doubts.first(), self.cautions.first()) {
            (Some(doubt), _) => format!("Do not rely on this: {doubt}. {answer}"),
            (_, Some(caution)) => format!("{answer} Take care: {caution}."),
            _ => answer.to_owned(),
        }
    }

    /// Everything once, the gravest first.
    pub(crate) fn finish(self) -> Vec<String> {
        let mut seen = std::collections::HashSet::new();
        let all = [self.doubts, self.cautions, self.warnings].concat();
        all.into_iter()
            .filter(|it| seen.insert(it.clone()))
            .collect()
    }
}

/// Such as `` `a`, `b` and `c` ``.
pub(crate) fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quote = |name: &str| match name.char_indices().nth(NAME_CHARACTERS) {
        Some((end, _)) => format!("`{}…`", &name[..end]),
        None => format!("`{name}`"),
    };
    let mut names: Vec<_> = names
        .into_iter()
        .map(|it| quote(&tracewhy_io::mask::mask(it.as_ref())))
        .collect();
    if names.len() > NAMES + 1 {
        let more = names.split_off(NAMES).len();
        names.push(format!("{more} more"));
    }
    match names.pop() {
        Some(last) if !names.is_empty() => format!("{} and {last}", names.join(", ")),
        last => last.unwrap_or_default(),
    }
}

pub(crate) fn percent(share: f64) -> String {
    Notation::Percent.value(share)
}

pub(crate) fn figure(value: f64) -> String {
    Notation::Plain.value(value)
}

pub(crate) fn rows(count: usize) -> String {
    tracewhy_model::counted(count as u64, "row")
}

/// An estimate with its interval and p-value.
pub(crate) fn shown(estimate: tracewhy_stats::Estimate) -> Estimate {
    Estimate {
        estimate: estimate.value,
        se: estimate.se,
        interval: estimate.interval(),
        p_value: estimate.p_value(),
    }
}

/// Corrects the p-values for their number.
pub(crate) fn correct<'a>(estimates: impl Iterator<Item = &'a mut Estimate>) {
    let estimates: Vec<_> = estimates.collect();
    let corrected = tracewhy_stats::holm(&Vec::from_iter(estimates.iter().map(|it| it.p_value)));
    estimates
        .into_iter()
        .zip(corrected)
        .for_each(|(it, p)| it.p_value = p);
}

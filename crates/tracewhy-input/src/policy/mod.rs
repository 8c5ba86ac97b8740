//! The one policy for a source that cannot be read: skip it, warn of it, or fail.
//!
//! It goes by how the source was found, by its extension, by the [`Class`] of its error and by the
//! sources beside it. Names are compared with each other, and no word in one has a meaning here.

mod clues;

use std::cell::LazyCell;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use tracewhy_model::{Unchecked, counted};

use self::clues::{Name, Promise, has_several_records};
use crate::recording::Tail;
use crate::{Cause, Class, Error, Found, ReadReport, Source};

/// Beyond this many, files that were skipped are counted and not named.
const NAMED_SKIPS: usize = 8;

/// What became of one source.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// Its records were read.
    Read,
    /// It is accounted for, and has no records of its own.
    Ignored,
    /// It is not data, for this reason.
    Skipped(String),
    /// It is a data file that was written to its end with no records, as this says.
    NoRecords(String),
    /// It is a data file without a byte.
    Empty,
    /// It is data of no known format, as this says.
    Unknown(String),
    /// It is damaged beyond reading, as this says with its name.
    Lost(String),
}

/// How the readers of one kind of input differ.
pub struct Policy {
    /// What they read, such as `runs`.
    pub records: &'static str,
    /// Why a file that is no data is skipped.
    pub unrelated: &'static str,
    /// Why data of no known format is left unchecked.
    pub unknown: &'static str,
    /// Whether the rest of a folder is of use when one file is damaged. Missing runs show as missing
    /// tasks, but a gap in telemetry would pass for an outage.
    pub tolerates_loss: bool,
}

impl Policy {
    /// What becomes of a source of which nothing could be read. None if `error` ends the reading.
    pub fn judge(&self, source: &Source, error: &Error) -> Option<Outcome> {
        let (promise, why) = (Name::of(source).promise, error.cause().to_string());
        match (source.found, error.cause().class()) {
            (Found::Named, _) | (_, Class::Blocked) => None,
            (Found::InCase { is_required: false }, Class::NoRecords) => Some(Outcome::Read),
            (_, Class::Damaged | Class::Limit) if !self.tolerates_loss => None,
            _ if promise == Promise::Nothing => Some(Outcome::Skipped(self.unrelated.into())),
            (_, Class::Limit) => None,
            (Found::InCase { .. }, _) | (_, Class::Damaged) => self.lose(error),
            (_, Class::NoRecords) => Some(Outcome::NoRecords(why)),
            _ if promise.is_broken(source) => self.lose(error),
            (_, Class::Empty) => Some(Outcome::Empty),
            (_, Class::Unknown) => Some(Outcome::Unknown(why)),
        }
    }

    fn lose(&self, error: &Error) -> Option<Outcome> {
        self.tolerates_loss
            .then(|| Outcome::Lost(error.to_string()))
    }

    /// Adds to `report` what was not read of `sources`, given the outcome of each.
    ///
    /// A file without records is a loss if files of its series have them, as when one shard is empty.
    pub fn settle(
        &self,
        sources: &[Source],
        outcomes: Vec<Outcome>,
        report: &mut ReadReport,
    ) -> Result<(), Error> {
        let read = sources
            .iter()
            .zip(&outcomes)
            .filter(|(_, outcome)| **outcome == Outcome::Read);
        let read = Vec::from_iter(read.map(|(source, _)| source));
        let names =
            LazyCell::new(|| HashSet::<_>::from_iter(read.iter().map(|source| Name::of(source))));
        // Nothing but the file shows that a service's telemetry is missing, so there one shared word is enough.
        let is_in_series = |source| {
            let name = Name::of(source);
            let shares_word =
                |other: &Name| other.words.iter().any(|word| name.words.contains(word));
            names.contains(&name) || !self.tolerates_loss && names.iter().any(shares_word)
        };
        let (mut skipped, mut unread) = (Vec::new(), Vec::new());
        for (source, outcome) in sources.iter().zip(outcomes) {
            add_tail(source, report);
            let file = source.shown.display();
            let outcome = match outcome {
                Outcome::Empty if is_in_series(source) => {
                    let error = Error::new(&file, Cause::Empty);
                    self.lose(&error).ok_or(error)?
                }
                Outcome::NoRecords(why) if self.tolerates_loss && is_in_series(source) => {
                    Outcome::Lost(format!("{file}: {why}"))
                }
                other => other,
            };
            match outcome {
                Outcome::Read | Outcome::Ignored => {}
                Outcome::Skipped(why) => skipped.push(format!("{file}: skipped: {why}")),
                Outcome::Empty => {
                    skipped.push(format!("{file}: skipped: it is empty"));
                    // An export that failed may be named for its service alone.
                    unread.push((source, !self.tolerates_loss));
                }
                Outcome::NoRecords(why) | Outcome::Unknown(why) => {
                    skipped.push(format!("{file}: skipped: {why}"));
                    unread.push((source, is_in_series(source)));
                }
                Outcome::Lost(why) => {
                    report.damaged += 1;
                    report.warnings.push(format!("{why}; skipped as damaged"));
                }
            }
        }
        let more = skipped.len().saturating_sub(NAMED_SKIPS) as u64;
        report
            .warnings
            .extend(skipped.into_iter().take(NAMED_SKIPS));
        if more > 0 {
            let (input, more) = (sources[0].input.display(), counted(more, "more file"));
            report
                .warnings
                .push(format!("{input}: skipped {more} without {}", self.records));
        }
        report.unchecked.extend(self.unchecked(&unread, &read));
        Ok(())
    }

    /// Harm could hide in data files that were not understood, if one is of a series that was read,
    /// if they are most of the input or, where no loss is tolerated, if one is empty or has JSON records.
    fn unchecked(&self, unread: &[(&Source, bool)], read: &[&Source]) -> Option<Unchecked> {
        let ((first, _), rest) = unread.split_first()?;
        let mut what = first.shown.display().to_string();
        if !rest.is_empty() {
            what += &format!(" and {}", counted(rest.len() as u64, "more file"));
        }
        let size = |source: &Source| source.shared_size().unwrap_or_default();
        let (mut unread_bytes, mut hides_harm) = (0, false);
        for &(source, is_suspect) in unread {
            let has_records = has_several_records(source);
            unread_bytes += if has_records == Some(false) {
                0
            } else {
                size(source)
            };
            hides_harm |= is_suspect || !self.tolerates_loss && has_records == Some(true);
        }
        hides_harm |= unread_bytes > read.iter().map(|source| size(source)).sum();
        let needed = "The data of those files, in a format that tracewhy reads. If they hold something else, move them out of the folder.";
        Some(Unchecked::new(what, self.unknown).hiding_harm_if(hides_harm, needed))
    }
}

/// Reports what follows the last whole request of a file that `record` has not closed.
fn add_tail(source: &Source, report: &mut ReadReport) {
    let Some((whole, Some(tail))) = source
        .part
        .map(|part| (part.extent.whole, part.extent.tail))
    else {
        return;
    };
    let what = match tail {
        Tail::Unfinished => "a request that was being written, and was not acknowledged",
        Tail::Damaged => "damaged data",
    };
    report.damaged += u64::from(tail == Tail::Damaged);
    let file = source.shown.display();
    (report.warnings).push(format!(
        "{file}: skipped its end, from byte {whole}: {what}"
    ));
}

//! What a file that could not be read shows of itself: its extension, its shape and its likeness to others.

use crate::content::{self, Content};
use crate::json::{Frame, Framer, is_json};
use crate::{Class, Source};

/// How much of a file is looked at for a second record.
const SEARCHED_BYTES: u64 = 1 << 20;

/// What a file's extension promises.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Promise {
    Nothing,
    Compressed,
    Delimited,
    Json,
    /// Any protobuf, of which OTLP is only one.
    Protobuf,
    /// Parquet, or a harness's own kind of log.
    Specific,
}

impl Promise {
    /// Whether the content is not what the extension says, as when a download saved an error page.
    pub(super) fn is_broken(self, source: &Source) -> bool {
        let head = match content::open(source, None) {
            Ok(Content::Text(text)) => text.head,
            Ok(Content::Parquet(_)) if self == Self::Specific => {
                return false;
            }
            Err(error) if error.cause.class() == Class::Empty => return self == Self::Specific,
            _ => return matches!(self, Self::Json | Self::Specific),
        };
        let start = head.trim_ascii_start();
        match self {
            Self::Nothing | Self::Compressed => false,
            Self::Delimited => start.starts_with(b"<"),
            // Settings files may open with a comment.
            Self::Json => {
                !matches!(start, [b'{' | b'[' | b'/', ..])
                    && serde_json::from_slice::<serde::de::IgnoredAny>(start).is_err()
            }
            Self::Protobuf => start
                .iter()
                .all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()),
            Self::Specific => true,
        }
    }
}

/// A file's name without its numbering, so that the shards and rotated files of one export are equal.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Name {
    pub(super) words: Vec<String>,
    pub(super) promise: Promise,
}

impl Name {
    pub(super) fn of(source: &Source) -> Self {
        let name = source.lower_name();
        let plain = name
            .strip_suffix(".gz")
            .or_else(|| name.strip_suffix(".zst"));
        let (stem, extension) = plain
            .unwrap_or(&name)
            .rsplit_once('.')
            .unwrap_or((plain.unwrap_or(&name), ""));
        let promise = match extension {
            "csv" | "tsv" => Promise::Delimited,
            "json" | "jsonl" | "ndjson" => Promise::Json,
            "pb" | "binpb" | "otlp" => Promise::Protobuf,
            "parquet" | "eval" | "traj" => Promise::Specific,
            _ if plain.is_some() => Promise::Compressed,
            _ => Promise::Nothing,
        };
        // Numbers, single letters and ids that mix letters with digits are numbering.
        let words = stem.split(|letter: char| !letter.is_alphanumeric());
        let words = words.map(|word| word.trim_end_matches(|letter: char| letter.is_ascii_digit()));
        let words =
            words.filter(|word| word.chars().count() > 1 && word.chars().all(char::is_alphabetic));
        Self {
            words: words.map(str::to_owned).collect(),
            promise,
        }
    }
}

/// Whether JSON has several records, as data has, or is one document, as settings are. None for other content.
pub(super) fn has_several_records(source: &Source) -> Option<bool> {
    let text = match content::open(source, None) {
        Ok(Content::Text(text)) if is_json(&text.head) => text,
        _ => return None,
    };
    let (mut framer, mut records) = (Framer::new(text, SEARCHED_BYTES), 0);
    while records < 2
        && let Ok(Some(batch)) = framer.next_batch()
    {
        let is_object = |frame: Frame<'_>| Ok(frame.bytes.starts_with(b"{"));
        records += batch
            .parse(is_object)
            .records
            .iter()
            .filter(|(_, record)| *record == Ok(true))
            .count();
    }
    Some(records > 1)
}

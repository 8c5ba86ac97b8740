//! Hands each record of a JSON source to its format. Files that were joined may have several.

use serde::Deserialize;
use tracewhy_input::content::{MAX_VALUES, Stream};
use tracewhy_input::json::{self, Framer, JsonError};
use tracewhy_input::recording::Encoding;
use tracewhy_input::{Cause, Place, ReadError};

use super::{ReadJson, json_readers};
use crate::bulk;
use crate::context::Context;
use crate::tally::{Out, Tally};

pub(super) fn read(text: Stream, context: &Context<'_>) -> Result<Tally, ReadError> {
    let (signatures, readers): (Vec<_>, Vec<_>) = json_readers(&text.head).into_iter().unzip();
    if signatures.iter().all(Option::is_none) {
        return Err(why_unknown(&text).into());
    }
    let mut framer = Framer::new(text, u64::MAX);
    context.run(
        || framer.next_batch(),
        |batch, out| {
            let parsed =
                batch.parse(|frame| read_with(&readers, frame.bytes, Place::Line(frame.line), out));
            out.tally.damaged.add_failures(parsed.records);
            out.tally.stop = parsed.stop;
            Ok(())
        },
    )
}

fn why_unknown(text: &Stream) -> Cause {
    let compact = Vec::from_iter(
        text.head
            .iter()
            .copied()
            .filter(|byte| !byte.is_ascii_whitespace()),
    );
    let no_traces = [&b"{\"data\":[]"[..], b"{\"data\":null"]
        .iter()
        .any(|start| compact.starts_with(start));
    if text.is_short() && !json::is_balanced(&compact) {
        Cause::CutOff("its JSON ends early".into())
    } else if text.is_short() && (no_traces || compact.iter().all(|byte| b"{}[]".contains(byte))) {
        Cause::NoRecords
    } else {
        Cause::UnknownFormat("JSON, but no telemetry or agent log that this command can read")
    }
}

/// Reads one record with the first of `readers` that knows it.
pub(crate) fn read_with(
    readers: &[ReadJson],
    bytes: &[u8],
    place: Place,
    out: &mut Out<'_>,
) -> Result<(), JsonError> {
    // An empty span has three bytes, and hundreds once parsed. Real records have far more text.
    if bulk::outweighs(Encoding::Json, bytes, MAX_VALUES.max(bytes.len() / 3)) {
        return Err(JsonError::Crowded);
    }
    let text = json::text(bytes)?;
    let mut attempts = readers.iter().map(|read| read(text, place, out));
    match attempts.find(|attempt| !matches!(attempt, Err(JsonError::Foreign))) {
        Some(read) => read,
        // An exporter with nothing to send writes an empty object.
        None if text.trim() == "{}" => Ok(()),
        None => Err(JsonError::Foreign),
    }
}

/// Hands each document in `text` to `emit`, which says whether it is of its format.
pub(super) fn each_document<'a, D: Deserialize<'a>>(
    text: &'a str,
    mut emit: impl FnMut(D) -> bool,
) -> Result<(), JsonError> {
    let mut documents = serde_json::Deserializer::from_str(text).into_iter();
    documents.try_for_each(|document| emit(document?).then_some(()).ok_or(JsonError::Foreign))
}

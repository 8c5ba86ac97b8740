//! JSON files of any layout: one document, several, or one a line.

pub(crate) mod frame;
pub(crate) mod loose;
pub(crate) mod repair;

use memchr::memmem;
use serde::Deserialize;

use self::frame::{Block, Documents, Lines};
use self::loose::List;
use crate::error::{Cause, Fault, Place};
use crate::format::{MAX_VALUES, Stream};
use crate::otlp::wire::Resource;
use crate::recording::{Encoding, bulk};
use crate::tally::{Out, Tally};
use crate::work::Context;
use crate::{jaeger, otlp};

/// Keys that only a known format has, one of which comes early in its files.
pub(crate) const SIGNATURES: &[&str] = &[
    "\"resourceSpans\"",
    "\"resourceLogs\"",
    "\"resourceMetrics\"",
    "\"resource_spans\"",
    "\"resource_logs\"",
    "\"resource_metrics\"",
    "\"batches\"",
    "\"spanID\"",
    "\"processes\"",
];

/// The top level of every format. A document fills in the keys of its own.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
#[serde(expecting = "an object")]
struct Document<'a> {
    /// Tempo calls them batches.
    #[serde(alias = "resource_spans", alias = "batches")]
    resource_spans: Option<List<Resource<'a>>>,
    #[serde(alias = "resource_logs")]
    resource_logs: Option<List<Resource<'a>>>,
    #[serde(alias = "resource_metrics")]
    resource_metrics: Option<List<Resource<'a>>>,
    /// The envelope of Tempo's second API and of Jaeger's third.
    #[serde(alias = "result")]
    trace: Option<Box<Document<'a>>>,
    /// Jaeger's list of traces.
    data: Option<List<jaeger::Trace<'a>>>,
    /// A Jaeger trace on its own.
    spans: Option<List<jaeger::Span<'a>>>,
    processes: jaeger::Processes<'a>,
}

impl Document<'_> {
    /// Returns whether the document is of a known format.
    fn emit(self, place: Place, out: &mut Out<'_>) -> bool {
        let mut known = self.trace.is_some_and(|inner| inner.emit(place, out));
        for resources in [
            self.resource_spans,
            self.resource_logs,
            self.resource_metrics,
        ]
        .iter()
        .flatten()
        {
            otlp::emit(resources, place, out);
            known = true;
        }
        let alone = self.spans.map(|spans| {
            List(vec![jaeger::Trace {
                spans,
                processes: self.processes,
            }])
        });
        for traces in [self.data, alone].iter().flatten() {
            jaeger::emit(traces, place, out);
            known = true;
        }
        known
    }
}

fn has_signature(text: &[u8]) -> bool {
    SIGNATURES
        .iter()
        .any(|key| memmem::find(text, key.as_bytes()).is_some())
}

pub(crate) fn filled_lines(head: &[u8]) -> impl Iterator<Item = &[u8]> {
    head.split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty())
}

/// Whether the second line starts a record, as when the first is a banner or a rotated-off remnant.
fn resumes_on_second_line(head: &[u8]) -> bool {
    let mut lines = filled_lines(head);
    lines
        .next()
        .is_some_and(|first| !matches!(first, b"[" | b"{" | b"{\"data\":[" | b"{\"data\": ["))
        && lines
            .next()
            .is_some_and(|line| line.starts_with(b"{\"resource") && has_signature(line))
}

pub(crate) fn is_json(head: &[u8]) -> bool {
    match head.trim_ascii_start() {
        [b'{', ..] => true,
        [b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [] | [b'{' | b'[' | b']', ..]) => {
            true
        }
        _ => resumes_on_second_line(head),
    }
}

pub(crate) fn read(text: Stream, context: &Context<'_>) -> Result<Tally, Fault> {
    if !has_signature(&text.head) {
        return Err(why_unknown(&text).into());
    }
    let first = filled_lines(&text.head).next().unwrap_or_default();
    let endless = !text.is_short() && filled_lines(&text.head).nth(1).is_none();
    let whole = first.ends_with(b"}") && frame::is_balanced(first);
    if first.starts_with(b"{") && (whole || endless) || resumes_on_second_line(&text.head) {
        let mut lines = Lines::new(text.into_reader());
        context.run(|| lines.next_block(), |block, out| read_lines(&block, out))
    } else {
        let mut documents = Documents::new(text.into_reader());
        context.run(
            || documents.next_block(),
            |block, out| {
                read_damageable(&block.bytes, block.first_line, out);
                Ok(())
            },
        )
    }
}

fn why_unknown(text: &Stream) -> Cause {
    let compact: Vec<u8> = text
        .head
        .iter()
        .copied()
        .filter(|b| !b.is_ascii_whitespace())
        .collect();
    let no_traces = [&b"{\"data\":[]"[..], b"{\"data\":null"]
        .iter()
        .any(|s| compact.starts_with(s));
    if text.is_short() && !frame::is_balanced(&compact) {
        Cause::CutOff("its JSON ends early".into())
    } else if text.is_short() && (no_traces || compact.iter().all(|byte| b"{}[]".contains(byte))) {
        Cause::NoRecords
    } else {
        Cause::UnknownFormat("JSON, but not OTLP, Jaeger or Tempo")
    }
}

fn read_lines(block: &Block, out: &mut Out<'_>) -> Result<(), Fault> {
    let mut start = 0;
    let mut number = block.first_line;
    for end in memchr::memchr_iter(b'\n', &block.bytes) {
        read_damageable(&block.bytes[start..end], number, out);
        start = end + 1;
        number += 1;
    }
    let unterminated = &block.bytes[start..];
    match read_text(unterminated, Place::Line(number), out) {
        Err(_) if !frame::is_balanced(unterminated) => {
            return Err(
                Cause::CutOff("its last line ends in mid-record".into()).at(Place::Line(number))
            );
        }
        Err(flaw) => flaw.count(number, out),
        Ok(()) => {}
    }
    Ok(())
}

/// Reads the documents in `text`, which starts on `line`, and counts a failure as one damaged record.
pub(crate) fn read_damageable(text: &[u8], line: u64, out: &mut Out<'_>) {
    if let Err(flaw) = read_text(text, Place::Line(line), out) {
        flaw.count(line, out);
    }
}

/// Why some text is not a document.
#[derive(Debug, thiserror::Error)]
pub(crate) enum JsonError {
    #[error("the text is not UTF-8")]
    Encoding,
    #[error("bad JSON at column {}: {}", .0.column(), without_position(.0))]
    Syntax(serde_json::Error),
    #[error("the JSON is not OTLP, Jaeger or Tempo")]
    Foreign,
    #[error("{}", Cause::TooManyValues("the JSON document"))]
    Crowded,
}

impl JsonError {
    pub(crate) fn count(&self, first_line: u64, out: &mut Out<'_>) {
        let further = match self {
            Self::Syntax(error) => error.line().saturating_sub(1) as u64,
            _ => 0,
        };
        out.tally
            .damaged
            .add(Place::Line(first_line + further), || self.to_string());
    }
}

fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message
        .rsplit_once(" at line ")
        .map_or(&*message, |(cause, _)| cause)
    {
        "recursion limit exceeded" => Cause::TooDeep(frame::MAX_DEPTH).to_string(),
        cause => tracewhy_io::mask::mask(cause).chars().take(120).collect(),
    }
}

pub(crate) fn read_text(text: &[u8], place: Place, out: &mut Out<'_>) -> Result<(), JsonError> {
    // An empty span has three bytes, and hundreds once parsed. Real records have far more text.
    if bulk::outweighs(Encoding::Json, text, MAX_VALUES.max(text.len() / 3)) {
        return Err(JsonError::Crowded);
    }
    let text = str::from_utf8(text).map_err(|_| JsonError::Encoding)?;
    // Files that were joined end to end keep their byte order marks.
    let text = text.trim_start_matches('\u{feff}');
    for document in serde_json::Deserializer::from_str(text).into_iter::<Document<'_>>() {
        // An exporter with nothing to send writes an empty object.
        if !document.map_err(JsonError::Syntax)?.emit(place, out) && text.trim() != "{}" {
            return Err(JsonError::Foreign);
        }
    }
    Ok(())
}

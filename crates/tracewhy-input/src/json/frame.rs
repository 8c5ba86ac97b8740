//! The one JSON framer. It tells lines from documents, cuts the text into records, and keeps what it
//! can of a record that is cut off.

use std::io::Read;

use super::blocks::{Block, Documents, Lines};
use super::scan::is_balanced;
use super::{JsonError, repair};
use crate::content::Stream;
use crate::{Cause, Damage, Place, ReadError};

/// The text of one record.
#[derive(Clone, Copy, Default)]
pub struct Frame<'a> {
    /// The text, which is closed if it was cut off.
    pub bytes: &'a [u8],
    /// The line on which it starts, from 1.
    pub line: u64,
    /// Its place among the source's records, from 0.
    pub rank: u64,
    /// Which top-level list it is in.
    pub list: u64,
    /// If it was cut off, how many objects and lists had to be closed.
    pub cut: Option<usize>,
}

fn filled_lines(head: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty())
}

fn is_whole_object(line: &[u8]) -> bool {
    line.starts_with(b"{") && line.ends_with(b"}") && is_balanced(line)
}

/// Whether text that starts with `head` has a record on each line. Its first line may be a banner,
/// or the remnant of a record that was rotated off.
pub fn has_a_record_per_line(head: &[u8]) -> bool {
    let mut lines = filled_lines(head);
    match (lines.next(), lines.next()) {
        (None, _) => false,
        (Some(only), None) => only.starts_with(b"{"),
        (Some(first), Some(second)) => {
            let is_continued =
                first.ends_with(b"[") || first.starts_with(b"[{") || first.ends_with(b":");
            let resumes =
                second.starts_with(b"{\"") && (is_whole_object(second) || head.ends_with(second));
            is_whole_object(first) || !is_continued && resumes
        }
    }
}

/// Whether text that starts with `head` holds JSON records.
pub fn is_json(head: &[u8]) -> bool {
    match head.trim_ascii_start() {
        [b'{', ..] => true,
        [b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [] | [b'{' | b'[' | b']', ..]) => {
            true
        }
        _ => has_a_record_per_line(head),
    }
}

enum Layout {
    Lines(Lines<Box<dyn Read + Send>>),
    /// With the number of documents so far.
    Documents(Documents<Box<dyn Read + Send>>, u64),
    Stopped,
}

/// Cuts a stream into [`Batch`]es.
pub struct Framer(Layout);

impl Framer {
    /// Reads no more than `limit` bytes of `text`.
    pub fn new(text: Stream, limit: u64) -> Self {
        let by_line = has_a_record_per_line(&text.head);
        let reader = Box::new(text.into_reader().take(limit));
        Self(match by_line {
            true => Layout::Lines(Lines::new(reader)),
            false => Layout::Documents(Documents::new(reader), 0),
        })
    }

    /// None at the end of the text, and after the batch at which the JSON stops making sense.
    pub fn next_batch(&mut self) -> Result<Option<Batch>, ReadError> {
        let (documents, count) = match &mut self.0 {
            Layout::Stopped => return Ok(None),
            Layout::Lines(lines) => {
                return Ok(lines
                    .next_block()?
                    .map(|block| Batch(Records::Lines(block))));
            }
            Layout::Documents(documents, count) => (documents, count),
        };
        let (block, stop) = match documents.next_block() {
            Ok(None) => return Ok(None),
            Ok(block) => (block, None),
            Err(error) if matches!(error.cause, Cause::CutOff(_) | Cause::Corrupt(_)) => {
                (documents.remainder.take(), Some(error))
            }
            Err(error) => return Err(error),
        };
        let (rank, list) = (*count, documents.lists);
        *count += 1;
        if stop.is_some() {
            self.0 = Layout::Stopped;
        }
        Ok(Some(Batch(Records::Document {
            block,
            rank,
            list,
            stop,
        })))
    }
}

enum Records {
    Lines(Block),
    Document {
        block: Option<Block>,
        rank: u64,
        list: u64,
        stop: Option<ReadError>,
    },
}

/// Some records, which a thread can parse by itself.
pub struct Batch(Records);

/// What a [`Batch`] held.
pub struct Parsed<T> {
    /// Each record, or what is wrong with it.
    pub records: Vec<(Place, Result<T, Damage>)>,
    /// Why the text ends here, before its JSON does.
    pub stop: Option<ReadError>,
}

impl Batch {
    /// Hands each record to `parse`. One that is cut off is closed after its last whole value.
    pub fn parse<T>(self, mut parse: impl FnMut(Frame<'_>) -> Result<T, JsonError>) -> Parsed<T> {
        let mut parsed = Parsed {
            records: Vec::new(),
            stop: None,
        };
        match self.0 {
            Records::Document {
                block,
                rank,
                list,
                stop,
            } => {
                if let Some(Block {
                    first_line: line,
                    bytes,
                }) = &block
                {
                    let frame = Frame {
                        bytes,
                        line: *line,
                        rank,
                        list,
                        cut: None,
                    };
                    match stop {
                        None => parsed.add(frame, parse(frame)),
                        Some(_) => parsed.add_cut(frame, parse),
                    }
                }
                parsed.stop = stop;
            }
            Records::Lines(Block {
                first_line,
                bytes: text,
            }) => {
                let ends = memchr::memchr_iter(b'\n', &text).chain([text.len()]);
                let mut start = 0;
                for (end, line) in ends.zip(first_line..) {
                    let bytes = text[start..end].trim_ascii();
                    start = end + 1;
                    let frame = Frame {
                        bytes,
                        line,
                        rank: line - 1,
                        ..Frame::default()
                    };
                    match (!bytes.is_empty()).then(|| parse(frame)) {
                        None => {}
                        Some(Err(_)) if end == text.len() && !is_balanced(bytes) => {
                            parsed.add_cut(frame, &mut parse);
                            let cause = Cause::CutOff("its last line ends in mid-record".into());
                            parsed.stop = Some(cause.at(Place::Line(line)));
                        }
                        Some(record) => parsed.add(frame, record),
                    }
                }
            }
        }
        parsed
    }
}

impl<T> Parsed<T> {
    fn add(&mut self, frame: Frame<'_>, record: Result<T, JsonError>) {
        let further = match &record {
            Err(JsonError::Syntax(error)) => error.line().saturating_sub(1) as u64,
            _ => 0,
        };
        let record = record.map_err(|error| error.to_string());
        self.records
            .push((Place::Line(frame.line + further), record));
    }

    /// The cut is reported by itself, so a remnant that cannot be read is not damage as well.
    fn add_cut(&mut self, frame: Frame<'_>, parse: impl FnOnce(Frame<'_>) -> Result<T, JsonError>) {
        if let Some(closed) = repair::closed(frame.bytes)
            && let Ok(record) = parse(Frame {
                bytes: &closed.text,
                cut: Some(closed.depth),
                ..frame
            })
        {
            self.add(frame, Ok(record));
        }
    }
}

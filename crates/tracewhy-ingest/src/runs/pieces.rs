//! Cuts JSON of any layout into records, and keeps what it can of one that is cut off.

use std::io::Read;

use super::record;
use crate::error::{Cause, Fault, Place};
use crate::format::Stream;
use crate::json::frame::{Block, Documents, Lines, is_balanced};
use crate::json::{self, filled_lines, repair};
use crate::table::EachRecord;

/// The text of one record.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) line: u64,
    /// Its place among the file's records, from 0.
    pub(super) rank: u64,
    /// Which top-level list it is in.
    pub(super) list: u64,
    /// If it was cut off, how many objects and lists had to be closed.
    pub(super) cut: Option<usize>,
}

/// Some records, which a thread can take apart by itself.
pub(super) enum Piece {
    Lines(Block),
    Document {
        block: Block,
        rank: u64,
        list: u64,
        cut: Option<usize>,
    },
}

impl Piece {
    pub(super) fn texts(&self) -> Vec<Text<'_>> {
        match self {
            Self::Lines(block) => {
                let ends = memchr::memchr_iter(b'\n', &block.bytes).chain([block.bytes.len()]);
                let mut start = 0;
                let lines = ends.zip(block.first_line..).map(|(end, line)| {
                    let bytes = block.bytes[start..end].trim_ascii();
                    start = end + 1;
                    Text {
                        bytes,
                        line,
                        rank: line - 1,
                        list: 0,
                        cut: None,
                    }
                });
                lines.filter(|text| !text.bytes.is_empty()).collect()
            }
            &Self::Document {
                ref block,
                rank,
                list,
                cut,
            } => {
                vec![Text {
                    bytes: &block.bytes,
                    line: block.first_line,
                    rank,
                    list,
                    cut,
                }]
            }
        }
    }
}

enum Layout {
    Lines(Lines<Box<dyn Read + Send>>),
    Documents(Documents<Box<dyn Read + Send>>, u64),
}

pub(super) struct Pieces {
    layout: Layout,
    last: Option<Piece>,
    /// Why the text ended before its JSON did.
    pub(super) stop: Option<Fault>,
}

/// Whether the second line is a record, as when the first is a banner or is damaged.
fn resumes_on_second_line(head: &[u8]) -> bool {
    let mut lines = filled_lines(head);
    let opens_list = |line: &[u8]| line.ends_with(b"[") || line.starts_with(b"[{");
    lines
        .next()
        .is_some_and(|first| !opens_list(first) && !first.ends_with(b":"))
        && lines.next().is_some_and(|second| {
            let is_whole = second.ends_with(b"}") && is_balanced(second);
            second.starts_with(b"{\"") && (is_whole || head.ends_with(second))
        })
}

pub(crate) fn is_json(head: &[u8]) -> bool {
    json::is_json(head) || resumes_on_second_line(head)
}

/// Hands on each record of JSON lines, or of a list.
pub(crate) fn json_records(text: Stream, each: &mut EachRecord<'_>) -> Result<(), Fault> {
    let mut pieces = Pieces::new(text, u64::MAX);
    while let Some(piece) = pieces.next()? {
        for text in piece.texts().into_iter().filter(|text| text.cut.is_none()) {
            let place = Place::Line(text.line);
            let mut records = Vec::new();
            if let Err(flaw) = record::each(text.bytes, |record| records.push(Ok(record.whole()))) {
                records.push(Err(flaw.to_string()));
            }
            if records
                .into_iter()
                .try_for_each(|record| each(place, record))
                .is_break()
            {
                return Ok(());
            }
        }
    }
    pieces.stop.map_or(Ok(()), Err)
}

impl Pieces {
    /// Reads no more than `limit` bytes of `text`.
    pub(super) fn new(text: Stream, limit: u64) -> Self {
        let first = filled_lines(&text.head).next().unwrap_or_default();
        let is_alone = filled_lines(&text.head).nth(1).is_none();
        let is_whole = first.ends_with(b"}") && is_balanced(first);
        let by_line =
            first.starts_with(b"{") && (is_whole || is_alone) || resumes_on_second_line(&text.head);
        let reader = Box::new(text.into_reader().take(limit));
        let layout = match by_line {
            true => Layout::Lines(Lines::new(reader)),
            false => Layout::Documents(Documents::new(reader), 0),
        };
        Self {
            layout,
            last: None,
            stop: None,
        }
    }

    pub(super) fn next(&mut self) -> Result<Option<Piece>, Fault> {
        if self.stop.is_some() {
            return Ok(self.last.take());
        }
        let repaired = |cut: Block, rank, list| {
            let closed = repair::closed(&cut.bytes)?;
            let block = Block {
                bytes: closed.text,
                ..cut
            };
            Some(Piece::Document {
                block,
                rank,
                list,
                cut: Some(closed.depth),
            })
        };
        match &mut self.layout {
            Layout::Lines(lines) => {
                let Some(mut block) = lines.next_block()? else {
                    return Ok(None);
                };
                let start =
                    memchr::memrchr(b'\n', block.bytes.trim_ascii_end()).map_or(0, |at| at + 1);
                let unterminated = !block.bytes.ends_with(b"\n");
                if unterminated && !is_balanced(&block.bytes[start..]) {
                    let bytes = block.bytes.split_off(start);
                    let line =
                        block.first_line + memchr::memchr_iter(b'\n', &block.bytes).count() as u64;
                    self.last = repaired(
                        Block {
                            first_line: line,
                            bytes,
                        },
                        line - 1,
                        0,
                    );
                    let cause = Cause::CutOff("its last line ends in mid-record".into());
                    self.stop = Some(cause.at(Place::Line(line)));
                }
                Ok(Some(Piece::Lines(block)))
            }
            Layout::Documents(documents, count) => {
                let (next, rank) = (documents.next_block(), *count);
                let list = documents.lists;
                *count += 1;
                match next {
                    Ok(block) => Ok(block.map(|block| Piece::Document {
                        block,
                        rank,
                        list,
                        cut: None,
                    })),
                    Err(
                        fault @ Fault {
                            cause: Cause::CutOff(_) | Cause::Corrupt(_),
                            ..
                        },
                    ) => {
                        self.stop = Some(fault);
                        Ok(documents
                            .remainder
                            .take()
                            .and_then(|cut| repaired(cut, rank, list)))
                    }
                    Err(fault) => Err(fault),
                }
            }
        }
    }
}

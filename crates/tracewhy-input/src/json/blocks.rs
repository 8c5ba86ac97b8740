//! The two ways to cut JSON without parsing it: at line feeds, and at the ends of objects.

use std::io::{BufRead, BufReader, Read};

use super::MAX_DEPTH;
use super::scan::{Scanner, check_values};
use crate::content::{BLOCK, MAX_DOCUMENT};
use crate::error::{Cause, Place, ReadError};

pub(super) struct Block {
    pub(super) first_line: u64,
    pub(super) bytes: Vec<u8>,
}

/// Blocks of whole lines. Only the last can lack its line feed.
pub(super) struct Lines<R> {
    reader: BufReader<R>,
    line: u64,
}

impl<R: Read> Lines<R> {
    pub(super) fn new(reader: R) -> Self {
        Self {
            reader: BufReader::with_capacity(BLOCK / 4, reader),
            line: 1,
        }
    }

    pub(super) fn next_block(&mut self) -> Result<Option<Block>, ReadError> {
        let mut block = Block {
            first_line: self.line,
            bytes: Vec::with_capacity(2 * BLOCK),
        };
        while block.bytes.len() < BLOCK {
            let mut limited = self.reader.by_ref().take(MAX_DOCUMENT as u64 + 1);
            match limited.read_until(b'\n', &mut block.bytes)? {
                0 => break,
                length @ 1..=MAX_DOCUMENT => {
                    let line = &block.bytes[block.bytes.len() - length..];
                    check_values(line).map_err(|it| it.at(Place::Line(self.line)))?;
                    self.line += 1;
                }
                _ => {
                    let cause = Cause::TooLarge {
                        what: "a line",
                        limit: MAX_DOCUMENT,
                    };
                    return Err(cause.at(Place::Line(self.line)));
                }
            }
        }
        Ok((!block.bytes.is_empty()).then_some(block))
    }
}

/// The top-level objects of a stream, which may follow each other or sit in a list.
pub(super) struct Documents<R> {
    reader: BufReader<R>,
    line: u64,
    open_lists: usize,
    /// How many lists have begun outside any object, which tells the objects of two lists apart.
    pub(super) lists: u64,
    /// The start of an object that never ended.
    pub(super) remainder: Option<Block>,
}

impl<R: Read> Documents<R> {
    pub(super) fn new(reader: R) -> Self {
        Self {
            reader: BufReader::with_capacity(BLOCK / 4, reader),
            line: 1,
            open_lists: 0,
            lists: 0,
            remainder: None,
        }
    }

    pub(super) fn next_block(&mut self) -> Result<Option<Block>, ReadError> {
        if !self.skip_to_object()? {
            return Ok(None);
        }
        let mut block = Block {
            first_line: self.line,
            bytes: Vec::new(),
        };
        let mut scanner = Scanner::default();
        loop {
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() {
                let cause = format!(
                    "the document that starts on line {} never ends",
                    block.first_line
                );
                check_values(&block.bytes).map_err(|it| it.at(Place::Line(block.first_line)))?;
                self.remainder = Some(block);
                return Err(Cause::CutOff(cause).at(Place::Line(self.line)));
            }
            let end = buffer.iter().position(|&byte| {
                self.line += u64::from(byte == b'\n');
                scanner.step(byte);
                scanner.depth == 0 || scanner.depth > MAX_DEPTH
            });
            let length = end.map_or(buffer.len(), |last| last + 1);
            block.bytes.extend_from_slice(&buffer[..length]);
            self.reader.consume(length);
            if scanner.depth > MAX_DEPTH {
                return Err(Cause::TooDeep(MAX_DEPTH).at(Place::Line(self.line)));
            }
            if block.bytes.len() > MAX_DOCUMENT {
                let cause = Cause::TooLarge {
                    what: "a JSON document",
                    limit: MAX_DOCUMENT,
                };
                return Err(cause.at(Place::Line(block.first_line)));
            }
            if end.is_some() {
                check_values(&block.bytes).map_err(|it| it.at(Place::Line(block.first_line)))?;
                return Ok(Some(block));
            }
        }
    }

    /// Returns false at the end of the stream.
    fn skip_to_object(&mut self) -> Result<bool, ReadError> {
        loop {
            let here = Place::Line(self.line);
            match self.reader.fill_buf()?.first() {
                None if self.open_lists == 0 => return Ok(false),
                None => {
                    return Err(Cause::CutOff("its list of documents never ends".into()).at(here));
                }
                Some(b'{') => return Ok(true),
                Some(b'\n') => self.line += 1,
                Some(b'[') if self.open_lists == MAX_DEPTH => {
                    return Err(Cause::TooDeep(MAX_DEPTH).at(here));
                }
                Some(b'[') => {
                    self.open_lists += 1;
                    self.lists += 1;
                }
                Some(b']') if self.open_lists > 0 => self.open_lists -= 1,
                // The last three are a byte order mark, left by joining files.
                Some(b' ' | b'\t' | b'\r' | b',' | 0xef | 0xbb | 0xbf) => {}
                Some(_) => {
                    return Err(
                        Cause::Corrupt("there is text outside any JSON document".into()).at(here),
                    );
                }
            }
            self.reader.consume(1);
        }
    }
}

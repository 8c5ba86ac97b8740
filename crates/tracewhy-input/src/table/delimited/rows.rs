//! The rows under a header, in blocks, with what is wrong with each.

use std::io::{self, Read};

use csv::{ByteRecord, StringRecord};

use super::dialect::{Dialect, csv_reader};
use crate::content::{BLOCK, Stream};
use crate::error::{Cause, Place, ReadError};

/// Far above any real row; it stops an unclosed quote from swallowing a large file.
const MAX_ROW: usize = 16 << 20;
const BOM: &[u8] = "\u{feff}".as_bytes();

/// Stops at a budget, and remembers how the text ended.
struct Metered<R> {
    text: R,
    budget: usize,
    last: u8,
    ended: bool,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.budget == 0 {
            return Ok(0);
        }
        let length = self.text.read(buffer)?;
        self.budget = self.budget.saturating_sub(length);
        match buffer[..length].last() {
            Some(&last) => self.last = last,
            None => self.ended = true,
        }
        Ok(length)
    }
}

/// Reads the rows of a table, a block at a time.
pub struct Rows<'a> {
    reader: csv::Reader<Metered<Box<dyn Read + Send>>>,
    record: ByteRecord,
    header: ByteRecord,
    /// The header's width without unnamed columns at its end.
    width: usize,
    needed: &'a [usize],
    ends_rows_with_line_feed: bool,
    /// Whether a last row that is cut off is one damaged row, rather than a fault of the file.
    pub(super) defers_cut: bool,
}

/// Rows with only their needed fields, end to end.
#[derive(Default)]
pub struct Block {
    /// The fields of every row.
    pub fields: StringRecord,
    /// Each row's line, and its first field or what is wrong with it.
    pub rows: Vec<(u64, Result<usize, String>)>,
}

impl<'a> Rows<'a> {
    /// The rows under the header.
    pub fn new(text: Stream, dialect: &Dialect, needed: &'a [usize]) -> Result<Self, ReadError> {
        let first_break = text.head.iter().find(|byte| matches!(byte, b'\r' | b'\n'));
        let ends_rows_with_line_feed = first_break == Some(&b'\n');
        let metered = Metered {
            text: Box::new(text.into_reader()) as _,
            budget: 0,
            last: b'\n',
            ended: false,
        };
        let mut rows = Self {
            reader: csv_reader(metered, dialect.delimiter),
            record: ByteRecord::new(),
            width: dialect
                .names
                .iter()
                .rposition(|column| !column.is_empty())
                .map_or(0, |last| last + 1),
            header: dialect.header.clone(),
            needed,
            ends_rows_with_line_feed,
            defers_cut: false,
        };
        for _ in 0..=dialect.titles {
            rows.advance()?;
        }
        Ok(rows)
    }

    /// Reads the next record and returns the line on which it starts.
    fn advance(&mut self) -> Result<Option<u64>, ReadError> {
        self.reader.get_mut().budget = MAX_ROW;
        let found = self
            .reader
            .read_byte_record(&mut self.record)
            .map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => ReadError::from(error),
                other => Cause::Corrupt(format!("{other:?}")).into(),
            })?;
        // The record's own position is that of any empty lines before it, so count back from its end.
        let ended_by_line_feed = self.ends_rows_with_line_feed && !self.reader.get_ref().ended;
        let line = self
            .reader
            .position()
            .line()
            .saturating_sub(self.breaks() + u64::from(ended_by_line_feed));
        if self.reader.get_ref().budget == 0 {
            let what = "a row, or a quote that is never closed,";
            let line = self.record.position().map_or(line, csv::Position::line);
            return Err(Cause::TooLarge {
                what,
                limit: MAX_ROW,
            }
            .at(Place::Line(line)));
        }
        Ok(found.then_some(line))
    }

    /// How many line breaks are inside the record's quotes.
    fn breaks(&self) -> u64 {
        memchr::memchr_iter(b'\n', self.record.as_slice()).count() as u64
    }

    /// None after the last row.
    pub fn next_block(&mut self) -> Result<Option<Block>, ReadError> {
        let mut block = Block::default();
        let end = self.reader.position().byte() + BLOCK as u64;
        while self.reader.position().byte() < end || block.rows.is_empty() {
            let Some(line) = self.advance()? else { break };
            let is_blank = |field: &[u8]| field.trim_ascii().is_empty();
            // Files that were joined end to end repeat their header.
            if self.record.iter().all(is_blank)
                || self
                    .record
                    .as_slice()
                    .strip_prefix(BOM)
                    .unwrap_or(self.record.as_slice())
                    == self.header.as_slice()
            {
                continue;
            }
            // A row of an unclosed quote, or a last row without its line break, ends only at the end.
            let ran_to_end = self.reader.get_ref().ended;

            let fits = self.record.len() >= self.width
                && self.record.iter().skip(self.header.len()).all(is_blank);
            let last_field = self.record.iter().next_back().unwrap_or_default();
            let row = if ran_to_end
                && last_field.contains(&b'\n')
                && self.reader.get_ref().last != b'"'
            {
                return Err(Cause::CutOff("a quote is never closed".into()).at(Place::Line(line)));
            } else if fits {
                self.push_fields(&mut block.fields)
            } else {
                let cause = format!(
                    "has {} of the header's {} fields",
                    self.record.len(),
                    self.width
                );
                if ran_to_end && self.record.len() < self.width && !self.defers_cut {
                    return Err(
                        Cause::CutOff(format!("its last row {cause}")).at(Place::Line(line))
                    );
                }
                Err(match self.breaks() {
                    0 => format!("the row {cause}"),
                    more => {
                        format!("the row {cause}, and a quote joins it to the next {more} lines")
                    }
                })
            };
            block.rows.push((line, row));
        }
        Ok((!block.rows.is_empty()).then_some(block))
    }

    fn push_fields(&self, fields: &mut StringRecord) -> Result<usize, String> {
        let first = fields.len();
        for &column in self.needed {
            let field = str::from_utf8(self.record.get(column).unwrap_or_default());
            fields.push_field(field.map_err(|_| "the text is not UTF-8; save the file as UTF-8")?);
        }
        Ok(first)
    }
}

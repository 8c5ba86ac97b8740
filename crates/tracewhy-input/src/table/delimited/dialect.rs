//! Finds a file's delimiter, and its header under any titles.

use std::cmp::Reverse;
use std::io::Read;

use csv::{ByteRecord, ReaderBuilder};

use crate::error::Cause;
use crate::table::number::{self, Convention};

/// How far down the header may be, under titles and notes.
const HEADER_WITHIN_ROWS: usize = 30;
/// How many of the rows under a header show whether it is one.
const WITNESSES: usize = 20;
/// Fewer columns than this are prose with a comma in it.
const MIN_COLUMNS: usize = 3;
const DELIMITERS: [u8; 4] = *b",\t;|";

/// How a file is written, judged from its first rows.
pub struct Dialect {
    pub(super) delimiter: u8,
    /// How many records come before the header.
    pub(super) titles: usize,
    pub(super) header: ByteRecord,
    /// The name of each column, which may be empty.
    pub names: Vec<String>,
    /// The rows after the header.
    sample: Vec<ByteRecord>,
}

pub(super) fn csv_reader<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
}

fn names(header: &ByteRecord) -> Vec<String> {
    // A wrapped header has a line break, and a pasted one a no-break space.
    let tidy = |name: &str| Vec::from_iter(unquoted(name).split(char::is_whitespace)).join(" ");
    let name = |bytes| tidy(&String::from_utf8_lossy(bytes)).trim().to_owned();
    header.iter().map(name).collect()
}

/// A field without its padding, nor the quotes that padding hid from the CSV parser.
#[inline]
pub fn unquoted(field: &str) -> &str {
    let text = field.trim_end_matches('\0').trim();
    if field.starts_with(' ')
        && let Some(inner) = text
            .strip_prefix('"')
            .and_then(|text| text.strip_suffix('"'))
    {
        return inner;
    }
    text
}

fn records(head: &[u8], delimiter: u8) -> impl Iterator<Item = ByteRecord> {
    let reader = csv_reader(head, delimiter);
    reader.into_byte_records().map_while(Result::ok)
}

fn filled(row: &ByteRecord) -> impl Iterator<Item = &[u8]> {
    let fields = row.iter().map(<[u8]>::trim_ascii);
    fields.filter(|field| !field.is_empty())
}

/// Whether most rows `below` have as many fields as `header`, and whether half fill no more of them.
fn agreement(header: &ByteRecord, below: &[ByteRecord]) -> (bool, bool) {
    let rows = below.iter().filter(|row| filled(row).next().is_some());
    let rows = Vec::from_iter(rows.take(WITNESSES));
    let twice = |test: &dyn Fn(&ByteRecord) -> bool| 2 * rows.iter().filter(|it| test(it)).count();
    // A data frame's index has no name.
    let names = filled(header).count() + usize::from(header.get(0) == Some(b""));
    (
        twice(&|row| row.len() == header.len()) > rows.len(),
        twice(&|row| filled(row).count() <= names) >= rows.len().max(1),
    )
}

impl Dialect {
    /// The header is the row of which most is `known`. Among equals, it is the first that has a
    /// name for each cell below it: a title has fewer, and a row of data is no earlier.
    pub fn sniff(head: &[u8], known: impl Fn(&[String]) -> usize) -> Result<Self, Cause> {
        let mut best: Option<(_, u8, ByteRecord)> = None;
        for delimiter in DELIMITERS {
            let rows =
                Vec::from_iter(records(head, delimiter).take(HEADER_WITHIN_ROWS + WITNESSES));
            for (titles, header) in rows.iter().enumerate().take(HEADER_WITHIN_ROWS) {
                let width = filled(header).count();
                if width < 2 || is_binary(header.as_slice()) {
                    continue;
                }
                let known = known(&names(header));
                let names = filled(header).filter(|it| !it[0].is_ascii_digit()).count();
                if names < width.min(MIN_COLUMNS) && known < 2 {
                    continue;
                }
                let agreement = agreement(header, &rows[titles + 1..]);
                let score = (known, agreement, Reverse(titles), names);
                if best.as_ref().is_none_or(|(best, ..)| score > *best) {
                    best = Some((score, delimiter, header.clone()));
                }
            }
        }
        let ((known, _, Reverse(titles), _), delimiter, header) =
            best.ok_or_else(|| why_unknown(head))?;
        let dialect = Self {
            delimiter,
            titles,
            names: names(&header),
            header,
            sample: records(head, delimiter).skip(titles + 1).collect(),
        };
        let (width, sample) = (dialect.names.len(), &dialect.sample);
        let fitting = sample.iter().filter(|row| row.len() == width).count();
        let is_table = known >= MIN_COLUMNS
            || (width >= MIN_COLUMNS || known > 0) && 2 * fitting > sample.len();
        if !is_table {
            return Err(why_unknown(head));
        }
        Ok(dialect)
    }

    /// The first cells of a column that are not empty.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        let cells = self
            .sample
            .iter()
            .filter_map(move |row| str::from_utf8(row.get(column)?).ok());
        cells.map(str::trim).filter(|text| !text.is_empty())
    }

    /// How each of these columns writes its numbers.
    pub fn conventions(&self, columns: &[usize]) -> Vec<Convention> {
        let column = |&at: &usize| (self.names[at].as_str(), self.cells(at));
        number::conventions(&Vec::from_iter(columns.iter().map(column)), self.delimiter)
    }
}

fn is_binary(bytes: &[u8]) -> bool {
    bytes.iter().any(|&byte| byte < b'\t')
}

fn why_unknown(head: &[u8]) -> Cause {
    Cause::UnknownFormat(if is_binary(head) {
        "binary data that is not Parquet or OTLP protobuf, or UTF-16 without a byte order mark"
    } else {
        "text that is neither JSON nor a table with two or more columns and a header of known names"
    })
}

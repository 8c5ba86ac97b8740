//! CSV and its relatives, as exporters write them and as spreadsheets save them.

use std::collections::HashSet;
use std::io::{self, Read};

use csv::{ByteRecord, ReaderBuilder, StringRecord};

use super::field::Name;
use super::header::{Column, known_fields};
use super::number::{self, Decimal};
use super::plan::Plan;
use super::whole::Builder;
use super::{EachRecord, bag, row};
use crate::cell::{Cell, Pair, Scalar, excerpt};
use crate::error::{Cause, Fault, Place};
use crate::format::{BLOCK, Stream};
use crate::tally::{Out, Tally};
use crate::time;
use crate::work::Context;

/// Far above any real row; it stops an unclosed quote from swallowing a large file.
const MAX_ROW: usize = 16 << 20;
/// How far down the header may be, under titles and notes.
const HEADER_WITHIN_ROWS: usize = 30;
/// Fewer columns than this are prose with a comma in it.
const MIN_COLUMNS: usize = 3;
const BOM: &[u8] = "\u{feff}".as_bytes();
const DELIMITERS: [u8; 4] = *b",\t;|";

/// How a file is written, judged from its first rows.
struct Dialect {
    delimiter: u8,
    /// How many records come before the header.
    titles: usize,
    header: ByteRecord,
    columns: Vec<Column>,
    /// The rows after the header.
    sample: Vec<ByteRecord>,
}

fn csv_reader<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
}

fn columns(header: &ByteRecord) -> Vec<Column> {
    let column = |name| Column {
        name: Name::new(unquoted(&String::from_utf8_lossy(name))),
        unit: None,
        spells_unit: false,
    };
    header.iter().map(column).collect()
}

/// A field without its padding, nor the quotes that padding hid from the CSV parser.
#[inline]
fn unquoted(field: &str) -> &str {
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

impl Dialect {
    /// The header is the row that names the most fields and then has the most names, under any delimiter.
    fn sniff(head: &[u8], known: impl Fn(&[Column]) -> usize) -> Option<Self> {
        let mut best = None;
        for delimiter in DELIMITERS {
            let records = csv_reader(head, delimiter)
                .into_byte_records()
                .map_while(Result::ok);
            for (titles, header) in records.take(HEADER_WITHIN_ROWS).enumerate() {
                let is_name =
                    |field: &[u8]| field.first().is_some_and(|byte| !byte.is_ascii_digit());
                let names = header
                    .iter()
                    .filter(|field| is_name(field.trim_ascii()))
                    .count();
                if names < header.len().clamp(2, MIN_COLUMNS) || is_binary(header.as_slice()) {
                    continue;
                }
                let columns = columns(&header);
                let score = (known(&columns), names);
                if best.as_ref().is_none_or(|(best, _)| score > *best) {
                    best = Some((
                        score,
                        Self {
                            delimiter,
                            titles,
                            header,
                            columns,
                            sample: Vec::new(),
                        },
                    ));
                }
            }
        }
        let ((known, _), mut dialect) = best?;
        let records = csv_reader(head, dialect.delimiter)
            .into_byte_records()
            .map_while(Result::ok);
        dialect.sample = records.skip(dialect.titles + 1).collect();
        let width = dialect.columns.len();
        let fitting = dialect
            .sample
            .iter()
            .filter(|row| row.len() == width)
            .count();
        let is_table = known >= MIN_COLUMNS
            || (width >= MIN_COLUMNS || known > 0) && 2 * fitting > dialect.sample.len();
        for index in 0..width {
            let spells = dialect
                .cells(index)
                .next()
                .is_some_and(|text| time::split_unit(text).is_some());
            dialect.columns[index].spells_unit = spells;
        }
        is_table.then_some(dialect)
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        let cells = self
            .sample
            .iter()
            .filter_map(move |row| str::from_utf8(row.get(column)?).ok());
        cells.map(str::trim).filter(|text| !text.is_empty())
    }

    /// Skipping the rows with a doubtful date would keep only the late days of each month.
    fn check_dates(&self, plan: &Plan) -> Result<(), Cause> {
        let is_doubtful =
            |text: &&str| time::instant(Cell::Text(text), None) == Err(time::Flaw::Ambiguous);
        match self.cells(plan.time.column).find(is_doubtful) {
            Some(date) if plan.second_time.is_none() => Err(Cause::AmbiguousDate {
                column: plan.names[plan.time.column].text.clone(),
                date: excerpt(date),
            }),
            _ => Ok(()),
        }
    }

    /// What the numbers prove or else, where a comma is doubtful, what goes with the delimiter.
    fn decimal(&self, plan: &Plan) -> Option<Decimal> {
        let cells = || {
            plan.numeric_columns()
                .into_iter()
                .flat_map(|column| self.cells(column))
        };
        cells()
            .find_map(Decimal::proved_by)
            .or_else(|| match self.delimiter {
                b',' => Some(Decimal::Point),
                b';' if cells().any(|text| text.contains(',')) => Some(Decimal::Comma),
                _ => None,
            })
    }
}

fn is_binary(bytes: &[u8]) -> bool {
    bytes.iter().any(|&byte| byte < b'\t')
}

fn why_unknown(head: &[u8]) -> Cause {
    Cause::UnknownFormat(if is_binary(head) {
        "binary data that is not Parquet or OTLP protobuf, or UTF-16 without a byte order mark"
    } else {
        "text that is neither JSON nor a table with a header"
    })
}

/// Hands on each row as its column names and texts. `is_known` helps to find the header.
pub(crate) fn records(
    text: Stream,
    is_known: &dyn Fn(&str) -> bool,
    each: &mut EachRecord<'_>,
) -> Result<(), Fault> {
    // These tables are narrow, so that two known names are as sure a sign as several elsewhere.
    let known = |columns: &[Column]| 2 * columns.iter().filter(|c| is_known(&c.name.text)).count();
    let dialect = Dialect::sniff(&text.head, known).ok_or_else(|| why_unknown(&text.head))?;
    let name = |column: usize| &dialect.columns[column].name.text;
    let named: Vec<_> = (0..dialect.columns.len())
        .filter(|&c| !name(c).is_empty())
        .collect();
    let mut seen = HashSet::new();
    if let Some(&again) = named
        .iter()
        .find(|&&c| is_known(name(c)) && !seen.insert(name(c)))
    {
        return Err(Cause::RepeatedColumn(name(again).clone()).into());
    }
    let mut rows = Rows::new(text, &dialect, &named)?;
    rows.defers_cut = true;
    while let Some(block) = rows.next_block()? {
        for (line, row) in block.rows {
            let record = |first: usize| {
                let cells = named.iter().zip(first..).map(|(&column, field)| {
                    let text = unquoted(block.fields.get(field).unwrap_or_default());
                    (
                        name(column).clone(),
                        Some(text).filter(|text| !text.is_empty()),
                    )
                });
                cells.collect()
            };
            if each(Place::Line(line), row.map(record)).is_break() {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// Hands every cell under a name to `table`. `is_expected` helps to find the header.
pub(super) fn cells(
    text: Stream,
    is_expected: &dyn Fn(&str) -> bool,
    table: &mut Builder,
) -> Result<(), Fault> {
    // A header is told from a row of data by the names in it, or else by having no number.
    let known = |columns: &[Column]| {
        let names = || columns.iter().map(|c| c.name.text.as_str());
        let has_number = names().any(|name| name.replace(',', ".").parse::<f64>().is_ok());
        2 * names().filter(|name| is_expected(name)).count() + usize::from(!has_number)
    };
    let dialect = Dialect::sniff(&text.head, known).ok_or_else(|| why_unknown(&text.head))?;
    let mut named = Vec::new();
    for (place, column) in dialect
        .columns
        .iter()
        .enumerate()
        .filter(|(_, c)| !c.name.text.is_empty())
    {
        if table.column(&column.name.text) < named.len() {
            return Err(Cause::RepeatedColumn(column.name.text.clone()).into());
        }
        named.push(place);
    }
    table.delimiter = Some(dialect.delimiter);
    let mut rows = Rows::new(text, &dialect, &named)?;
    rows.defers_cut = true;
    while let Some(block) = rows.next_block()? {
        for (line, row) in block.rows {
            match row {
                Ok(first) => {
                    for column in 0..named.len() {
                        let field = block.fields.get(first + column).unwrap_or_default();
                        table.cell(column, Cell::Text(unquoted(field)));
                    }
                    table.end_row()?;
                }
                Err(why) => table.damage(Place::Line(line), &why),
            }
        }
    }
    Ok(())
}

pub(crate) fn read(text: Stream, file_name: &str, context: &Context<'_>) -> Result<Tally, Fault> {
    let known = |columns: &[Column]| known_fields(columns, context.options);
    let dialect = Dialect::sniff(&text.head, known).ok_or_else(|| why_unknown(&text.head))?;
    let plan = Plan::new(
        &dialect.columns,
        file_name,
        context.options,
        context.wants_attributes,
    )?;
    dialect.check_dates(&plan)?;
    let decimal = dialect.decimal(&plan);
    let mut rows = Rows::new(text, &dialect, &plan.needed)?;
    let mut slots = vec![0; dialect.columns.len()];
    plan.needed
        .iter()
        .enumerate()
        .for_each(|(slot, &column)| slots[column] = slot);
    let tally = context.run(
        || rows.next_block(),
        |block, out| {
            block.emit(&plan, &slots, decimal, out);
            Ok(())
        },
    )?;
    Ok(plan.complete(tally))
}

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

struct Rows<'a> {
    reader: csv::Reader<Metered<Box<dyn Read + Send>>>,
    record: ByteRecord,
    header: ByteRecord,
    /// The header's width without unnamed columns at its end.
    width: usize,
    needed: &'a [usize],
    ends_rows_with_line_feed: bool,
    /// Whether a last row that is cut off is one damaged row, rather than a fault of the file.
    defers_cut: bool,
}

/// Rows with only their needed fields, end to end.
#[derive(Default)]
struct Block {
    fields: StringRecord,
    /// Each row's line, and its first field or what is wrong with it.
    rows: Vec<(u64, Result<usize, String>)>,
}

impl<'a> Rows<'a> {
    /// The rows under the header.
    fn new(text: Stream, dialect: &Dialect, needed: &'a [usize]) -> Result<Self, Fault> {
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
                .columns
                .iter()
                .rposition(|column| !column.name.text.is_empty())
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
    fn advance(&mut self) -> Result<Option<u64>, Fault> {
        self.reader.get_mut().budget = MAX_ROW;
        let found = self
            .reader
            .read_byte_record(&mut self.record)
            .map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => Fault::from(error),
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

    fn next_block(&mut self) -> Result<Option<Block>, Fault> {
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

impl Block {
    fn emit(self, plan: &Plan, slots: &[usize], decimal: Option<Decimal>, out: &mut Out<'_>) {
        for (line, row) in self.rows {
            match row {
                Ok(first) => plan.emit(
                    &Row {
                        fields: &self.fields,
                        first,
                        slots,
                        decimal,
                    },
                    Place::Line(line),
                    out,
                ),
                Err(damage) => out.tally.damaged.add(Place::Line(line), || damage),
            }
        }
    }
}

struct Row<'a> {
    fields: &'a StringRecord,
    first: usize,
    /// Where each needed column is among a row's fields.
    slots: &'a [usize],
    decimal: Option<Decimal>,
}

impl Row<'_> {
    #[inline]
    fn text(&self, column: usize) -> &str {
        unquoted(
            self.fields
                .get(self.first + self.slots[column])
                .unwrap_or_default(),
        )
    }
}

impl row::Row for Row<'_> {
    #[inline]
    fn cell(&self, column: usize) -> Cell<'_> {
        match self.text(column) {
            "" | "\\N" => Cell::Null,
            text => Cell::Text(text),
        }
    }

    fn numeric(&self, column: usize) -> Scalar<'_> {
        number::localised(self.text(column), self.decimal)
            .map_or_else(|| self.cell(column).into(), Scalar::Owned)
    }

    /// Text is a number only if writing that number gives the same text, so `007` and `1.10` stay text.
    fn attribute(&self, column: usize) -> Scalar<'_> {
        let text = self.text(column);
        let int = text.parse().ok().map(Cell::Int);
        let number = int.or_else(|| {
            text.parse()
                .ok()
                .filter(|n: &f64| n.is_finite())
                .map(Cell::Float)
        });
        number
            .filter(|number| number.text() == text)
            .unwrap_or_else(|| self.cell(column))
            .into()
    }

    fn entries(&self, column: usize) -> Vec<Pair<'_>> {
        bag::entries(self.text(column))
    }
}

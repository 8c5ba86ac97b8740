//! Any table as typed columns: CSV and its relatives, Parquet, JSON and Excel.

mod excel;
mod typing;

use std::collections::HashMap;
use std::ops::ControlFlow;

use rayon::prelude::*;
use serde_json::Value;
use tracewhy_model::table::{Table, loose};

use self::typing::Draft;
use super::{delimited, parquet};
use crate::Source;
use crate::cell::{Cell, Scalar, is_one_of};
use crate::error::{Cause, Error, Fault, Place};
use crate::format::{self, Content, Stream};
use crate::runs::{is_json, json_records};
use crate::tally::Damage;

const MAX_COLUMNS: usize = 10_000;
/// About 4 GB of memory.
const MAX_CELLS: usize = 200_000_000;
/// What a spreadsheet calls the sums under a table.
const TOTALS: &[&str] = &["total", "totals", "grand total", "total:"];

/// Why a file is no usable table.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("not a table: {0}")]
    NotATable(&'static str),
    #[error("the table has no rows")]
    NoRows,
    #[error("the table is past the limit of {MAX_COLUMNS} columns or {MAX_CELLS} cells")]
    TooLarge,
    #[error("there is no sheet `{0}`; the sheets are {1}")]
    NoSheet(String, String),
    #[error("it is not an Excel workbook, so it has no sheets")]
    NoSheets,
}

impl Flaw {
    pub(crate) fn hint(&self) -> &'static str {
        match self {
            Self::NotATable(_) => {
                "give CSV, TSV, Parquet, JSON lines, an .xlsx workbook or agent runs"
            }
            Self::NoRows => "check that the export ran",
            Self::TooLarge => "export only the columns that you need, or a sample of the rows",
            Self::NoSheet(..) => "name one of them with --sheet",
            Self::NoSheets => "leave out --sheet",
        }
    }
}

impl From<Flaw> for Fault {
    fn from(flaw: Flaw) -> Self {
        Cause::Table(flaw).into()
    }
}

/// How to read a table.
#[derive(Debug, Clone, Copy, Default)]
pub struct TableOptions<'a> {
    /// Names that are expected among the columns, which help to find the header.
    pub expected: &'a [String],
    /// The sheet of a workbook. Without it, the first that has cells.
    pub sheet: Option<&'a str>,
}

/// A table, and how its file was laid out.
#[derive(Debug, Clone)]
pub struct ReadTable {
    /// The table.
    pub table: Table,
    /// Whether a cell held a list of objects, such as a run's messages, which was left out.
    pub has_records: bool,
}

/// Reads one file as a table. Nested objects become columns with dotted names.
pub fn read_table(source: &Source, options: TableOptions<'_>) -> Result<ReadTable, Error> {
    let name = source.shown.display().to_string();
    let mut builder = Builder::default();
    let mut read = || match format::open(source, None)? {
        Content::Zip(file) => {
            let text = excel::as_csv(file.path(), options.sheet, &mut builder.warnings)?;
            builder.delimited(Stream::of(text)?, options)
        }
        _ if options.sheet.is_some() => Err(Flaw::NoSheets.into()),
        Content::Parquet(file) => parquet::cells(file.path(), &mut builder),
        Content::Text(text) if is_json(&text.head) => builder.json(text),
        Content::Text(text) => builder.delimited(text, options),
        Content::Protobuf(..) => Err(Flaw::NotATable("OTLP protobuf").into()),
    };
    let table = read().and_then(|()| builder.finish(&name));
    table.map_err(|fault| match fault.cause {
        Cause::UnknownFormat(what) => Error::new(&name, Flaw::NotATable(what)),
        Cause::Empty | Cause::EmptyInside => Error::new(&name, Flaw::NoRows),
        _ => Error::new(&name, fault),
    })
}

/// Reads CSV that is in memory.
pub fn parse_table(text: String) -> Result<Table, Error> {
    let mut builder = Builder::default();
    let read = Stream::of(text.into_bytes())
        .and_then(|text| builder.delimited(text, TableOptions::default()));
    let read = read.and_then(|()| builder.finish("the table"));
    read.map(|it| it.table)
        .map_err(|fault| Error::new("the table", fault))
}

/// Collects cells, a row at a time.
#[derive(Default)]
pub(super) struct Builder {
    columns: Vec<Draft>,
    places: HashMap<String, usize>,
    rows: usize,
    /// What separates the fields, if the cells are a spreadsheet's text.
    pub(super) delimiter: Option<u8>,
    damaged: u64,
    first_damage: Option<String>,
    has_records: bool,
    warnings: Vec<String>,
}

impl Builder {
    /// The place of a column, which is added if it is new.
    pub(super) fn column(&mut self, name: &str) -> usize {
        self.places.get(name).copied().unwrap_or_else(|| {
            self.places.insert(name.to_owned(), self.columns.len());
            self.columns.push(Draft::new(name));
            self.columns.len() - 1
        })
    }

    pub(super) fn keep_as_labels(&mut self, column: usize) {
        self.columns[column].is_category = true;
    }

    #[inline]
    pub(super) fn cell(&mut self, column: usize, cell: Cell<'_>) {
        self.columns[column].set(self.rows, cell);
    }

    pub(super) fn scalar(&mut self, column: usize, scalar: &Scalar<'_>) {
        match scalar {
            Scalar::Nested(text) => {
                let name = self.columns[column].name.clone();
                self.value(&name, &serde_json::from_str(text).unwrap_or_default());
            }
            _ => self.cell(column, scalar.cell()),
        }
    }

    pub(super) fn end_row(&mut self) -> Result<(), Fault> {
        self.rows += 1;
        match self.columns.len() > MAX_COLUMNS || self.columns.len() * self.rows > MAX_CELLS {
            true => Err(Flaw::TooLarge.into()),
            false => Ok(()),
        }
    }

    pub(super) fn damage(&mut self, place: Place, why: &Damage) {
        self.damaged += 1;
        self.first_damage
            .get_or_insert_with(|| format!("{place}: {why}"));
    }

    fn delimited(&mut self, text: Stream, options: TableOptions<'_>) -> Result<(), Fault> {
        let expected: Vec<_> = options.expected.iter().map(|it| loose(it)).collect();
        delimited::cells(text, &|name| expected.contains(&loose(name)), self)
    }

    fn json(&mut self, text: Stream) -> Result<(), Fault> {
        let mut outcome = Ok(());
        let read = json_records(text, &mut |place, record| {
            match record {
                Ok(record @ Value::Object(_)) => {
                    self.value("", &record);
                    outcome = self.end_row();
                }
                Ok(_) => self.damage(place, &"it is not an object".to_owned()),
                Err(why) => self.damage(place, &why),
            }
            if outcome.is_ok() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        match read {
            // A log that is still being written ends within a line.
            Err(Fault {
                place: Some(place),
                cause: cause @ Cause::CutOff(_),
            }) if self.rows > 0 => {
                self.damage(place, &cause.to_string());
            }
            other => other?,
        }
        outcome
    }

    fn value(&mut self, name: &str, value: &Value) {
        let joined;
        let cell = match value {
            _ if self.columns.len() > MAX_COLUMNS => return,
            Value::Object(entries) => {
                let dot = if name.is_empty() { "" } else { "." };
                return entries
                    .iter()
                    .for_each(|(key, it)| self.value(&format!("{name}{dot}{key}"), it));
            }
            Value::Array(items) if items.iter().any(|it| it.is_object() || it.is_array()) => {
                self.has_records = true;
                return;
            }
            // A list of plain values is written as a path is.
            Value::Array(items) => {
                let text = |it: &Value| it.as_str().map_or_else(|| it.to_string(), str::to_owned);
                joined = items.iter().map(text).collect::<Vec<_>>().join(" > ");
                Cell::Text(&joined)
            }
            Value::Null => Cell::Null,
            Value::Bool(flag) => Cell::Bool(*flag),
            Value::String(text) => Cell::Text(text),
            Value::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(whole), _) => Cell::Int(whole),
                (_, Some(big)) => Cell::Big(big),
                _ => number.as_f64().map_or(Cell::Null, Cell::Float),
            },
        };
        let column = self.column(name);
        self.cell(column, cell);
    }

    fn finish(mut self, file: &str) -> Result<ReadTable, Fault> {
        let (count, first) = (self.damaged, self.first_damage);
        match first {
            Some(first) if self.rows == 0 => return Err(Cause::AllDamaged { count, first }.into()),
            _ if self.rows == 0 || self.columns.is_empty() => return Err(Flaw::NoRows.into()),
            Some(first) => {
                let skipped = tracewhy_model::counted(count, "damaged row");
                self.warnings
                    .push(format!("skipped {skipped}; the first at {first}"));
            }
            None => {}
        }
        let is_total = |row| is_one_of(self.columns[0].text(row), TOTALS);
        if self.delimiter.is_some() && (0..self.rows).position(is_total) == Some(self.rows - 1) {
            self.rows -= 1;
            self.warnings
                .push("skipped the last row, which holds totals".to_owned());
        }
        let decimal = typing::decimal(&self.columns, self.delimiter);
        let columns = self
            .columns
            .into_par_iter()
            .map(|it| it.finish(self.rows, decimal));
        let table = Table {
            columns: columns.collect(),
            warnings: self
                .warnings
                .iter()
                .map(|it| format!("{file}: {it}"))
                .collect(),
        };
        Ok(ReadTable {
            table,
            has_records: self.has_records,
        })
    }
}

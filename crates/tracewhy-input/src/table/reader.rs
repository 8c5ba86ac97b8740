//! The one way into a table that is not telemetry: CSV and its relatives, Excel, Parquet or JSON.
//!
//! Side tables, tables of runs, tasks, labels and the tables of `causal` all start here.

use serde_json::Value;

use super::delimited::DelimitedTable;
use super::objects::{self, json_records};
use super::{EachRecord, TableError, excel, number};
use crate::content::{Content, Seekable, Stream};
use crate::error::{Place, ReadError};
use crate::json::is_json;

/// What the caller knows of a table.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    /// Whether a name is expected, which helps to find the header.
    pub is_known: &'a dyn Fn(&str) -> bool,
    /// Whether a header need have no such name.
    pub is_any: bool,
    /// Whether a record keeps a column's text as it is written, where that is a number such as `1.234,5`.
    pub is_verbatim: &'a dyn Fn(&str) -> bool,
    /// The sheet of a workbook. Without it, the first that has cells.
    pub sheet: Option<&'a str>,
}

/// What a file had beside its rows.
#[derive(Debug, Default)]
pub struct Layout {
    /// The choices that were made in reading it.
    pub notes: Vec<String>,
    /// A last row of totals, which was not handed on.
    pub totals: Option<Place>,
}

impl Layout {
    /// What the user should know of it.
    pub fn warnings(self) -> Vec<String> {
        let totals = self
            .totals
            .map(|_| "skipped the last row, which holds totals".to_owned());
        self.notes.into_iter().chain(totals).collect()
    }
}

/// A table whose format is known.
pub enum Reader {
    /// CSV or a relative, or a sheet of a workbook.
    Delimited(Box<DelimitedTable>),
    /// A Parquet file.
    Parquet(Seekable),
    /// JSON lines, or a list of objects.
    Json(Stream),
}

impl Reader {
    /// Tells the format, and finds the header.
    pub fn new(
        content: Content,
        wanted: &Wanted<'_>,
        layout: &mut Layout,
    ) -> Result<Self, ReadError> {
        let text = match content {
            Content::Zip(file) => {
                Stream::of(excel::as_csv(file.path(), wanted.sheet, &mut layout.notes)?)?
            }
            _ if wanted.sheet.is_some() => return Err(TableError::NoSheets.into()),
            Content::Parquet(file) => return Ok(Self::Parquet(file)),
            Content::Protobuf(..) => return Err(TableError::NotATable("OTLP protobuf").into()),
            Content::Text(text) if is_json(&text.head) => return Ok(Self::Json(text)),
            Content::Text(text) => text,
        };
        Ok(Self::Delimited(DelimitedTable::new(text, wanted)?.into()))
    }

    /// Hands on each row as a JSON object. The cells of a sheet are text, or null if they are empty.
    pub fn records(
        self,
        wanted: &Wanted<'_>,
        layout: &mut Layout,
        each: &mut EachRecord<'_>,
    ) -> Result<(), ReadError> {
        let sheet = match self {
            Self::Json(text) => return json_records(text, each),
            Self::Parquet(file) => return objects::parquet(file.path(), each),
            Self::Delimited(sheet) => sheet,
        };
        let mut columns = Vec::new();
        for (name, convention) in sheet.names().into_iter().zip(sheet.conventions()) {
            let is_number = convention.is_number && !(wanted.is_verbatim)(name);
            layout.notes.extend(convention.doubt.filter(|_| is_number));
            columns.push((name.to_owned(), is_number.then_some(convention.decimal)));
        }
        sheet.rows(layout, &mut |place, row| {
            let record = |cells: &[&str]| -> Value {
                let entries = columns.iter().zip(cells).map(|((name, decimal), &text)| {
                    let plain = decimal.and_then(|it| number::plain(text, it));
                    (
                        name,
                        (!text.is_empty()).then(|| plain.unwrap_or_else(|| text.into())),
                    )
                });
                entries.collect()
            };
            each(place, row.map(record))
        })
    }
}

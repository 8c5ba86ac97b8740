//! The one way into a table that is not telemetry: CSV and its relatives, Excel, Parquet or JSON.
//!
//! Side tables, tables of runs, tasks, labels and the tables of `causal` all start here.

use serde_json::Value;

use super::delimited::Sheet;
use super::{EachRecord, TableError, excel, number, objects};
use crate::error::{Fault, Place};
use crate::format::{Content, Seekable, Stream};
use crate::runs::{is_json, json_records};

/// What the caller knows of a table.
#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    /// Whether a name is expected, which helps to find the header.
    pub(crate) is_known: &'a dyn Fn(&str) -> bool,
    /// Whether a header need have no such name.
    pub(crate) is_any: bool,
    /// Whether a record keeps a column's text as it is written, where that is a number such as `1.234,5`.
    pub(crate) is_verbatim: &'a dyn Fn(&str) -> bool,
    /// The sheet of a workbook. Without it, the first that has cells.
    pub(crate) sheet: Option<&'a str>,
}

/// What a file had beside its rows.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// The choices that were made in reading it.
    pub(crate) notes: Vec<String>,
    /// A last row of totals, which was not handed on.
    pub(crate) totals: Option<Place>,
}

impl Layout {
    pub(crate) fn warnings(self) -> Vec<String> {
        let totals = self
            .totals
            .map(|_| "skipped the last row, which holds totals".to_owned());
        self.notes.into_iter().chain(totals).collect()
    }
}

/// A table whose format is known.
pub(crate) enum Reader {
    Sheet(Box<Sheet>),
    Parquet(Seekable),
    Json(Stream),
}

impl Reader {
    pub(crate) fn new(
        content: Content,
        wanted: &Wanted<'_>,
        layout: &mut Layout,
    ) -> Result<Self, Fault> {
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
        Ok(Self::Sheet(Sheet::new(text, wanted)?.into()))
    }

    /// Hands on each row as a JSON object. The cells of a sheet are text, or null if they are empty.
    pub(crate) fn records(
        self,
        wanted: &Wanted<'_>,
        layout: &mut Layout,
        each: &mut EachRecord<'_>,
    ) -> Result<(), Fault> {
        let sheet = match self {
            Self::Json(text) => return json_records(text, each),
            Self::Parquet(file) => return objects::parquet(file.path(), each),
            Self::Sheet(sheet) => sheet,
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

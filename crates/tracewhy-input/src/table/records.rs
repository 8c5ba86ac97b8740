//! A table whose rows are all kept, as JSON values.

use std::ops::ControlFlow;
use std::path::Path;

use serde_json::Value;
use tracewhy_model::table::loose;

use super::error::{MAX_RECORD_CELLS, MAX_TEXT, TableError};
use super::reader::{Layout, Reader, Wanted};
use crate::error::{Cause, Error, Place, ReadError};
use crate::report::Damage;
use crate::{content, source};

/// The rows of a table.
pub struct Records {
    /// Each row as an object, with its place.
    pub rows: Vec<(Place, Value)>,
    /// Whether the file was JSON, whose values have types.
    pub is_json: bool,
    /// What the file had beside its rows.
    pub layout: Layout,
}

/// Counts the values in a record, and the bytes of their text.
fn weigh(value: &Value, weight: &mut (usize, usize)) {
    weight.0 += 1;
    match value {
        Value::String(text) => weight.1 += text.len(),
        Value::Array(items) => items.iter().for_each(|it| weigh(it, weight)),
        Value::Object(entries) => entries.iter().for_each(|(key, it)| {
            weight.1 += key.len();
            weigh(it, weight);
        }),
        _ => {}
    }
}

/// Each record with its place. A damaged one is an error.
pub fn all(
    path: &Path,
    wanted: &Wanted<'_>,
    damaged: fn(Damage) -> Cause,
) -> Result<Records, Error> {
    let source = source::one_file(path)?;
    let read = || -> Result<Records, ReadError> {
        let (mut rows, mut layout, mut weight, mut stop) =
            (Vec::new(), Layout::default(), (0, 0), None);
        let reader = Reader::new(content::open(&source, None)?, wanted, &mut layout)?;
        let is_json = matches!(reader, Reader::Json(_));
        reader.records(wanted, &mut layout, &mut |place, record| {
            stop = Some(match record.inspect(|it| weigh(it, &mut weight)) {
                Ok(_) if weight.0 > MAX_RECORD_CELLS || weight.1 > MAX_TEXT => {
                    TableError::TooManyRecords.into()
                }
                Ok(record) => {
                    rows.push((place, record));
                    return ControlFlow::Continue(());
                }
                Err(why) => damaged(why).at(place),
            });
            ControlFlow::Break(())
        })?;
        stop.map_or(
            Ok(Records {
                rows,
                is_json,
                layout,
            }),
            Err,
        )
    };
    read().map_err(|error| match error.cause {
        Cause::UnknownFormat(what) => Error::new(path.display(), TableError::NotATable(what)),
        _ => Error::new(path.display(), error),
    })
}

/// The records of JSON lines, a JSON list, CSV, a workbook or Parquet, each with its file and line.
/// `names` are columns that help to find a header. Text is kept as it is written.
pub fn read_records(path: &Path, names: &[&str]) -> Result<Vec<(String, Value)>, Error> {
    let wanted = Wanted {
        is_known: &|name| names.iter().any(|it| loose(it) == loose(name)),
        is_any: names.is_empty(),
        is_verbatim: &|_| true,
        sheet: None,
    };
    let Records { rows, layout, .. } = all(path, &wanted, |why| TableError::BadRecord(why).into())?;
    if let Some(place) = layout.totals {
        return Err(Error::new(
            path.display(),
            Cause::from(TableError::Totals).at(place),
        ));
    }
    let placed = |(place, record)| (format!("{}, {place}", path.display()), record);
    Ok(rows.into_iter().map(placed).collect())
}

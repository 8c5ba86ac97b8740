//! The rows of a Parquet or JSON file as JSON objects, for tables whose cells may be lists and maps.

use std::path::Path;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use serde_json::{Map, Value};

use super::EachRecord;
use super::parquet::{check, guarded, open};
use crate::content::Stream;
use crate::error::{Place, ReadError};
use crate::json::{self, Framer};

/// Hands on each record of JSON lines, or of a list. A record that is cut off is left out.
pub(super) fn json_records(text: Stream, each: &mut EachRecord<'_>) -> Result<(), ReadError> {
    let objects = |text: &str| {
        serde_json::Deserializer::from_str(text)
            .into_iter()
            .collect()
    };
    let mut framer = Framer::new(text, u64::MAX);
    while let Some(batch) = framer.next_batch()? {
        let parsed = batch.parse(|frame| match frame.cut {
            None => Ok(json::leniently::<Vec<Map<_, _>>>(
                json::text(frame.bytes)?,
                objects,
            )?),
            Some(_) => Ok(Vec::new()),
        });
        for (place, records) in parsed.records {
            let flow = match records {
                Ok(records) => records
                    .into_iter()
                    .try_for_each(|record| each(place, Ok(record.into()))),
                Err(damage) => each(place, Err(damage)),
            };
            if flow.is_break() {
                return Ok(());
            }
        }
        parsed.stop.map_or(Ok(()), Err)?;
    }
    Ok(())
}

pub(super) fn parquet(path: &Path, each: &mut EachRecord<'_>) -> Result<(), ReadError> {
    let file = open(path)?;
    let reader = guarded(|| SerializedFileReader::new(file))?;
    check(path, reader.metadata())?;
    let mut rows = guarded(|| reader.get_row_iter(None))?;
    for place in (1..).map(Place::Row) {
        let row = guarded(|| rows.next().transpose()).map_err(|cause| cause.at(place))?;
        if row.is_none_or(|row| each(place, Ok(object(&row))).is_break()) {
            break;
        }
    }
    Ok(())
}

/// The names of the top-level columns, from the footer alone.
pub fn parquet_columns(path: &Path) -> Result<Vec<String>, ReadError> {
    let file = open(path)?;
    let reader = guarded(|| SerializedFileReader::new(file))?;
    let fields = reader.metadata().file_metadata().schema().get_fields();
    Ok(fields.iter().map(|field| field.name().into()).collect())
}

fn object(row: &Row) -> Value {
    let cells = row.get_column_iter();
    cells.map(|(name, field)| (name, json(field))).collect()
}

fn json(field: &Field) -> Value {
    match field {
        Field::Null => Value::Null,
        Field::Bool(value) => (*value).into(),
        Field::Str(text) => text.as_str().into(),
        Field::Bytes(bytes) => String::from_utf8_lossy(bytes.data()).into(),
        Field::Double(value) => (*value).into(),
        Field::Date(days) => (*days).into(),
        Field::TimeMillis(time) => (*time).into(),
        Field::TimeMicros(time) | Field::TimestampMillis(time) | Field::TimestampMicros(time) => {
            (*time).into()
        }
        Field::Group(row) => object(row),
        Field::ListInternal(list) => list.elements().iter().map(json).collect(),
        Field::MapInternal(map) => {
            let entry = |(key, value): &(Field, Field)| match key {
                Field::Str(key) => (key.clone(), json(value)),
                key => (key.to_string(), json(value)),
            };
            map.entries().iter().map(entry).collect()
        }
        number => serde_json::from_str(&number.to_string()).unwrap_or_default(),
    }
}

//! One temporary Parquet file, written a row at a time.

use std::fmt::Write;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::builder::{
    BooleanBuilder, Float64Builder, Int64Builder, MapBuilder, StringBuilder, UInt64Builder,
};
use arrow_array::{ArrayRef, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use tracewhy_model::{Attribute, Value};

use crate::attributes::Keys;

/// Rows and bytes of text held before they are encoded.
const BATCH_ROWS: u64 = 8192;
const BATCH_BYTES: usize = 8 << 20;
/// Encoded bytes held before they are written, which bounds a sink's memory.
const GROUP_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Datum<'a> {
    Int(i64),
    Id(Option<u64>),
    Float(Option<f64>),
    Bool(bool),
    Text(&'a str),
}

enum Builder {
    Int(Int64Builder),
    Id(UInt64Builder),
    Float(Float64Builder),
    Bool(BooleanBuilder),
    Text(StringBuilder),
}

impl Builder {
    fn like(datum: Datum<'_>) -> Self {
        match datum {
            Datum::Int(_) => Self::Int(Int64Builder::new()),
            Datum::Id(_) => Self::Id(UInt64Builder::new()),
            Datum::Float(_) => Self::Float(Float64Builder::new()),
            Datum::Bool(_) => Self::Bool(BooleanBuilder::new()),
            Datum::Text(_) => Self::Text(StringBuilder::new()),
        }
    }

    fn push(&mut self, datum: Datum<'_>) {
        match (self, datum) {
            (Self::Int(column), Datum::Int(value)) => column.append_value(value),
            (Self::Id(column), Datum::Id(value)) => column.append_option(value),
            (Self::Float(column), Datum::Float(value)) => column.append_option(value),
            (Self::Bool(column), Datum::Bool(value)) => column.append_value(value),
            (Self::Text(column), Datum::Text(value)) => column.append_value(value),
            _ => unreachable!("every row of a table is made by the same code"),
        }
    }

    fn finish(&mut self) -> ArrayRef {
        match self {
            Self::Int(column) => Arc::new(column.finish()),
            Self::Id(column) => Arc::new(column.finish()),
            Self::Float(column) => Arc::new(column.finish()),
            Self::Bool(column) => Arc::new(column.finish()),
            Self::Text(column) => Arc::new(column.finish()),
        }
    }
}

/// The first row gives the columns. Attributes go into a map of text, called `attributes`.
pub(crate) struct Staged {
    path: PathBuf,
    columns: Vec<(&'static str, Builder)>,
    attributes: MapBuilder<StringBuilder, StringBuilder>,
    keys: Keys,
    rows: u64,
    held_bytes: usize,
    writer: Option<ArrowWriter<File>>,
}

impl Staged {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self {
            path,
            columns: Vec::new(),
            attributes: MapBuilder::new(None, StringBuilder::new(), StringBuilder::new()),
            keys: Keys::default(),
            rows: 0,
            held_bytes: 0,
            writer: None,
        }
    }

    /// Of two attributes with one key, the first is kept. Empty text is left out.
    pub(crate) fn push<'a, 'b>(
        &mut self,
        row: impl Iterator<Item = (&'static str, Datum<'b>)>,
        attributes: impl Iterator<Item = &'a Attribute<'a>>,
    ) -> Result<(), ParquetError> {
        for (index, (name, datum)) in row.enumerate() {
            if index == self.columns.len() {
                self.columns.push((name, Builder::like(datum)));
            }
            self.columns[index].1.push(datum);
            if let Datum::Text(text) = datum {
                self.held_bytes += text.len();
            }
        }
        for &Attribute { key, value } in attributes {
            if value != Value::Text("") && self.keys.note(self.rows, key, value) {
                self.push_attribute(key, value);
            }
        }
        self.attributes.append(true)?;
        self.rows += 1;
        if self.rows.is_multiple_of(BATCH_ROWS) || self.held_bytes >= BATCH_BYTES {
            self.encode()?;
        }
        Ok(())
    }

    fn push_attribute(&mut self, key: &str, value: Value<'_>) {
        let (keys, values) = self.attributes.entries();
        keys.append_value(key);
        let before = values.values_slice().len();
        // Writing to memory cannot fail. The builder takes what was written as the next value.
        let _ = match value {
            Value::Text(text) => values.write_str(text),
            Value::Int(value) => write!(values, "{value}"),
            Value::Float(value) => write!(values, "{value}"),
            Value::Bool(value) => write!(values, "{value}"),
        };
        values.append_value("");
        self.held_bytes += key.len() + values.values_slice().len() - before;
    }

    fn encode(&mut self) -> Result<(), ParquetError> {
        let columns = self
            .columns
            .iter_mut()
            .map(|(name, builder)| (*name, builder.finish()));
        let attributes: ArrayRef = Arc::new(self.attributes.finish());
        let nullable = columns
            .chain([("attributes", attributes)])
            .map(|(name, array)| (name, array, true));
        let batch = RecordBatch::try_from_iter_with_nullable(nullable)?;
        self.held_bytes = 0;
        let writer = match &mut self.writer {
            Some(writer) => writer,
            unopened => {
                let properties = WriterProperties::builder()
                    .set_compression(Compression::SNAPPY)
                    .set_statistics_enabled(EnabledStatistics::None)
                    .build();
                let file = File::create(&self.path)?;
                unopened.insert(ArrowWriter::try_new(
                    file,
                    batch.schema(),
                    Some(properties),
                )?)
            }
        };
        writer.write(&batch)?;
        if writer.memory_size() >= GROUP_BYTES {
            writer.flush()?;
        }
        Ok(())
    }

    /// The file and its attribute keys, unless there were no rows.
    pub(crate) fn close(mut self) -> Result<Option<(PathBuf, Keys)>, ParquetError> {
        if self.rows == 0 {
            return Ok(None);
        }
        self.encode()?;
        self.writer.map(ArrowWriter::close).transpose()?;
        Ok(Some((self.path, self.keys)))
    }
}

//! The cells of a batch of Arrow arrays.

use arrow_array::cast::AsArray;
use arrow_array::types as t;
use arrow_array::{Array, BinaryViewArray, RecordBatch, StringViewArray};
use arrow_schema::{DataType, TimeUnit};

use super::{Row, bag};
use crate::Unit;
use crate::cell::{Cell, Pair, Scalar, json_list, json_map};

const NANOS_PER_DAY: i64 = 86_400 * Unit::Seconds.nanos();

/// A column whose type was looked up once. The rest are looked up for each cell.
enum Values<'a> {
    Absent,
    Text(&'a StringViewArray),
    Bytes(&'a BinaryViewArray),
    Int(&'a [i64]),
    Unsigned(&'a [u64]),
    Float(&'a [f64]),
    Nanos(&'a [i64]),
    Micros(&'a [i64]),
    Other(&'a dyn Array),
}

struct Column<'a> {
    values: Values<'a>,
    /// The array, if it has any nulls.
    nullable: Option<&'a dyn Array>,
}

/// A batch of some of a table's columns, under the table's own column numbers.
pub(super) struct Batch<'a> {
    columns: Vec<Column<'a>>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(batch: &'a RecordBatch, needed: &[usize], width: usize) -> Self {
        let mut columns: Vec<_> = (0..width)
            .map(|_| Column {
                values: Values::Absent,
                nullable: None,
            })
            .collect();
        for (&column, array) in needed.iter().zip(batch.columns()) {
            let array = array.as_ref();
            let values = match array.data_type() {
                DataType::Utf8View => Values::Text(array.as_string_view()),
                DataType::BinaryView => Values::Bytes(array.as_binary_view()),
                DataType::Int64 => Values::Int(array.as_primitive::<t::Int64Type>().values()),
                DataType::UInt64 => {
                    Values::Unsigned(array.as_primitive::<t::UInt64Type>().values())
                }
                DataType::Float64 => Values::Float(array.as_primitive::<t::Float64Type>().values()),
                DataType::Timestamp(TimeUnit::Nanosecond, _) => {
                    Values::Nanos(array.as_primitive::<t::TimestampNanosecondType>().values())
                }
                DataType::Timestamp(TimeUnit::Microsecond, _) => {
                    Values::Micros(array.as_primitive::<t::TimestampMicrosecondType>().values())
                }
                _ => Values::Other(array),
            };
            columns[column] = Column {
                values,
                nullable: (array.null_count() > 0).then_some(array),
            };
        }
        Self { columns }
    }

    pub(super) fn row(&self, index: usize) -> ArrowRow<'_> {
        ArrowRow {
            columns: &self.columns,
            index,
        }
    }
}

/// A row of a Parquet file.
pub struct ArrowRow<'a> {
    columns: &'a [Column<'a>],
    index: usize,
}

impl Row for ArrowRow<'_> {
    #[inline(always)]
    fn cell(&self, column: usize) -> Cell<'_> {
        let (Column { values, nullable }, index) = (&self.columns[column], self.index);
        if nullable.is_some_and(|array| array.is_null(index)) {
            return Cell::Null;
        }
        match values {
            Values::Absent => Cell::Null,
            Values::Text(array) => Cell::Text(array.value(index)),
            Values::Bytes(array) => Cell::Bytes(array.value(index)),
            Values::Int(values) => Cell::Int(values[index]),
            Values::Unsigned(values) => Cell::unsigned(values[index]),
            Values::Float(values) => Cell::Float(values[index]),
            Values::Nanos(values) => Cell::Time(values[index]),
            Values::Micros(values) => {
                Cell::Time(values[index].saturating_mul(Unit::Microseconds.nanos()))
            }
            Values::Other(array) => cell(*array, index),
        }
    }

    fn attribute(&self, column: usize) -> Scalar<'_> {
        match (&self.columns[column].values, self.cell(column)) {
            (Values::Other(array), Cell::Null) => scalar(*array, self.index),
            (_, time @ Cell::Time(_)) => time.text().into(),
            (_, cell) => cell.into(),
        }
    }

    fn entries(&self, column: usize) -> Vec<Pair<'_>> {
        match self.columns[column].values {
            Values::Other(array) if array.data_type().is_nested() => entries(array, self.index),
            _ => bag::entries(self.cell(column).str()),
        }
    }
}

pub(super) fn unit(unit: TimeUnit) -> Unit {
    match unit {
        TimeUnit::Second => Unit::Seconds,
        TimeUnit::Millisecond => Unit::Milliseconds,
        TimeUnit::Microsecond => Unit::Microseconds,
        TimeUnit::Nanosecond => Unit::Nanoseconds,
    }
}

/// Null for a list, a map or a type that no telemetry uses.
fn cell(array: &dyn Array, index: usize) -> Cell<'_> {
    macro_rules! value {
        ($type:ident) => {
            array.as_primitive::<t::$type>().value(index)
        };
    }
    if array.is_null(index) {
        return Cell::Null;
    }
    match array.data_type() {
        DataType::Utf8 => Cell::Text(array.as_string::<i32>().value(index)),
        DataType::LargeUtf8 => Cell::Text(array.as_string::<i64>().value(index)),
        DataType::Utf8View => Cell::Text(array.as_string_view().value(index)),
        DataType::Binary => Cell::Bytes(array.as_binary::<i32>().value(index)),
        DataType::FixedSizeBinary(_) => Cell::Bytes(array.as_fixed_size_binary().value(index)),
        DataType::Boolean => Cell::Bool(array.as_boolean().value(index)),
        DataType::Int8 => Cell::Int(value!(Int8Type).into()),
        DataType::Int16 => Cell::Int(value!(Int16Type).into()),
        DataType::Int32 => Cell::Int(value!(Int32Type).into()),
        DataType::Int64 => Cell::Int(value!(Int64Type)),
        DataType::UInt8 => Cell::Int(value!(UInt8Type).into()),
        DataType::UInt16 => Cell::Int(value!(UInt16Type).into()),
        DataType::UInt32 => Cell::Int(value!(UInt32Type).into()),
        DataType::UInt64 => Cell::unsigned(value!(UInt64Type)),
        DataType::Float16 => Cell::Float(value!(Float16Type).into()),
        DataType::Float32 => Cell::Float(value!(Float32Type).into()),
        DataType::Float64 => Cell::Float(value!(Float64Type)),
        DataType::Decimal32(_, scale) => decimal(value!(Decimal32Type).into(), *scale),
        DataType::Decimal64(_, scale) => decimal(value!(Decimal64Type).into(), *scale),
        DataType::Decimal128(_, scale) => decimal(value!(Decimal128Type), *scale),
        DataType::Date32 => Cell::Time(i64::from(value!(Date32Type)).saturating_mul(NANOS_PER_DAY)),
        DataType::Timestamp(time_unit, _) => {
            let count = match time_unit {
                TimeUnit::Second => value!(TimestampSecondType),
                TimeUnit::Millisecond => value!(TimestampMillisecondType),
                TimeUnit::Microsecond => value!(TimestampMicrosecondType),
                TimeUnit::Nanosecond => value!(TimestampNanosecondType),
            };
            Cell::Time(count.saturating_mul(unit(*time_unit).nanos()))
        }
        _ => Cell::Null,
    }
}

fn decimal(digits: i128, scale: i8) -> Cell<'static> {
    match i64::try_from(digits) {
        Ok(whole) if scale == 0 => Cell::Int(whole),
        _ => Cell::Float(digits as f64 / 10_f64.powi(scale.into())),
    }
}

fn scalar(array: &dyn Array, index: usize) -> Scalar<'_> {
    match array.data_type() {
        _ if array.is_null(index) => Scalar::default(),
        DataType::Map(..) | DataType::Struct(_) => json_map(&entries(array, index)),
        _ => match items(array, index) {
            Some((values, range)) => json_list(range.map(|item| scalar(values, item))),
            None => cell(array, index).into(),
        },
    }
}

/// The values behind a list or map array, and which of them are in the cell at `index`.
fn items(array: &dyn Array, index: usize) -> Option<(&dyn Array, std::ops::Range<usize>)> {
    let range = |offsets: &[i32]| offsets[index] as usize..offsets[index + 1] as usize;
    match array.data_type() {
        DataType::Map(..) => Some((
            array.as_map().entries(),
            range(array.as_map().value_offsets()),
        )),
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            Some((list.values(), range(list.value_offsets())))
        }
        DataType::LargeList(_) => {
            let list = array.as_list::<i64>();
            let offsets = list.value_offsets();
            Some((
                list.values(),
                offsets[index] as usize..offsets[index + 1] as usize,
            ))
        }
        _ => None,
    }
}

/// The entries of a struct, a map, or a list of keys and values.
fn entries(array: &dyn Array, index: usize) -> Vec<Pair<'_>> {
    if array.is_null(index) {
        return Vec::new();
    }
    if let Some(record) = array.as_struct_opt() {
        let fields = record.fields().iter().zip(record.columns());
        return fields
            .map(|(field, values)| Pair::new(field.name(), scalar(values, index)))
            .collect();
    }
    let Some((values, range)) = items(array, index) else {
        return Vec::new();
    };
    match values.as_struct_opt().map(|pairs| pairs.columns()) {
        Some([keys, .., values]) => range
            .map(|entry| Pair {
                key: cell(keys, entry).into(),
                value: scalar(values, entry),
            })
            .collect(),
        _ => Vec::new(),
    }
}

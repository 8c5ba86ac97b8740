//! The types that Parquet writers choose.

use std::sync::Arc;

use arrow_array::builder::{MapBuilder, StringBuilder};
use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, BinaryArray, DictionaryArray, DurationMicrosecondArray, FixedSizeBinaryArray,
    Float64Array, Int64Array, LargeStringArray, TimestampMicrosecondArray,
};
use parquet::basic::Compression;

use crate::harness::{Call, calls, check, check_refused, file};
use crate::writers::{Columns, openrca, parquet, parquet_with};

fn replaced(calls: &[Call], old: &str, new: (&'static str, ArrayRef)) -> Columns {
    let mut columns = openrca(calls);
    columns.retain(|(name, _)| *name != old);
    columns.insert(0, new);
    columns
}

#[test]
fn every_usual_codec_is_read_across_row_groups() {
    let calls = calls(250);
    for codec in [
        Compression::SNAPPY,
        Compression::LZ4_RAW,
        Compression::ZSTD(Default::default()),
        Compression::GZIP(Default::default()),
    ] {
        check(parquet_with(openrca(&calls), codec), &calls);
    }
}

#[test]
fn a_column_may_have_any_fitting_type() {
    let calls = calls(5);
    let each = || calls.iter();
    let raw_ids = FixedSizeBinaryArray::try_from_iter(each().map(|call| call.trace.to_be_bytes()));
    let parents = each().map(|call| call.parent.map(|_| call.parent_hex()));
    let others: [(&str, &str, ArrayRef); 9] = [
        ("trace_id", "trace_id", Arc::new(raw_ids.unwrap())),
        (
            "span_id",
            "span_id",
            Arc::new(BinaryArray::from_iter_values(each().map(Call::id_hex))),
        ),
        (
            "parent_span_id",
            "parent_span_id",
            Arc::new(parents.collect::<LargeStringArray>()),
        ),
        (
            "span_name",
            "span_name",
            Arc::new(BinaryArray::from_iter_values(each().map(|c| &c.name))),
        ),
        (
            "service_name",
            "service_name",
            Arc::new(
                each()
                    .map(|c| c.service.as_str())
                    .collect::<DictionaryArray<Int32Type>>(),
            ),
        ),
        (
            "time",
            "time",
            Arc::new(TimestampMicrosecondArray::from_iter_values(
                each().map(|c| c.start / 1000),
            )),
        ),
        (
            "time",
            "time",
            Arc::new(Int64Array::from_iter_values(each().map(|c| c.start / 1000))),
        ),
        (
            "duration",
            "elapsed",
            Arc::new(DurationMicrosecondArray::from_iter_values(
                each().map(|c| c.duration as i64 / 1000),
            )),
        ),
        (
            "duration",
            "duration_ms",
            Arc::new(Float64Array::from_iter_values(
                each().map(|c| c.duration as f64 / 1e6),
            )),
        ),
    ];
    for (old, new, array) in others {
        check(parquet(replaced(&calls, old, (new, array))), &calls);
    }
}

#[test]
fn a_map_column_holds_attributes() {
    let mut map = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
    for (key, value) in [("db.system", "redis"), ("k8s.pod.name", "front-1")] {
        map.keys().append_value(key);
        map.values().append_value(value);
        map.append(true).unwrap();
    }
    let seen = file(
        "input",
        parquet(replaced(
            &calls(2),
            "",
            ("SpanAttributes", Arc::new(map.finish())),
        )),
    );
    assert_eq!(seen.lines, ["front-1||database=false", "||database=true"]);
    assert!(
        seen.attributes
            .contains(&r#"db.system=Text("redis")"#.into())
    );
}

#[test]
fn a_damaged_row_is_numbered_across_row_groups() {
    let mut calls = calls(250);
    calls[120].start = -1;
    calls[230].duration = u64::MAX;
    let seen = file("input", parquet(openrca(&calls)));
    assert_eq!((seen.report.spans, seen.report.damaged), (248, 2));
    assert!(
        seen.warning().contains("the first is at row 121: the time"),
        "{}",
        seen.warning()
    );
}

#[test]
fn a_span_table_needs_rows() {
    check_refused(parquet(openrca(&[])), "holds no spans");
}

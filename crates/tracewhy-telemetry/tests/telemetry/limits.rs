//! Small files that would take all the memory, the time or the stack.

use tracewhy_input::read_text;
use tracewhy_input::table::read_records;
use tracewhy_telemetry::Options;

use crate::files::folder;
use crate::harness::{check_refused, read_path};
use crate::writers::{prefixed, zstd};

const INFLATED: &str = "256 MiB and 1000 times its size";

/// Frames may follow one another, so that the whole is never in memory here.
fn repeated(start: &str, pattern: &[u8], mebibytes: usize) -> Vec<u8> {
    let frame = zstd(pattern.repeat((1 << 20) / pattern.len()));
    [zstd(start), frame.repeat(mebibytes)].concat()
}

#[test]
fn decompression_stops_at_its_limit() {
    let endless = repeated("{\"resourceSpans\":[],\"a\":\"", b"x", 100_000);
    check_refused(&endless, INFLATED);
    check_refused(prefixed([endless]), INFLATED);
}

#[test]
fn a_text_stops_at_its_limit() {
    let files = folder(&[("input", &repeated("a", b"x", 100_000))]);
    let error = read_text(&files.path().join("input"), 1 << 20).unwrap_err();
    assert!(error.to_string().contains("the limit of 1 MiB"), "{error}");
}

/// A footer whose schema has `depth` groups, each within the last, that claim `children`.
fn nested_parquet(depth: usize, children: u8) -> Vec<u8> {
    let mut footer = vec![0x15, 2, 0x19, 0xfc];
    prost::encode_length_delimiter(depth + 1, &mut footer).expect("room");
    footer.extend([0x35, 0, 0x18, 1, b'g', 0x15, children * 2, 0].repeat(depth));
    footer.extend([0x15, 2, 0x25, 0, 0x18, 1, b'x', 0, 0x16, 0, 0x19, 0x0c, 0]);
    let length = (footer.len() as u32).to_le_bytes();
    [b"PAR1", &footer[..], &length, b"PAR1"].concat()
}

#[test]
fn parquet_columns_nest_only_so_deep() {
    for (bytes, words) in [
        (
            nested_parquet(100_000, 1),
            "deeper than the limit of 64 levels",
        ),
        (nested_parquet(3, 60), "footer does not decode"),
    ] {
        let files = folder(&[("input", &bytes)]);
        let path = files.path().join("input");
        for error in [
            read_path(&path, &Options::default()).unwrap_err(),
            read_records(&path, &[]).unwrap_err(),
        ] {
            assert!(error.to_string().contains(words), "{error}");
        }
    }
    let files = folder(&[("input", &nested_parquet(60, 1))]);
    assert_eq!(read_records(&files.path().join("input"), &[]).unwrap(), []);
}

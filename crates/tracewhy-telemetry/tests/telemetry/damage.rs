//! Damaged records are counted; files that cannot be trusted are refused.

use serde_json::{Value, json};

use crate::harness::{Call, calls, check_refused, file};
use crate::writers::{
    csv, every_format, gzip, otlp, otlp_lines, otlp_span, otlp_with, prefixed, protobuf, zstd,
};

#[test]
fn a_damaged_span_costs_only_itself() {
    let calls = calls(3);
    for (key, value, cause) in [
        ("traceId", json!(""), "the trace id is missing"),
        (
            "spanId",
            json!("0000000000000000"),
            "the span id `0000000000000000` is not an id",
        ),
        (
            "startTimeUnixNano",
            json!(-5),
            "the start time `-5` is not between 1973 and 2100",
        ),
        (
            "startTimeUnixNano",
            json!("1700000000"),
            "is not between 1973 and 2100",
        ),
        (
            "endTimeUnixNano",
            json!(u64::MAX),
            "is not between 1973 and 2100",
        ),
        (
            "endTimeUnixNano",
            json!(calls[0].start),
            "is before the start",
        ),
        ("endTimeUnixNano", json!({"low": 1}), "is not a time"),
        ("", Value::Null, "the trace id is missing"),
    ] {
        let span = |call: &Call| {
            let mut span = otlp_span(call);
            if *call == calls[1] {
                *if key.is_empty() {
                    &mut span
                } else {
                    &mut span[key]
                } = value.clone();
            }
            span
        };
        let seen = file("input", otlp_with(&calls, span).to_string());
        assert_eq!(seen.calls, [calls[0].clone(), calls[2].clone()]);
        let warning = seen.warning();
        assert!(
            warning.contains("skipped 1 damaged record; the first is at line 1: span 2: "),
            "{warning}"
        );
        assert!(warning.contains(cause), "{warning}");
    }
}

#[test]
fn a_damaged_line_costs_only_itself_wherever_it_is() {
    let calls = calls(4);
    let good = otlp_lines(&calls);
    let deep = format!(r#"{{"trace":{}"#, r#"{"trace":"#.repeat(100_000));
    let bad_lines: [&[u8]; 6] = [
        b"{\"resourceSpans\":[{\"res",
        b"\"}]}]}",
        b"{\"level\":1}",
        b"\xff\xfa",
        b"starting up",
        deep.as_bytes(),
    ];
    for bad in bad_lines {
        for at in usize::from(bad == deep.as_bytes())..3 {
            let mut lines: Vec<_> = good.lines().map(str::as_bytes).collect();
            lines.insert(at, bad);
            lines.push(b"");
            let seen = file("input", lines.join(&b'\n'));
            assert_eq!((&seen.calls, seen.report.damaged), (&calls, 1));
            assert!(
                seen.warning().contains(&format!("at line {}:", at + 1)),
                "{}",
                seen.warning()
            );
        }
    }
}

#[test]
fn a_damaged_row_is_reported_on_its_own_line() {
    let calls = calls(4);
    let text = csv(&calls);
    for ending in ["\n", "\r\n"] {
        let mut lines: Vec<_> = text.lines().collect();
        lines.splice(3..3, ["", "one,two"]);
        let seen = file("input", lines.join(ending));
        assert_eq!(seen.calls, calls);
        assert!(
            seen.warning()
                .ends_with("line 5: the row has 2 of the header's 9 fields"),
            "{}",
            seen.warning()
        );
    }
    let latin1: Vec<_> = text.chars().map(|c| c as u8).collect();
    assert!(
        file("input", latin1)
            .warning()
            .contains("2 damaged records; the first is at line 3: the text is not UTF-8")
    );
}

#[test]
fn a_damaged_message_costs_only_itself() {
    let calls = calls(2);
    let seen = file(
        "input",
        prefixed([protobuf(&calls[..1]), vec![0xff; 9], protobuf(&calls[1..])]),
    );
    assert_eq!(seen.calls, calls);
    assert!(
        seen.warning()
            .contains(&format!("at byte {}", 4 + protobuf(&calls[..1]).len()))
    );
}

#[test]
fn a_file_of_nothing_but_damage_is_refused() {
    let no_ids = otlp_with(&calls(2), |_| json!({"traceId": "", "spanId": ""}));
    check_refused(
        no_ids.to_string(),
        "no record can be read (2 damaged); the first: span 1: the trace id is missing",
    );
}

#[test]
fn a_cut_off_file_is_refused() {
    let calls = calls(6);
    for (_, bytes) in every_format(&calls) {
        check_refused(&bytes[..bytes.len() - 15], "cut off");
    }
    let packed = zstd(otlp_lines(&calls));
    check_refused(&packed[..packed.len() - 15], "cut off");
    check_refused(format!("[{},", otlp(&calls)), "cut off");
    check_refused("{\"resou", "cut off");
    check_refused(
        csv(&calls[..1]) + "a,b,,\"open\n" + "c,d\n",
        "line 3: the file is cut off: a quote is never closed",
    );
}

#[test]
fn an_empty_or_unknown_file_is_refused() {
    for (bytes, words) in [
        (&b""[..], "the file is empty"),
        (b"\xef\xbb\xbf \r\n", "the file is empty"),
        (&gzip(""), "empty once decompressed"),
        (b"{\"resourceSpans\":[]}", "holds no spans"),
        (b"{\"data\": [], \"total\": 0}", "holds no spans"),
        (
            b"{\"name\": \"left-pad\"}",
            "JSON, but no telemetry or agent log",
        ),
        (
            b"Dear reader,\nthis is prose.\nIt ends here.\n",
            "neither JSON nor a table",
        ),
        (b"\x7fELF\x02\x01\x01\0\0\0", "binary data"),
        (b"PK\x03\x04\x14\0", "zip archive"),
        (
            b"city,country,people\nOslo,Norway,700000\n",
            "its columns are `city`, `country`, `people`",
        ),
    ] {
        check_refused(bytes, words);
    }
}

#[test]
fn limits_are_named_when_they_are_passed() {
    let endless = |start: &str, filler: &[u8], mebibytes| {
        [
            zstd(start),
            zstd(filler.repeat((1 << 20) / filler.len())).repeat(mebibytes),
        ]
        .concat()
    };
    check_refused(
        endless("{\"resourceSpans\":\"", b"x", 513),
        "once decompressed it is past the limit of 256 MiB",
    );
    check_refused(
        endless(&(csv(&calls(1)) + "\""), b"x\n", 17),
        "limit of 16 MiB",
    );
    check_refused(
        endless("{\n\"resourceSpans\":\n", b"[", 1),
        "limit of 128 levels",
    );
    check_refused(
        [protobuf(&calls(1)), b"\x0a\xff\xff\xff\xff\x07".into()].concat(),
        "limit of 512 MiB",
    );
}

//! Span tables as text: their columns, their units and the ways in which they get saved.

use tracewhy_input::Unit;
use tracewhy_model::Nanos;
use tracewhy_telemetry::Options;

use crate::harness::{Call, T0, calls, check, check_refused, file, try_file};
use crate::writers::{COLUMNS, csv, csv_of, csv_with};

fn in_micros(call: &Call) -> [String; 2] {
    [
        (call.start / 1000).to_string(),
        (call.duration / 1000).to_string(),
    ]
}

fn in_millis(call: &Call) -> [String; 2] {
    [
        Nanos(call.start).to_string(),
        (call.duration as f64 / 1e6).to_string(),
    ]
}

fn mapping(pairs: &[(&str, &str)]) -> Options {
    let columns = pairs
        .iter()
        .map(|&(field, column)| (field.into(), column.into()))
        .collect();
    Options {
        columns,
        ..Options::default()
    }
}

#[test]
fn spans_without_a_status_get_a_warning() {
    let text =
        "time,trace_id,span_id,parent_id,name,service,duration_ms\n1700000000,a1,b1,,get,cart,5\n";
    let seen = crate::harness::file("spans.csv", text);
    assert!(
        seen.warning()
            .contains("no column says whether a span failed")
    );
}

#[test]
fn a_status_is_read_in_any_usual_words_or_named_in_a_warning() {
    let read = |column: &str, [sound, failed]: [&str; 2]| {
        let text = format!(
            "time;trace_id;span_id;parent_id;name;service;duration_ms;{column}\n\
             1700000000;a1;b1;;get;cart;5;{sound}\n1700000001;a2;b2;;get;cart;5;{failed}\n"
        );
        file("spans.csv", text)
    };
    let clean = read("error", ["false", "true"]).lines;
    for (column, words) in [
        ("error", ["FALSCH", "WAHR"]),
        ("status", ["OK", "DEADLINE_EXCEEDED"]),
        ("grpc_status", ["OK", "UNKNOWN"]),
        (
            "http_status",
            ["404 Not Found", "500 Internal Server Error"],
        ),
    ] {
        let seen = read(column, words);
        assert_eq!((&seen.lines, seen.report.warnings.len()), (&clean, 0));
    }
    let seen = read("status", ["OK", "Fehler"]);
    assert!(seen.warning().contains("`Fehler` at line 3"));
}

#[test]
fn known_layouts_give_the_unit() {
    let calls = calls(4);
    let in_nanos = |call: &Call| [Nanos(call.start).to_string(), call.duration.to_string()];
    for header in [
        "TraceId,SpanId,ParentSpanId,SpanName,ServiceName,SpanKind,StatusCode,Timestamp,Duration",
        "trace_id,span_id,parent_span_id,span_name,service_name,attr_span_kind,attr_status_code,time,duration",
    ] {
        check(csv_with(&calls, b',', header, in_nanos), &calls);
    }
    for header in [
        "traceID,spanID,parentSpanID,operationName,serviceName,kind,statusCode,startTime,duration",
        "traceId,id,parentId,name,localEndpoint.serviceName,kind,status,timestamp,duration",
    ] {
        check(csv_with(&calls, b',', header, in_micros), &calls);
    }
}

#[test]
fn an_unknown_unit_is_asked_for_and_never_guessed() {
    let calls = calls(4);
    let header = format!("{COLUMNS},start,duration");
    let text = csv_with(&calls, b',', &header, in_micros);
    check_refused(&text, "--duration-unit");
    let options = Options {
        duration_unit: "us".parse().ok(),
        ..Options::default()
    };
    assert_eq!(try_file("input", text, &options).unwrap().calls, calls);

    let spelled = |call: &Call| [call.start.to_string(), in_millis(call)[1].clone() + "ms"];
    check(csv_with(&calls, b',', &header, spelled), &calls);
    let contrary = Options {
        duration_unit: Some(Unit::Seconds),
        ..Options::default()
    };
    assert_eq!(
        try_file("input", csv(&calls), &contrary).unwrap().calls,
        calls
    );
}

#[test]
fn a_pod_names_the_service_and_an_end_beats_a_duration_of_no_unit() {
    let seen = file(
        "input",
        format!(
            "TraceID,SpanID,ParentID,PodName,OperationName,StartTimeUnixNano,EndTimeUnixNano,Duration\n\
             a1,b2,root,order-api-6f6cfc45b-d9pnv,/*,{T0},{},31\n",
            T0 + 31_497
        ),
    );
    let Call {
        service,
        parent,
        duration,
        ..
    } = &seen.calls[0];
    assert_eq!(
        (service.as_str(), *parent, *duration),
        ("order-api", None, 31_497)
    );
    assert_eq!(seen.lines, ["order-api-6f6cfc45b-d9pnv||database=false"]);
}

#[test]
fn other_columns_are_mapped_by_the_user() {
    let calls = calls(4);
    let text = csv_with(
        &calls,
        b',',
        "req,hop,caller,what,who,kind,status,when,Took (ms)",
        in_millis,
    );
    check_refused(&text, "--column FIELD=COLUMN");
    let mut pairs = vec![
        ("trace_id", "req"),
        ("span_id", "hop"),
        ("parent", "caller"),
        ("span_name", "what"),
        ("start", "WHEN"),
        ("duration", "Took (ms)"),
    ];
    let refusal = |pairs: &[_]| try_file("input", &text, &mapping(pairs)).unwrap_err();
    assert_eq!(
        refusal(&pairs).hint().unwrap(),
        "name it with --column service_name=COLUMN"
    );
    pairs.push(("service", "who"));
    assert_eq!(
        try_file("input", &text, &mapping(&pairs)).unwrap().calls,
        calls
    );
    pairs.push(("status", "stat"));
    assert_eq!(
        refusal(&pairs).to_string(),
        "--column status=stat: no table has a column `stat`"
    );
    assert_eq!(
        refusal(&[("colour", "who")]).to_string(),
        "--column: there is no field `colour`"
    );
}

#[test]
fn saving_by_hand_changes_nothing() {
    let calls = calls(6);
    let header = format!("{COLUMNS},start,duration_ms");
    let text = csv_with(&calls, b',', &header, in_millis);
    let decimal_comma = |call: &Call| in_millis(call).map(|cell| cell.replace('.', ","));
    let (first, rows) = text.split_once('\n').unwrap();
    for saved in [
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
        text.replace('\n', "\r"),
        text.trim_end().into(),
        format!(
            "Spans, exported\n,,,,,,,,\n\n{}",
            text.replace('\n', "\n\n,,,,,,,,\n")
        ),
        format!(
            "{}\n{rows}",
            first.to_uppercase().replace('_', " ").replace(',', " , ")
        ),
        format!("{first}\n{}", rows.replace('\n', ",\n")),
        format!("sep=;\n{}", csv_with(&calls, b';', &header, decimal_comma)),
        csv_with(&calls, b'\t', &header, in_millis),
        format!("{}\u{feff}{}", csv(&calls[..2]), csv(&calls[2..])),
    ] {
        check(saved, &calls);
    }
    check(
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
        &calls,
    );
}

#[test]
fn doubtful_tables_are_refused_with_their_cause() {
    let header = format!("{COLUMNS},start,duration_ms");
    let starting = |start: &str| csv_with(&calls(2), b',', &header, |_| [start.into(), "1".into()]);
    check_refused(
        starting("03/04/2024 10:00:00"),
        "the day or the month first",
    );
    check_refused(starting("1.7E+18"), "lost its last digits");
    check_refused(
        csv(&calls(2)).replace("parent_id", "other"),
        "--column parent_span_id=COLUMN",
    );
    check_refused(
        csv(&calls(2)).replace("kind", "span_id"),
        "two columns are named `span_id`",
    );
    check_refused(csv(&[]), "holds no spans");
}

#[test]
fn a_written_time_is_trusted_over_an_epoch_that_disagrees() {
    let epochs = [
        T0 + 123,
        T0 + 200_000_000 * Nanos::SECOND,
        -6_795_364_578_871_345_152,
    ];
    for text_first in [true, false] {
        let text = |epoch: &i64| {
            [
                "2023-11-14 22:13:20".into(),
                epoch.to_string(),
                "started".into(),
            ]
            .into()
        };
        let header = if text_first {
            "Timestamp,TimeUnixNano,Log"
        } else {
            "Time,TimeStamp,Log"
        };
        let seen = file("input", csv_of(b',', header, epochs.iter().map(text)));
        let times: Vec<_> = seen
            .lines
            .iter()
            .filter_map(|line| line.split('|').next())
            .collect();
        assert_eq!(times, ["0", "0", "123"]);
        assert!(
            seen.warning()
                .contains("two time columns disagree in 2 rows; the first is at line 3")
        );
    }
}

#[test]
fn maps_in_a_cell_are_attributes() {
    let header = format!("{COLUMNS},start,duration_ns,SpanAttributes,ResourceAttributes");
    let row = format!(
        r#"a,b,,get,cart,,,{T0},5,"{{""http.status_code"": 500}}",{{'service.version':'1.10'}}"#
    );
    let seen = file("input", format!("{header}\n{row}\n"));
    assert!(seen.calls[0].failed);
    assert_eq!(seen.lines, ["|1.10|database=false"]);
    assert!(
        seen.attributes
            .contains(&"http.status_code=Int(500)".into())
    );
}

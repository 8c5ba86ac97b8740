//! Telemetry, tables and times under the fuzzer. Runs and workflows have theirs beside their writers.

use tracewhy_input::table::{TableOptions, read_records, read_table};
use tracewhy_input::{Input, open, parse_time};
use tracewhy_telemetry::Options;

use crate::files::{folder, workbook};
use crate::fuzzer::fuzz;
use crate::harness::{calls, read_path};
use crate::writers::{every_format, openrca, parquet};

#[test]
fn fuzz_telemetry() {
    let mut seeds = Vec::from(every_format(&calls(3)).map(|it| it.1));
    seeds.extend([
        "time;service;metric;value\n14.11.2023 22:13:20,25;cart;cpu;1.234,5\n14.11.2023 22:13:21;cart;cpu;7\n",
        "Logs\n\ntime,level,message,attributes\n1700000000.25,WARN,\"a\nb\",\"{'k':'v','n':1}\"\n",
    ].map(Vec::from));
    fuzz("telemetry", 200, &seeds, |_, bytes| {
        let files = folder(&[("input", bytes)]);
        match read_path(&files.path().join("input"), &Options::default()) {
            Ok(seen) => assert!(seen.report.damaged == 0 || !seen.report.warnings.is_empty()),
            Err(error) => assert!(error.is_bad_input(), "{error}"),
        }
    });
}

#[test]
fn fuzz_tables() {
    let seeds = [
        "Report;;\n\nday;arm;score\n14.11.2023;a;1.234,5\n15.11.2023;b;12 %\nTotal;;3\n".into(),
        ",id,cost\n0,\"a,\"\"b\",$1.5\n1,c,\"1,234\"\n".into(),
        "{\"id\":1,\"a\":{\"b\":[1,\"x\"],\"c\":null}}\n{\"id\":2.5,\"a\":{\"c\":true},\"d\":[{}]}\n".into(),
        parquet(openrca(&calls(3))),
        workbook(&[&["id", "score"], &["a", "1.5"], &["b", "2"]]),
    ];
    fuzz("tables", 150, &seeds, |_, bytes| {
        let files = folder(&[("input", bytes)]);
        let path = files.path().join("input");
        let Ok(Input::Recording(sources)) = open(&path) else {
            unreachable!()
        };
        match read_table(&sources[0], TableOptions::default()) {
            Ok(read) => assert!(
                read.table
                    .columns
                    .iter()
                    .all(|it| it.values.rows() == read.table.rows())
            ),
            Err(error) => assert!(error.is_bad_input(), "{error}"),
        }
        assert!(
            read_records(&path, &["id"])
                .err()
                .is_none_or(|it| it.is_bad_input())
        );
    });
}

#[test]
fn fuzz_times() {
    let seeds = [
        "2023-11-15T06:13:20.25+08:00",
        "2023-11-14 23:13:20.25 +0100 CET m=+0.11",
        "Tue, 14 Nov 2023 22:13:20 GMT",
        "Nov 14, 2023 @ 22:13:20.250",
        "11/14/2023 10:13:20.25 PM",
        "1700000000.25",
    ];
    fuzz("times", 300, &seeds, |_, bytes| {
        if let Ok(time) = parse_time(&String::from_utf8_lossy(bytes)) {
            assert_eq!(parse_time(&time.to_string()), Ok(time));
        }
    });
}

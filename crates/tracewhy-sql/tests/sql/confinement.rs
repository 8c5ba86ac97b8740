//! A query can read the views and do nothing else.

use std::fs;
use std::time::Duration;

use serde_json::json;
use tracewhy_sql::{Database, Error, Limits};

use crate::{sided, span, table};

fn one_span() -> Database {
    sided(|baseline, _| baseline.span(&span(1, 1, 1, 0)))
}

#[test]
fn writes_and_other_statements_are_refused() {
    let database = one_span();
    let folder = tempfile::tempdir().unwrap();
    let target = folder.path().join("made");
    let target = target.display();
    let own = table(&database, "SELECT current_setting('allowed_paths')[-1]");
    let own = own[0][0].as_str().unwrap();
    assert!(own.ends_with(".parquet"), "{own}");
    let before = fs::read(own).unwrap();
    for query in [
        format!("COPY (SELECT 1) TO '{target}'"),
        format!("COPY (SELECT 1) TO '{own}'"),
        format!("SELECT 1; COPY (SELECT 1) TO '{own}'"),
        format!("SELECT 1'); COPY (SELECT 1) TO '{own}'; --"),
        format!("SELECT 1\n\u{3}\nCOPY (SELECT 1) TO $${own}$$;\n"),
        format!("SELECT 1;\n.output {target}\nSELECT 2"),
        format!("ATTACH '{target}'"),
        "SELECT 1; SELECT 2".into(),
        "SELECT 1\0".into(),
        "DROP VIEW normal_traces".into(),
        "SET enable_external_access = true".into(),
        String::new(),
    ] {
        let error = database.query(&query).expect_err(&query);
        assert!(error.is_bad_input(), "{query}: {error}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    assert_eq!(fs::read(own).unwrap(), before);
    assert_eq!(
        table(&database, "SELECT count(*) FROM normal_traces"),
        json!([[1]])
    );
}

#[test]
fn other_files_and_the_environment_cannot_be_read() {
    let database = one_span();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("answer.csv");
    fs::write(&file, "cause\npayment\n").unwrap();
    for query in [
        format!("FROM read_csv('{}')", file.display()),
        format!("FROM read_text('{}')", file.display()),
        format!("FROM glob('{}/*')", folder.path().display()),
        "SELECT getenv('TZ')".into(),
    ] {
        assert!(
            matches!(database.query(&query), Err(Error::Refused(_))),
            "{query}"
        );
    }
}

#[test]
fn a_benchmark_file_stands_for_its_view() {
    let database = one_span();
    for (from, spans) in [
        ("read_parquet('normal_traces.parquet')", 1),
        ("PARQUET_SCAN ( '/data/case 1/normal_traces.parquet' ) t", 1),
        ("'abnormal_traces.parquet'", 0),
        (
            "read_parquet(['normal_traces.parquet', 'a/normal_traces.parquet'])",
            2,
        ),
        (
            "normal_traces a JOIN 'normal_traces.parquet' b USING (span_id)",
            1,
        ),
        (
            "normal_traces WHERE span_name <> 'from ''normal_logs.parquet'''",
            1,
        ),
    ] {
        let query = format!("SELECT count(*) FROM {from}");
        assert_eq!(table(&database, &query), json!([[spans]]), "{query}");
    }
    let other = database.query("FROM read_parquet('conclusion.parquet')");
    assert!(matches!(other, Err(Error::Refused(_))));
}

#[test]
fn the_first_rows_keep_their_order() {
    let rows = one_span().first_rows("FROM range(1000000) ORDER BY 1 DESC; -- all", 2);
    let rows = rows.unwrap().rows;
    assert_eq!(json!(rows), json!([{"range": 999_999}, {"range": 999_998}]));
}

#[test]
fn a_slow_query_is_stopped() {
    let time = Duration::from_secs(2);
    let database = one_span().with_limits(Limits {
        time,
        ..Limits::default()
    });
    let error = database
        .query("SELECT sum(hash(range)) FROM range(1000000000000)")
        .unwrap_err();
    assert!(matches!(error, Error::TimedOut(_)), "{error}");
}

#[test]
fn a_greedy_query_is_stopped() {
    let database = one_span().with_limits(Limits {
        memory: 64 << 20,
        ..Limits::default()
    });
    let error = database
        .query("SELECT len(list(range)) FROM range(1000000000)")
        .unwrap_err();
    assert!(matches!(error, Error::OutOfMemory(_)), "{error}");
}

#[test]
fn a_large_result_is_refused() {
    let database = one_span().with_limits(Limits {
        result: 1 << 20,
        ..Limits::default()
    });
    let error = database.query("FROM range(1000000)").unwrap_err();
    assert_eq!(error.to_string(), "the result is larger than 1 MiB");
}

//! What a query returns, and what it says when it is wrong.

use serde_json::{Value, json};
use tracewhy_sql::{Error, Staging};

use crate::{done, sided, table};

#[test]
fn values_have_their_json_types_in_column_order() {
    let result = done(sided(|_, _| {}).query(
        r#"SELECT sum(2) AS z, 18446744073709551615::UBIGINT AS y, 1.50 AS x, 0.1::DOUBLE AS w,
            (2::HUGEINT << 70) AS huge, 'nan'::DOUBLE AS nan, ['-inf'::DOUBLE, 1] AS list,
            'NaN \" 12' AS text, '12' AS digits, true AS yes, NULL AS nothing,
            TIMESTAMPTZ '2023-11-15 06:13:20.25+08' AS zoned, TIMESTAMP '2023-11-14 22:13:00' AS plain"#,
    ));
    let expected = json!({
        "z": 2, "y": u64::MAX, "x": 1.5, "w": 0.1, "huge": 2_f64.powi(71), "nan": null,
        "list": [null, 1.0], "text": "NaN \\\" 12", "digits": "12", "yes": true, "nothing": null,
        "zoned": "2023-11-14T22:13:20.25Z", "plain": "2023-11-14T22:13:00Z",
    });
    assert!(
        result
            .columns
            .iter()
            .eq(expected.as_object().unwrap().keys())
    );
    assert_eq!(
        Value::from(result.rows).to_string(),
        json!([expected]).to_string()
    );
}

#[test]
fn an_empty_result_still_has_its_columns() {
    let result = done(sided(|_, _| {}).query("SELECT level, level FROM normal_logs"));
    assert_eq!(
        (result.columns, result.rows.len()),
        (vec!["level".into(), "level_1".into()], 0)
    );
}

#[test]
fn a_query_may_have_lines_comments_and_a_semicolon() {
    let database = sided(|_, _| {});
    for query in [
        "SELECT 'it''s\n.x';",
        "-- why\r\nSELECT\t'it''s\n.x'; -- done\n",
        "SELECT 'it''s\n.x' -- done",
    ] {
        assert_eq!(table(&database, query), json!([["it's\n.x"]]), "{query}");
    }
}

#[test]
fn a_mistake_is_the_users_and_shows_none_of_our_script() {
    let error = sided(|_, _| {})
        .query("SELECT latency FROM normal_traces")
        .unwrap_err();
    assert!(matches!(error, Error::Query(_)) && error.is_bad_input());
    let message = error.to_string();
    assert!(
        message.contains("latency") && !message.contains("query("),
        "{message}"
    );
}

#[test]
fn extra_views_can_be_queried_and_their_mistakes_are_ours() {
    let with = |views| done(done(Staging::new()).finish([], None, views));
    let database =
        with("CREATE VIEW failures AS FROM normal_traces WHERE attr_status_code = 'Error' -- note");
    assert_eq!(
        table(&database, "SELECT count(*) FROM failures"),
        json!([[0]])
    );
    assert!(
        !with("CREATE VIEW v AS FROM nowhere;")
            .query("SELECT 1")
            .unwrap_err()
            .is_bad_input()
    );
}

//! The result of a query.

use insta::assert_snapshot;
use serde_json::{Map, Value, json};
use tracewhy_report::table;

fn result() -> (Vec<String>, Vec<Map<String, Value>>) {
    let rows = json!([
        {"service": "支付", "ms": 12.5, "note": "the card issuer did not answer in time\n"},
        {"service": "cart", "ms": 1300, "note": ["a", 1]},
        {"service": "email", "ms": null},
    ]);
    let columns = ["service", "ms", "note"].map(str::to_owned);
    (
        columns.into(),
        serde_json::from_value(rows).expect("rows are objects"),
    )
}

#[test]
fn values_of_every_type() {
    let (columns, rows) = result();
    assert_snapshot!(table(&columns, &rows, None));
}

#[test]
fn wrapped_to_a_width() {
    let (columns, rows) = result();
    assert_snapshot!(table(&columns, &rows, Some(40)));
}

#[test]
fn an_empty_result_shows_its_columns_if_they_are_known() {
    assert!(table(&result().0, &[], None).contains("service"));
    assert_eq!(table(&[], &[], None), "(no rows)\n");
}

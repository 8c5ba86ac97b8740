//! Any table, as columns and as records.

use serde_json::{Value, json};
use tracewhy_input::read_text;
use tracewhy_input::table::{parse_table, read_records};
use tracewhy_model::table::{Table, Values};

use crate::files::{folder, workbook};

fn table(text: &str) -> Table {
    parse_table(text.into()).unwrap_or_else(|error| panic!("{error}"))
}

fn numbers<'a>(table: &'a Table, name: &str) -> &'a [f64] {
    match table.column(name).map(|it| &it.values) {
        Some(Values::Numbers(numbers)) => numbers,
        other => panic!("{other:?} in {table:?}"),
    }
}

fn records(bytes: impl AsRef<[u8]>, names: &[&str]) -> Result<Value, String> {
    let files = folder(&[("input", bytes.as_ref())]);
    let read = read_records(&files.path().join("input"), names).map_err(|it| it.to_string())?;
    Ok(read.into_iter().map(|it| it.1).collect())
}

#[test]
fn a_header_is_found_beside_an_index_or_a_last_separator() {
    for text in [
        ",arm,score\n0,a,1.5\n1,b,2\n",
        "arm,score,\na,1.5,\nb,2,\n",
        "Scores, by arm, in March\n\narm\tscore\na\t1.5\nb\t2\n",
        "arm,\"sco\u{a0}re\"\na,1.5\nb,2\n",
        "PAR1,score\na,1.5\nb,2\n",
    ] {
        assert_eq!(numbers(&table(text), "score"), [1.5, 2.0], "{text}");
    }
}

#[test]
fn a_row_of_text_is_not_taken_for_the_header() {
    let rows = json!([{"q": "One, two, three, four", "a": "x"}, {"q": "Five", "a": "y"}]);
    for text in [
        "q\ta\nOne, two, three, four\tx\nFive\ty\n",
        ";q;a\nr1;One, two, three, four;x\nr2;Five;y\n",
        "q;a;\nOne, two, three, four;x;see this\nFive;y;\n",
    ] {
        assert_eq!(records(text, &[]), Ok(rows.clone()), "{text}");
    }
}

#[test]
fn each_column_proves_its_own_decimal_mark() {
    let read = table("version;score;count\n1.5;1,125;3\n2.5;0,5;4\n");
    assert_eq!(numbers(&read, "score"), [1.125, 0.5]);
    assert_eq!(numbers(&read, "version"), [1.5, 2.5]);
    let read = table("arm;views;clicks\na;1.234.567;1.200\nb;5;7\n");
    assert_eq!(numbers(&read, "views"), [1_234_567.0, 5.0]);
    assert_eq!(numbers(&read, "clicks"), [1200.0, 7.0]);
    assert!(read.warnings.is_empty());
}

#[test]
fn a_number_that_can_be_read_in_two_ways_is_named() {
    for (text, cell) in [
        ("arm;n\na;1.200\nb;7\n", "1.200"),
        ("arm\tn\na\t1,200\nb\t7\n", "1,200"),
    ] {
        let warnings = table(text).warnings.concat();
        assert!(
            warnings.contains(&format!("`{cell}` in the column `n`")),
            "{warnings}"
        );
    }
}

#[test]
fn records_come_from_a_workbook_as_from_text() {
    let rows = Ok(json!([{"id": "a", "expected": "1.5"}]));
    assert_eq!(records("id,expected\na,1.5\n", &["id"]), rows);
    assert_eq!(
        records(
            workbook(&[&["Tasks"], &["id", "expected"], &["a", "1.5"]]),
            &["id"]
        ),
        rows
    );
}

#[test]
fn a_row_of_totals_is_no_record() {
    let error = records("id,expected\na,1\nTotal,1\n", &["id"]).unwrap_err();
    assert!(
        error.contains("line 3: the last row seems to hold totals"),
        "{error}"
    );
}

#[test]
fn text_is_not_taken_for_an_archive() {
    for text in [
        format!("{} mustard\n", "x".repeat(255)),
        "BZh is a name\n".into(),
    ] {
        let files = folder(&[("input", text.as_bytes())]);
        assert_eq!(read_text(&files.path().join("input"), 1000).unwrap(), text);
    }
}

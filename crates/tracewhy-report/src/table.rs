//! The result of a query as a table.

use comfy_table::{CellAlignment, ContentArrangement, Table, presets};
use serde_json::{Map, Value};

use crate::plain;

/// Lays out `rows` under `columns`, wrapping cells to fit `width` if one is given.
///
/// Columns of numbers are aligned to the right. The text ends with a line break.
pub fn table(columns: &[String], rows: &[Map<String, Value>], width: Option<usize>) -> String {
    if columns.is_empty() {
        return "(no rows)\n".to_owned();
    }
    let mut table = Table::new();
    table.load_style(presets::UTF8_FULL_CONDENSED);
    if let Some(width) = width {
        table.set_content_arrangement(ContentArrangement::Dynamic);
        table.set_width(u16::try_from(width).unwrap_or(u16::MAX));
    }
    table.set_header(columns.iter().map(|name| plain(name)));
    for row in rows {
        table.add_row(columns.iter().map(|name| cell(row.get(name))));
    }
    for (column, name) in table.column_iter_mut().zip(columns) {
        let mut values = rows.iter().filter_map(|row| row.get(name));
        if !rows.is_empty() && values.all(|value| value.is_number() || value.is_null()) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    tracewhy_io::ci::defuse(&format!("{table}\n")).into_owned()
}

fn cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => "NULL".to_owned(),
        Some(Value::String(text)) => plain(text).into_owned(),
        Some(other) => plain(&other.to_string()).into_owned(),
    }
}

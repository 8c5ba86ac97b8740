//! A query's result, in the room that a model has for it.

use serde_json::{Map, Value, json};
use tracewhy_sql::{Database, Error};

type Row = Map<String, Value>;

/// How much of a result is shown.
#[derive(Debug, Clone, Copy)]
pub struct Room {
    /// Rows.
    pub rows: u32,
    /// Bytes of JSON.
    pub bytes: usize,
}

/// The rows of `query` that fit, and, if there are more, a sentence that says so.
pub fn observed(
    database: &Database,
    query: &str,
    room: Room,
) -> Result<(Vec<Row>, Option<String>), Error> {
    // Each row takes at least a few bytes, so more than this could not be shown.
    let limit = room
        .rows
        .min(u32::try_from(room.bytes / 4).unwrap_or(u32::MAX - 1));
    let mut rows = database.first_rows(query, limit + 1)?.rows;
    let mut bytes = 0;
    let fitting = rows.iter().take(limit as usize).take_while(|row| {
        bytes += json!(row).to_string().len() + 1;
        bytes <= room.bytes
    });
    let shown = fitting.count();
    let advice = match shown {
        _ if shown == rows.len() => return Ok((rows, None)),
        _ if shown == room.rows as usize => "raise `limit`, or aggregate",
        _ => "no more fit: select fewer or shorter columns, or aggregate",
    };
    rows.truncate(shown);
    let cut = format!("The result was cut after {shown} of its rows; {advice}.");
    Ok((rows, Some(cut)))
}

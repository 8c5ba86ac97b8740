//! CSV that is safe to open in a spreadsheet.

use crate::plain;

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Writes records of one length, whose cells have gone through [`text`].
pub fn write(header: Vec<String>, records: impl Iterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    // Records of one length cannot fail to be written to memory.
    for record in [header].into_iter().chain(records) {
        let _ = writer.write_record(record);
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

/// The cell of a value, which is empty if it is unknown.
pub fn known(value: Option<impl ToString>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}

/// The cell of untrusted text. What a spreadsheet would run as a formula gets a leading apostrophe.
pub fn text(text: &str) -> String {
    let text = plain(text);
    let text = tracewhy_io::ci::defuse(&text);
    let is_number = text.parse().is_ok_and(f64::is_finite);
    match text.trim_start().starts_with(FORMULA_STARTS) && !is_number {
        true => format!("'{text}"),
        false => text.into_owned(),
    }
}

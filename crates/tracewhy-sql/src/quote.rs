//! Text made safe to put in a script for DuckDB's shell.
//!
//! The shell reads a line at a time and acts on some control characters even inside quotes, so
//! none is ever written as itself.

use std::path::Path;

/// A constant whose value is `text`, on one line.
pub(crate) fn literal(text: &str) -> String {
    let mut quoted = String::from("'");
    for c in text.chars() {
        match c {
            '\'' => quoted.push_str("''"),
            _ if c.is_control() => quoted.push_str(&format!("', chr({}), '", u32::from(c))),
            _ => quoted.push(c),
        }
    }
    quoted.push('\'');
    if text.contains(char::is_control) {
        format!("concat({quoted})")
    } else {
        quoted
    }
}

pub(crate) fn path(path: &Path) -> String {
    literal(&path.to_string_lossy())
}

pub(crate) fn paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    let quoted: Vec<_> = paths.into_iter().map(|each| path(each.as_ref())).collect();
    format!("[{}]", quoted.join(", "))
}

/// A column name. A control character becomes a space.
pub(crate) fn identifier(name: &str) -> String {
    format!(
        "\"{}\"",
        name.replace('"', "\"\"").replace(char::is_control, " ")
    )
}

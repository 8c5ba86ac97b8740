//! The parts from which the queries of claims are made.

use tracewhy_model::{Evidence, Figure};

/// A claim whose query returns one row of counts.
pub(crate) fn with_counts(claim: String, sql: String, counts: &[(&'static str, u64)]) -> Evidence {
    let row = (counts.iter()).map(|&(name, count)| (name, Figure::Count(count)));
    Evidence::new(claim, sql, vec![row.collect()])
}

/// An SQL constant whose value is `text`, on one line and without control characters.
pub(crate) fn literal(text: &str) -> String {
    let escape = |c: char| match c {
        '\'' => "''".to_owned(),
        _ if c.is_control() => format!("' || chr({}) || '", u32::from(c)),
        _ => c.to_string(),
    };
    let quoted: String = text.chars().map(escape).collect();
    match text.contains(char::is_control) {
        true => format!("('{quoted}')"),
        false => format!("'{quoted}'"),
    }
}

//! Queries that name the benchmark's Parquet files, in the place of the views.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A quoted path, whose group is the view's name.
const FILE: &str = r"'(?u-i:[^']*/)?((?:ab)?normal_[a-z_]+)\.parquet'";

/// One file, and a whole source of rows.
static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let call = format!(r"(?:read_parquet|parquet_scan)\s*\(\s*\[?(?:\s*{FILE}\s*,?)+\]?\s*\)");
    let source = format!(r"(?i-u)\b(?:{call}|(?<keyword>from|join|describe)\s+{FILE})");
    [FILE, &source].map(|pattern| Regex::new(pattern).expect("the patterns are fixed"))
});

/// `query`, with each such file replaced by its view.
pub(crate) fn as_views(query: &str) -> Cow<'_, str> {
    let [file, source] = &*PATTERNS;
    source.replace_all(query, |found: &Captures<'_>| {
        let views = file.captures_iter(&found[0]).map(|it| it[1].to_owned());
        let keyword = found.name("keyword").map_or("", |it| it.as_str());
        match &Vec::from_iter(views)[..] {
            [view] => format!("{keyword} {view} "),
            views => format!("(FROM {})", views.join(" UNION ALL BY NAME FROM ")),
        }
    })
}

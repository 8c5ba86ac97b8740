//! Which attributes become columns, and of what type.

use std::cmp::Reverse;

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use tracewhy_model::Value;

use crate::quote;

/// Each column costs a look-up in every row, and keys that hold ids would make thousands.
const MAX_COLUMNS: usize = 200;
/// How many of the attributes that were left out a warning names.
const NAMED_IN_WARNING: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Type {
    Bool,
    Int,
    Float,
    Text,
}

impl Type {
    fn of(value: Value<'_>) -> Self {
        match value {
            Value::Bool(_) => Self::Bool,
            Value::Int(_) => Self::Int,
            Value::Float(_) => Self::Float,
            Value::Text(_) => Self::Text,
        }
    }

    /// The narrowest type that holds both.
    fn widen(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Int, Self::Float) | (Self::Float, Self::Int) => Self::Float,
            _ => Self::Text,
        }
    }

    fn sql(self) -> &'static str {
        match self {
            Self::Bool => "BOOLEAN",
            Self::Int => "BIGINT",
            Self::Float => "DOUBLE",
            Self::Text => "VARCHAR",
        }
    }
}

#[derive(Debug, Clone, Copy)]
struct Usage {
    rows: u64,
    kind: Type,
    /// The last row that had the key.
    last_row: u64,
}

/// The attribute keys of one table.
#[derive(Debug, Default)]
pub(crate) struct Keys(HashMap<String, Usage>);

/// An attribute that has a column.
#[derive(Debug)]
pub(crate) struct Column {
    pub(crate) name: String,
    /// Its value, from the staged map.
    pub(crate) expression: String,
}

impl Keys {
    /// Notes that `row` has `key`. Returns false if it already had.
    pub(crate) fn note(&mut self, row: u64, key: &str, value: Value<'_>) -> bool {
        let kind = Type::of(value);
        match self.0.get_mut(key) {
            Some(usage) if usage.last_row == row => return false,
            Some(usage) => {
                *usage = Usage {
                    rows: usage.rows + 1,
                    kind: usage.kind.widen(kind),
                    last_row: row,
                }
            }
            None => {
                _ = self.0.insert(
                    key.into(),
                    Usage {
                        rows: 1,
                        kind,
                        last_row: row,
                    },
                )
            }
        }
        true
    }

    pub(crate) fn merge(all: impl IntoIterator<Item = Self>) -> Self {
        let mut merged = HashMap::<String, Usage>::new();
        for (key, usage) in all.into_iter().flat_map(|keys| keys.0) {
            let total = merged.entry(key).or_insert(Usage { rows: 0, ..usage });
            total.rows += usage.rows;
            total.kind = total.kind.widen(usage.kind);
        }
        Self(merged)
    }

    /// The most used keys in name order, and a warning if some of `table`'s had to be left out.
    pub(crate) fn into_columns(
        self,
        table: &str,
        reserved: &[&str],
    ) -> (Vec<Column>, Option<String>) {
        let mut keys: Vec<_> = self.0.into_iter().collect();
        keys.sort_unstable_by(|(a, x), (b, y)| (Reverse(x.rows), a).cmp(&(Reverse(y.rows), b)));
        // DuckDB does not tell column names apart by case.
        let folded = |name: &str| quote::identifier(name).to_ascii_lowercase();
        let mut names = HashSet::new();
        names.extend(reserved.iter().map(|name| folded(name)));
        let (mut columns, mut left_out) = (Vec::new(), Vec::new());
        for (key, usage) in keys {
            let name = format!("attr.{key}");
            if columns.len() < MAX_COLUMNS && names.insert(folded(&name)) {
                let expression =
                    format!("attributes[{}]::{}", quote::literal(&key), usage.kind.sql());
                columns.push(Column { name, expression });
            } else {
                left_out.push(quote::identifier(&name));
            }
        }
        columns.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let warning = (!left_out.is_empty()).then(|| {
            format!(
                "the {table} views leave out {} of the attributes, such as {}: they hold the \
                 {MAX_COLUMNS} most used, and one of those that differ only in case",
                left_out.len(),
                left_out[..left_out.len().min(NAMED_IN_WARNING)].join(", "),
            )
        });
        (columns, warning)
    }
}

/// Other spellings of `columns` that `sql` uses, with underscores for dots or the reverse.
///
/// Adding only those that are used keeps `SELECT *` from showing every attribute twice.
pub(crate) fn aliases<'a>(columns: &'a [String], sql: &str) -> Vec<(&'a str, String)> {
    let flat = |name: &str| {
        name.to_ascii_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "_")
    };
    let sql = sql.to_ascii_lowercase();
    let is_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.');
    let words = sql
        .match_indices("attr")
        .filter_map(|(at, _)| sql[at..].split(|c| !is_name(c)).next());
    let mut words: Vec<_> = words.collect();
    words.sort_unstable();
    words.dedup();
    words.retain(|word| {
        !columns
            .iter()
            .any(|column| column.eq_ignore_ascii_case(word))
    });
    let alias = |word: &str| {
        Some((
            columns.iter().find(|c| flat(c) == flat(word))?.as_str(),
            word.into(),
        ))
    };
    words.into_iter().filter_map(alias).collect()
}

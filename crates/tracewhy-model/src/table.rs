//! A table of numbers and labels, whichever format it came from.

use std::collections::HashMap;

/// What the names of a run's settings begin with.
pub const SETTINGS: &str = "settings.";

/// Named columns of one length.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Table {
    /// In the order of the file.
    pub columns: Vec<Column>,
    /// What was skipped in reading it.
    pub warnings: Vec<String>,
}

impl Table {
    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |it| it.values.rows())
    }

    /// The column of this name or else the only one that differs from it in case and spacing alone.
    /// A setting needs no [`SETTINGS`] before its name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.named(name)
            .or_else(|| self.named(&format!("{SETTINGS}{name}")))
    }

    fn named(&self, name: &str) -> Option<&Column> {
        let mut alike = self
            .columns
            .iter()
            .filter(|it| loose(&it.name) == loose(name));
        let exact = self.columns.iter().find(|it| it.name == name);
        exact.or_else(|| alike.next().filter(|_| alike.next().is_none()))
    }
}

/// A name without what people spell in different ways: case, spaces, hyphens and underscores.
pub fn loose(name: &str) -> String {
    name.to_lowercase().replace([' ', '_', '-'], "")
}

/// One column.
#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    /// Its header. A nested key is joined to its parents' by dots.
    pub name: String,
    /// Its cells.
    pub values: Values,
}

impl Column {
    /// A column of numbers, with NaN where one is missing.
    pub fn numbers(name: impl Into<String>, numbers: impl IntoIterator<Item = f64>) -> Self {
        Self {
            name: name.into(),
            values: Values::Numbers(numbers.into_iter().collect()),
        }
    }

    /// A column of labels.
    pub fn labels<'a>(
        name: impl Into<String>,
        labels: impl IntoIterator<Item = Option<&'a str>>,
    ) -> Self {
        let mut seen = HashMap::new();
        let code = |label: Option<&'a str>| {
            let next = seen.len() as u32;
            Some(*seen.entry(label?).or_insert(next))
        };
        let codes: Vec<_> = labels.into_iter().map(code).collect();
        let mut levels: Vec<_> = seen.into_iter().collect();
        levels.sort_unstable();
        let mut ranks = vec![0; levels.len()];
        for (rank, &(_, code)) in (0..).zip(&levels) {
            ranks[code as usize] = rank;
        }
        let values = Values::Labels {
            levels: levels.into_iter().map(|(it, _)| it.to_owned()).collect(),
            codes: codes
                .into_iter()
                .map(|it| Some(ranks[it? as usize]))
                .collect(),
        };
        Self {
            name: name.into(),
            values,
        }
    }
}

/// The cells of a column.
#[derive(Debug, Clone, PartialEq)]
pub enum Values {
    /// Finite numbers, and NaN where one is missing.
    Numbers(Vec<f64>),
    /// Categories, yes and no, dates and any other text.
    Labels {
        /// The distinct labels, sorted.
        levels: Vec<String>,
        /// Each row's place among them.
        codes: Vec<Option<u32>>,
    },
}

impl Values {
    /// How many cells there are.
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Labels { codes, .. } => codes.len(),
        }
    }
}

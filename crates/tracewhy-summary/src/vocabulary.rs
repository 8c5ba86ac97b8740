//! The names in the telemetry, numbered so that records are small and plain.

use std::hash::Hash;
use std::ops::Index;

use foldhash::HashMap;
use tracewhy_model::SpanKind;

use crate::series::Reading;
use crate::{LogLine, Name, Operation, SeriesKey};

/// Values numbered in order of arrival. That order depends on threads, so no result may use it.
#[derive(Debug)]
pub(crate) struct Numbered<T> {
    values: Vec<T>,
    numbers: HashMap<T, u32>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            numbers: HashMap::default(),
        }
    }
}

impl<T: Hash + Eq + Clone> Numbered<T> {
    pub(crate) fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            (self.values.len() - 1) as u32
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }
}

impl<T> Index<u32> for Numbered<T> {
    type Output = T;

    fn index(&self, number: u32) -> &T {
        &self.values[number as usize]
    }
}

/// All that a span shares with others from the same place. Numbers index the [`Vocabulary`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub service: u32,
    pub operation: u32,
    pub name: u32,
    pub instance: u32,
    pub version: u32,
    pub kind: SpanKind,
    pub database: bool,
}

/// A log statement of one service.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct LogSite {
    pub service: u32,
    pub line: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Vocabulary {
    pub names: Numbered<Name>,
    pub operations: Numbered<Operation>,
    pub sites: Numbered<Site>,
    pub lines: Numbered<LogLine>,
    pub log_sites: Numbered<LogSite>,
    pub series: Numbered<(SeriesKey, Reading)>,
}

impl Vocabulary {
    /// The number of a name, and its one shared copy.
    pub(crate) fn name(&mut self, text: &str) -> (u32, Name) {
        let number = self.names.number(text.into());
        (number, self.names[number].clone())
    }
}

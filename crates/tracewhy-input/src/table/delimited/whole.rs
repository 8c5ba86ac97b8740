//! A delimited table of any content, as names and rows of text.

use std::collections::HashSet;
use std::ops::ControlFlow;

use super::dialect::{Dialect, unquoted};
use super::rows::Rows;
use crate::cell::is_one_of;
use crate::content::Stream;
use crate::error::{Cause, Place, ReadError};
use crate::report::Damage;
use crate::table::number::{self, Convention};
use crate::table::reader::{Layout, Wanted};

/// What a spreadsheet calls the sums under a table.
const TOTALS: &[&str] = &["total", "totals", "grand total", "total:"];

/// Takes the cells of a row, one for each name.
type EachRow<'a> = dyn FnMut(Place, Result<&[&str], Damage>) -> ControlFlow<()> + 'a;

/// A table whose header has been found.
pub struct DelimitedTable {
    text: Stream,
    dialect: Dialect,
    /// The columns that have a name.
    named: Vec<usize>,
}

impl DelimitedTable {
    pub(crate) fn new(text: Stream, wanted: &Wanted<'_>) -> Result<Self, ReadError> {
        let known = |columns: &[String]| {
            let names = || columns.iter().map(String::as_str);
            let is_plausible = wanted.is_any
                && !names().any(|it| number::read(it, None).is_some_and(f64::is_finite));
            // These tables are narrow, so that two known names are as sure a sign as several elsewhere.
            2 * names().filter(|it| (wanted.is_known)(it)).count() + usize::from(is_plausible)
        };
        let dialect = Dialect::sniff(&text.head, known)?;
        let has_name = |&column: &usize| !dialect.names[column].is_empty();
        let named = (0..dialect.names.len()).filter(has_name).collect();
        let sheet = Self {
            text,
            dialect,
            named,
        };
        let mut seen = HashSet::new();
        let is_repeat = |name: &&str| {
            (wanted.is_any || (wanted.is_known)(name)) && !seen.insert(name.to_string())
        };
        if let Some(name) = sheet.names().into_iter().find(is_repeat) {
            return Err(Cause::RepeatedColumn(name.into()).into());
        }
        Ok(sheet)
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        let name = |&column: &usize| self.dialect.names[column].as_str();
        self.named.iter().map(name).collect()
    }

    pub(crate) fn delimiter(&self) -> u8 {
        self.dialect.delimiter
    }

    /// How each named column writes its numbers, judged from the first rows.
    pub(crate) fn conventions(&self) -> Vec<Convention> {
        self.dialect.conventions(&self.named)
    }

    /// Hands on every row but a last one of totals.
    pub(crate) fn rows(self, layout: &mut Layout, each: &mut EachRow<'_>) -> Result<(), ReadError> {
        let mut rows = Rows::new(self.text, &self.dialect, &self.named)?;
        rows.defers_cut = true;
        let (mut next, mut is_label) = (rows.next_block()?, false);
        while let Some(block) = next {
            next = rows.next_block()?;
            let (mut cells, count) = (Vec::new(), block.rows.len());
            for (nth, (line, row)) in (1..).zip(block.rows) {
                let place = Place::Line(line);
                cells.clear();
                if let Ok(first) = row {
                    let fields = first..first + self.named.len();
                    cells.extend(fields.map(|it| unquoted(&block.fields[it])));
                }
                let is_total = cells.first().is_some_and(|it| is_one_of(it, TOTALS));
                if is_total && !is_label && nth == count && next.is_none() {
                    layout.totals = Some(place);
                } else if each(place, row.map(|_| &cells[..])).is_break() {
                    return Ok(());
                }
                is_label |= is_total;
            }
        }
        Ok(())
    }
}

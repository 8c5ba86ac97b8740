//! Whether a column holds numbers or labels, judged from all its cells.

use std::fmt::Write;

use tracewhy_model::table::{Column, Values};

use crate::cell::{Cell, is_one_of};
use crate::table::number::{self, Decimal};
use crate::time;

/// Spellings of a missing number that are ordinary labels, as in `cache = none`.
const ALSO_LABELS: &[&str] = &["none", "nil", "-"];
/// Whole numbers with more digits are ids, which a float could not tell apart.
const EXACT_DIGITS: usize = 15;
const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];

/// A column's cells: numbers while its file gives only those, and then text.
pub(super) struct Draft {
    pub(super) name: String,
    pub(super) is_category: bool,
    numbers: Vec<f64>,
    text: String,
    /// Where each cell's text ends.
    ends: Vec<usize>,
}

impl Draft {
    pub(super) fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            is_category: false,
            numbers: Vec::new(),
            text: String::new(),
            ends: Vec::new(),
        }
    }

    /// Sets the cell of a row later than any before. The rows between are missing.
    #[inline]
    pub(super) fn set(&mut self, row: usize, cell: Cell<'_>) {
        let number = match cell {
            Cell::Null => return,
            Cell::Float(number) => Some(number),
            Cell::Int(whole) if whole.unsigned_abs() < 1 << 53 => Some(whole as f64),
            _ => None,
        };
        match number {
            Some(number) if self.ends.is_empty() && !self.is_category => {
                self.numbers.resize(row, f64::NAN);
                self.numbers.push(number);
            }
            _ if self.ends.len() > row => {}
            _ => {
                for number in self.numbers.drain(..).take(row) {
                    let _ = write!(self.text, "{number}");
                    self.ends.push(self.text.len());
                }
                self.ends.resize(row, self.text.len());
                self.text.push_str(cell.text().trim());
                self.ends.push(self.text.len());
            }
        }
    }

    pub(super) fn text(&self, row: usize) -> &str {
        let start = row.checked_sub(1).map_or(Some(&0), |it| self.ends.get(it));
        start
            .zip(self.ends.get(row))
            .map_or("", |(&start, &end)| &self.text[start..end])
    }

    pub(super) fn finish(mut self, rows: usize, decimal: Option<Decimal>) -> Column {
        if self.ends.is_empty() {
            self.numbers.resize(rows, f64::NAN);
            return Column::numbers(self.name, self.numbers.into_iter().map(finite));
        }
        let cells = || (0..rows).map(|row| self.text(row));
        let numbers: Option<Vec<f64>> = cells().map(|text| number(text, decimal)).collect();
        if let Some(numbers) = numbers.filter(|_| !self.is_category) {
            return Column::numbers(self.name, numbers);
        }
        let is_label = |text: &&str| !Cell::Text(text).is_missing() || is_one_of(text, ALSO_LABELS);
        let labels = Column::labels(&self.name, cells().map(|text| Some(text).filter(is_label)));
        as_dates(&labels).unwrap_or(labels)
    }
}

/// One zero, and infinities as missing.
fn finite(number: f64) -> f64 {
    if number.is_finite() {
        number + 0.0
    } else {
        f64::NAN
    }
}

/// The number in a cell, NaN if it is missing, and `None` if it is something else.
#[inline]
fn number(text: &str, decimal: Option<Decimal>) -> Option<f64> {
    if text.len() > EXACT_DIGITS && text.bytes().all(|it| it.is_ascii_digit()) {
        return None;
    }
    if decimal != Some(Decimal::Comma)
        && let Ok(number) = text.parse()
    {
        return Some(finite(number));
    }
    if Cell::Text(text).is_missing() {
        return Some(f64::NAN);
    }
    let (digits, is_percent) = bare(text);
    let plain = number::localised(&digits, decimal).unwrap_or(digits);
    // Moving the point in the text gives the float that `0.123` would, where dividing need not.
    let plain = if is_percent {
        format!("{plain}e-2")
    } else {
        plain
    };
    plain.parse().ok().map(finite)
}

/// A number without its currency or percent sign, and whether it had the latter.
fn bare(text: &str) -> (String, bool) {
    let digits = text
        .trim_end_matches('%')
        .replacen(CURRENCIES, "", 1)
        .replace('−', "-");
    (digits.trim().to_owned(), text.ends_with('%'))
}

/// What the numbers prove or else, where a comma is doubtful, what goes with the delimiter.
pub(super) fn decimal(columns: &[Draft], delimiter: Option<u8>) -> Option<Decimal> {
    if delimiter.is_none() || !columns.iter().any(|it| it.text.contains(',')) {
        return Some(Decimal::Point);
    }
    fn cells(column: &Draft) -> impl Iterator<Item = &str> + Clone {
        (0..column.ends.len()).map(|row| column.text(row))
    }
    let is_number = |text: &str| {
        [Decimal::Point, Decimal::Comma]
            .iter()
            .any(|&it| number(text, Some(it)).is_some())
    };
    let numeric = columns.iter().filter(|it| cells(it).all(is_number));
    let mut cells = numeric.flat_map(cells);
    let has_comma = cells.clone().any(|text| text.contains(','));
    cells
        .find_map(|text| Decimal::proved_by(&bare(text).0))
        .or(match delimiter {
            Some(b';') if has_comma => Some(Decimal::Comma),
            Some(b'\t' | b'|') if has_comma => None,
            _ => Some(Decimal::Point),
        })
}

/// Labels that are all dates, in one spelling that sorts by time.
fn as_dates(column: &Column) -> Option<Column> {
    let Values::Labels { levels, codes } = &column.values else {
        return None;
    };
    let date = |text: &String| {
        let is_written = text.parse::<f64>().is_err();
        let time = time::instant(Cell::Text(text), None)
            .ok()
            .filter(|_| is_written)?;
        Some(time.to_string().trim_end_matches("T00:00:00Z").to_owned())
    };
    let dates: Vec<String> = levels.iter().map(date).collect::<Option<_>>()?;
    let cells = codes
        .iter()
        .map(|&code| Some(dates[code? as usize].as_str()));
    Some(Column::labels(&column.name, cells))
}

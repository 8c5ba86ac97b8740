//! Whether a column holds numbers or labels, judged from all its cells.

use std::fmt::Write;

use tracewhy_model::table::{Column, Values};

use crate::cell::{Cell, is_one_of};
use crate::table::number::{self, Convention, Decimal, finite};
use crate::time;

/// Spellings of a missing number that are ordinary labels, as in `cache = none`.
const ALSO_LABELS: &[&str] = &["none", "nil", "-"];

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

    fn text(&self, row: usize) -> &str {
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
        let numbers: Option<Vec<f64>> = cells().map(|text| number::read(text, decimal)).collect();
        if let Some(numbers) = numbers.filter(|_| !self.is_category) {
            return Column::numbers(self.name, numbers);
        }
        let is_label = |text: &&str| !Cell::Text(text).is_missing() || is_one_of(text, ALSO_LABELS);
        let labels = Column::labels(&self.name, cells().map(|text| Some(text).filter(is_label)));
        as_dates(&labels).unwrap_or(labels)
    }
}

/// How each column writes its numbers, if the cells are a sheet's text.
pub(super) fn conventions(columns: &[Draft], delimiter: Option<u8>) -> Vec<Convention> {
    let has_doubt = |&it: &u8| it == b';' || columns.iter().any(|it| it.text.contains(','));
    let Some(delimiter) = delimiter.filter(has_doubt) else {
        return vec![Convention::POINT; columns.len()];
    };
    let cells = columns
        .iter()
        .map(|it| (it.name.as_str(), (0..it.ends.len()).map(|row| it.text(row))));
    number::conventions(&Vec::from_iter(cells), delimiter)
}

/// Labels that are all dates, in one spelling that sorts by time.
fn as_dates(column: &Column) -> Option<Column> {
    let Values::Labels { levels, codes } = &column.values else {
        return None;
    };
    let date = |text: &String| {
        let is_written = text.parse::<f64>().is_err();
        let read = |text: &str, zeros: &str| {
            let time = time::instant(Cell::Text(text), None).ok()?;
            is_written.then(|| time.to_string().trim_end_matches(zeros).to_owned())
        };
        // A month, such as `Jan 2025`, is read as its first day.
        read(text, "T00:00:00Z")
            .or_else(|| read(&format!("1 {}", text.replace('-', " ")), "-01T00:00:00Z"))
    };
    let dates: Vec<String> = levels.iter().map(date).collect::<Option<_>>()?;
    let cells = codes
        .iter()
        .map(|&code| Some(dates[code? as usize].as_str()));
    Some(Column::labels(&column.name, cells))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn months_in_words_sort_by_time() {
        let column = |labels: [&str; 3]| Column::labels("month", labels.map(Some));
        assert_eq!(
            as_dates(&column(["Feb 2025", "December 2024", "Jan-2025"])),
            Some(column(["2025-02", "2024-12", "2025-01"]))
        );
    }
}

//! Numbers as spreadsheets write them, with decimal commas and grouped thousands.

use crate::cell::{Cell, excerpt};

/// Whole numbers with more digits are ids, which a float could not tell apart.
const EXACT_DIGITS: usize = 15;
const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];
/// Spaces and apostrophes only ever group digits.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// Which mark starts the fraction in a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decimal {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}

impl Decimal {
    fn marks(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }

    /// `text` as Rust reads numbers, if it is a number in this convention.
    fn plain(self, text: &str) -> Option<String> {
        let (decimal, grouping) = self.marks();
        let digits = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, "0"));
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        let is_separator = |c| c == grouping || SPACERS.contains(&c);
        let mut groups = whole.split(is_separator);
        let lead = groups.next().filter(|lead| is_digits(lead))?;
        let grouped = lead.len() <= 3
            && !lead.starts_with('0')
            && groups.all(|g| g.len() == 3 && is_digits(g));
        let mantissa = fraction.split(['e', 'E']).next().unwrap_or_default();
        (is_digits(mantissa) && (lead == whole || grouped))
            .then(|| text.replace(is_separator, "").replace(decimal, "."))
    }

    /// The convention that `text` proves: `1,5` and `1.234.567` do, and `1,234` does not.
    fn proved_by(text: &str) -> Option<Self> {
        match (Self::Point.plain(text), Self::Comma.plain(text)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }
}

/// Rewrites a number that is written in a local way. None leaves `text` as it is.
pub fn localised(text: &str, convention: Option<Decimal>) -> Option<String> {
    let is_plain =
        |byte: u8| byte.is_ascii_digit() || byte == b'.' && convention != Some(Decimal::Comma);
    if text.bytes().all(is_plain) && text.bytes().filter(|&byte| byte == b'.').count() < 2 {
        return None;
    }
    match (Decimal::Point.plain(text), Decimal::Comma.plain(text)) {
        (Some(point), Some(comma)) if point != comma => match convention? {
            Decimal::Point => Some(point),
            Decimal::Comma => Some(comma),
        },
        (point, comma) => point.or(comma),
    }
}

/// How one column writes its numbers.
#[derive(Debug, Clone)]
pub struct Convention {
    /// Whether most of its cells are numbers.
    pub is_number: bool,
    /// Its decimal mark, if its cells tell.
    pub decimal: Option<Decimal>,
    /// A warning, if a cell can be read in two ways and nothing tells which.
    pub doubt: Option<String>,
}

impl Convention {
    pub(crate) const POINT: Self = Self {
        is_number: true,
        decimal: Some(Decimal::Point),
        doubt: None,
    };
}

/// For each named column, what its own numbers prove, or else what those of the others agree on, or
/// else what goes with the delimiter.
pub fn conventions<'a>(
    columns: &[(&str, impl Iterator<Item = &'a str> + Clone)],
    delimiter: u8,
) -> Vec<Convention> {
    let is_number = |text: &str| {
        [Decimal::Point, Decimal::Comma]
            .iter()
            .any(|&it| read(text, Some(it)).is_some())
    };
    // A stray word is for its reader to report, and must not change how the other cells are read.
    let are_numbers = Vec::from_iter(columns.iter().map(|(_, cells)| {
        let known = cells.clone().filter(|it| !Cell::Text(it).is_missing());
        known
            .map(|it| if is_number(it) { 1 } else { -1 })
            .sum::<i64>()
            > 0
    }));
    let marked = |at: usize| {
        let cells = columns[at]
            .1
            .clone()
            .take(if are_numbers[at] { usize::MAX } else { 0 });
        cells
            .filter(|it| it.contains(['.', ',']))
            .map(|it| bare(it).0)
    };
    let all = || 0..columns.len();
    let proved = Vec::from_iter(all().map(|at| marked(at).find_map(|it| Decimal::proved_by(&it))));
    let has_comma = || all().flat_map(marked).any(|it| it.contains(','));
    let shared = match [Decimal::Point, Decimal::Comma].map(|it| proved.contains(&Some(it))) {
        [true, false] => Some(Decimal::Point),
        [false, true] => Some(Decimal::Comma),
        _ if delimiter == b',' => Some(Decimal::Point),
        [false, false] if delimiter == b';' && has_comma() => Some(Decimal::Comma),
        _ => None,
    };
    let convention = |at: usize| {
        let decimal = proved[at].or(shared);
        let is_doubtful = |text: &String| {
            (delimiter == b';' || text.contains(',')) && Decimal::Point.plain(text).is_some()
        };
        let doubtful = decimal.is_none().then(|| marked(at).find(is_doubtful));
        let doubt = doubtful.flatten().map(|text| {
            let taken = if text.contains(',') { "it is not read as a number" } else { "it is read as a fraction" };
            format!(
                "`{text}` in the column `{}` could have a fraction or grouped thousands, and {taken}; \
                 save the table with commas between fields and no grouping",
                excerpt(columns[at].0)
            )
        });
        Convention {
            is_number: are_numbers[at],
            decimal,
            doubt,
        }
    };
    all().map(convention).collect()
}

/// One zero, and infinities as missing.
pub fn finite(number: f64) -> f64 {
    if number.is_finite() {
        number + 0.0
    } else {
        f64::NAN
    }
}

/// The number in a cell, NaN if it is missing, and `None` if it is something else.
#[inline]
pub fn read(text: &str, decimal: Option<Decimal>) -> Option<f64> {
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
    plain(text, decimal)?.parse().ok().map(finite)
}

/// A number as Rust reads it, without its currency, percent sign or local marks.
pub fn plain(text: &str, decimal: Option<Decimal>) -> Option<String> {
    let (digits, is_percent) = bare(text);
    let plain = localised(&digits, decimal).unwrap_or(digits);
    // Moving the point in the text gives the float that `0.123` would, where dividing need not.
    let plain = if is_percent {
        format!("{plain}e-2").parse::<f64>().ok()?.to_string()
    } else {
        plain
    };
    plain.parse::<f64>().is_ok().then_some(plain)
}

/// A number without its currency or percent sign, and whether it had the latter.
fn bare(text: &str) -> (String, bool) {
    let digits = text
        .trim_end_matches('%')
        .replacen(CURRENCIES, "", 1)
        .replace('−', "-");
    (digits.trim().to_owned(), text.ends_with('%'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_doubtful_number_needs_the_convention() {
        for (text, plain) in [
            ("12,5", "12.5"),
            ("1.234,5", "1234.5"),
            ("1,234,567", "1234567"),
            ("-1 234", "-1234"),
        ] {
            assert_eq!(localised(text, None).as_deref(), Some(plain));
        }
        assert_eq!(localised("1,234", None), None);
        assert_eq!(
            localised("1,234", Some(Decimal::Point)).as_deref(),
            Some("1234")
        );
        assert_eq!(
            localised("1,234", Some(Decimal::Comma)).as_deref(),
            Some("1.234")
        );
        assert_eq!(
            localised("1.234", Some(Decimal::Comma)).as_deref(),
            Some("1234")
        );
        assert_eq!(localised("14.11.2023", Some(Decimal::Comma)), None);
    }
}

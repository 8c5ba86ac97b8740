//! Numbers as spreadsheets write them, with decimal commas and grouped thousands.

/// Spaces and apostrophes only ever group digits.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// Which mark starts the fraction in a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Decimal {
    Point,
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
    pub(crate) fn proved_by(text: &str) -> Option<Self> {
        match (Self::Point.plain(text), Self::Comma.plain(text)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }
}

/// Rewrites a number that is written in a local way. None leaves `text` as it is.
pub(crate) fn localised(text: &str, convention: Option<Decimal>) -> Option<String> {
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

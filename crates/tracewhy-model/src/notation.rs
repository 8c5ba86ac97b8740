//! How figures are written, so that sentences, checks and pages agree.

/// How the values of one measure are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Notation {
    /// A share: `63%`, and `18 points` for a change.
    Percent,
    /// Three significant digits.
    #[default]
    Plain,
}

impl Notation {
    /// A value. A share is never rounded to none or to all.
    pub fn value(self, value: f64) -> String {
        match self {
            Self::Percent => format!("{}%", hundredths(value)),
            Self::Plain => significant(value, 3),
        }
    }

    /// Two values, with the digits that it takes to tell them apart.
    pub fn pair(self, values: [f64; 2]) -> [String; 2] {
        let finer = |digits| {
            values.map(|value| match self {
                Self::Percent => format!("{}%", significant(100.0 * value, digits)),
                Self::Plain => significant(value, digits),
            })
        };
        let usual = values.map(|value| self.value(value));
        let mut ways = [usual.clone()].into_iter().chain((3..=6).map(finer));
        ways.find(|[a, b]| a != b).unwrap_or(usual)
    }

    /// A change with its sign, and without its unit.
    pub fn signed(self, change: f64) -> String {
        let sign = if change > 0.0 { "+" } else { "" };
        match self {
            Self::Percent => format!("{sign}{}", hundredths(change)),
            Self::Plain => format!("{sign}{}", significant(change, 3)),
        }
    }

    /// What follows a change.
    pub fn change_unit(self) -> &'static str {
        match self {
            Self::Percent => " points",
            Self::Plain => "",
        }
    }

    /// The size of a change, with its unit.
    pub fn size(self, change: f64) -> String {
        match (self, self.signed(change.abs()).trim_start_matches('+')) {
            (Self::Percent, "1") => "1 point".to_owned(),
            (_, size) => format!("{size}{}", self.change_unit()),
        }
    }

    /// A p-value, such as `p = 0.019`. It is never rounded down onto 0.05.
    pub fn p_value(p: f64) -> String {
        match significant(p, 2) {
            _ if p < 0.0001 => "p < 0.0001".to_owned(),
            text if text == "0.05" => format!("p = {}", significant(p, 4)),
            text => format!("p = {text}"),
        }
    }
}

fn hundredths(share: f64) -> String {
    let percent = 100.0 * share;
    let to_all = 100.0 - percent.abs();
    match to_all > 1e-6 && to_all < 1.0 {
        true => significant(percent, 2 + (-to_all.log10()).ceil() as i32),
        false => significant(percent, 2),
    }
}

/// So many significant digits, or all the whole ones, without trailing zeros.
fn significant(value: f64, digits: i32) -> String {
    if value.abs() < 1e-12 || !value.is_finite() {
        return format!("{:.0}", value.abs());
    }
    let decimals = (digits - 1 - value.abs().log10().floor() as i32).max(0) as usize;
    let text = format!("{value:.decimals$}");
    match decimals {
        0 => text,
        _ => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
    }
}

/// A count and its noun, such as `1 task` or `2 tasks`.
pub fn counted(count: u64, noun: &str) -> String {
    let digits = count.to_string();
    let mut grouped = String::new();
    for (place, digit) in digits.char_indices() {
        if place > 0 && (digits.len() - place).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    format!("{grouped} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::Notation::{self, Percent, Plain};

    #[test]
    fn rounding_hides_nothing_that_matters() {
        let shares = [0.0, 0.00004, 0.0333, 0.6333, 0.9996, 1.0].map(|v| Percent.value(v));
        assert_eq!(shares, ["0%", "0.004%", "3.3%", "63%", "99.96%", "100%"]);
        assert_eq!(Percent.pair([0.631, 0.634]), ["63.1%", "63.4%"]);
        assert_eq!(Plain.pair([12345.6, 0.012345]), ["12346", "0.0123"]);
        assert_eq!(Percent.size(-0.1833), "18 points");
        assert_eq!(Notation::p_value(0.0503), "p = 0.0503");
    }
}

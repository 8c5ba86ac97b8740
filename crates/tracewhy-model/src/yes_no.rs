//! The words in which people and programs write yes and no.

/// False and true, as programs and the spreadsheets of several languages write them.
#[rustfmt::skip]
const TRUTH_VALUES: &[[&str; 2]] = &[
    ["false", "true"], ["f", "t"], ["no", "yes"], ["n", "y"], ["falsch", "wahr"],
    ["faux", "vrai"], ["falso", "verdadero"], ["falso", "verdadeiro"], ["falso", "vero"],
    ["onwaar", "waar"], ["falskt", "sant"], ["falsk", "sand"], ["usann", "sann"],
    ["fałsz", "prawda"], ["nepravda", "pravda"], ["ложь", "истина"],
];
/// A failure and a success.
#[rustfmt::skip]
const OUTCOMES: &[[&str; 2]] = &[
    ["fail", "pass"], ["failed", "passed"], ["failure", "success"], ["incorrect", "correct"],
    ["unresolved", "resolved"], ["wrong", "ok"],
];
/// The states of a switch.
const STATES: &[[&str; 2]] = &[["off", "on"], ["0", "1"]];

/// What a truth value such as `true` or `No` says.
pub fn truth_value(word: &str) -> Option<bool> {
    find(word, TRUTH_VALUES)
}

/// Whether a word such as `passed` or `Incorrect` says that something succeeded.
pub fn success(word: &str) -> Option<bool> {
    find(word, OUTCOMES)
}

/// What a word says in a column of two values: a truth value, an outcome or a switch's state.
pub fn yes_or_no(word: &str) -> Option<bool> {
    (truth_value(word).or_else(|| success(word))).or_else(|| find(word, STATES))
}

fn find(word: &str, pairs: &[[&str; 2]]) -> Option<bool> {
    let is_word = |known: &&str| match word.is_ascii() {
        true => known.eq_ignore_ascii_case(word),
        false => known.len() == word.len() && **known == word.to_lowercase(),
    };
    let place = pairs.iter().find_map(|pair| pair.iter().position(is_word));
    place.map(|place| place == 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outcome_is_a_yes_or_no_but_no_truth_value() {
        let words = ["ИСТИНА", "FAŁSZ", "Resolved", "off", "maybe"];
        assert_eq!(
            words.map(yes_or_no),
            [Some(true), Some(false), Some(true), Some(false), None]
        );
        assert_eq!(
            words.map(truth_value),
            [Some(true), Some(false), None, None, None]
        );
    }
}

//! The scorers that need nothing but the answer and what was expected.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::text_of;

/// With thousands set off by commas, or not. A hyphen after a word or a digit is no sign.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:\B[-−])?(?:(?:[0-9]{1,3}(?:,[0-9]{3})+\b|[0-9]+)(?:\.[0-9]+)?|\B\.[0-9]+)(?:[eE][-+]?[0-9]+)?").expect("the pattern is valid")
});

fn folded(text: &str, ignore_case: bool) -> String {
    if ignore_case {
        text.trim().to_lowercase()
    } else {
        text.trim().to_owned()
    }
}

/// Text is compared as text, and anything else as JSON, in which 2 and 2.0 are one number.
pub(super) fn is_exact(answer: &str, expected: &Value, ignore_case: bool) -> bool {
    let as_json = serde_json::from_str(answer).is_ok_and(|it| is_same(&it, expected));
    as_json || folded(answer, ignore_case) == folded(&text_of(expected), ignore_case)
}

fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => a == b,
    }
}

/// What is in `{"answer": …}`, unless an object is expected.
pub(super) fn unwrapped(answer: &str, expected: &Value) -> Option<String> {
    let object: serde_json::Map<_, _> = serde_json::from_str(answer).ok()?;
    object
        .get("answer")
        .filter(|_| {
            object.len() == 1 && !expected.is_object() && !text_of(expected).starts_with('{')
        })
        .map(text_of)
}

/// Of a list, every item.
pub(super) fn contains(answer: &str, expected: &Value, ignore_case: bool) -> bool {
    let (answer, wanted) = (
        folded(answer, ignore_case),
        expected
            .as_array()
            .map_or(std::slice::from_ref(expected), Vec::as_slice),
    );
    wanted
        .iter()
        .all(|it| answer.contains(&folded(&text_of(it), ignore_case)))
}

/// The last one, since working comes before the result.
pub(super) fn last_number(text: &str) -> Option<f64> {
    let found = NUMBER.find_iter(text).last()?.as_str();
    found
        .replace(',', "")
        .replace('−', "-")
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite())
}

/// The number that is all of `value`.
pub(super) fn whole_number(value: &Value) -> Option<f64> {
    let text = text_of(value);
    NUMBER
        .find(text.trim())
        .filter(|it| it.len() == text.trim().len())
        .and_then(|it| last_number(it.as_str()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_last_number_is_the_answer() {
        let table = [
            ("3 + 4 = 7.", 7.0),
            ("$1,234.50", 1234.5),
            ("it is -2", -2.0),
            ("pages 10-12", 12.0),
            ("1,2,3", 3.0),
            ("about .5", 0.5),
            ("2e3", 2000.0),
            ("1,2345", 2345.0),
            ("−4 °C", -4.0),
        ];
        for (text, number) in table {
            assert_eq!(last_number(text), Some(number), "{text}");
        }
        assert_eq!(
            [
                last_number("none"),
                whole_number(&json!("1,5")),
                whole_number(&json!("7 or 8"))
            ],
            [None; 3]
        );
    }

    #[test]
    fn exact_compares_text_as_text_and_json_as_json() {
        assert!(is_exact(
            "{\"b\": 2.0, \"a\": 1}",
            &json!({"a": 1, "b": 2}),
            false
        ));
        assert!(is_exact("\"yes\"", &json!("yes"), false) && is_exact("42", &json!("42"), false));
        assert!(is_exact("YES", &json!("yes"), true) && !is_exact("YES", &json!("yes"), false));
        assert!(!is_exact(
            "9007199254740993",
            &json!(9_007_199_254_740_992_u64),
            false
        ));
    }
}

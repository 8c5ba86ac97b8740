//! Reading JSON values whose types cannot be trusted, and writing them in one spelling.

use std::borrow::Cow;
use std::fmt::Write;

use serde_json::Value;
use tracewhy_input::json::parse;
use tracewhy_model::stable_hash;

/// The longest id or field that is kept as it is.
const LABEL_CHARS: usize = 200;
/// Up to here every whole number is exact as a float.
const EXACT_FLOATS: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// Accessors that give nothing, rather than fail, for a value of another type.
pub trait Json {
    /// The text of a string.
    fn str(&self) -> &str;
    /// The items of a list.
    fn items(&self) -> &[Value];
    /// The entries of an object.
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// The first of `keys` that is not null.
    fn any(&self, keys: &[&str]) -> &Value;
    /// Whether it is an object with that key.
    fn has(&self, key: &str) -> bool;
    /// Whether it is more than null, false, zero or empty.
    fn is_set(&self) -> bool;
    /// A string as it is, null as nothing, and anything else as [`canonical`] JSON.
    fn text(&self) -> String;
    /// A string, number or boolean as short text, such as an id.
    fn label(&self) -> String;
    /// A finite number, which may be written as a string.
    fn number(&self) -> Option<f64>;
    /// A whole number that is not negative.
    fn count(&self) -> Option<u64>;
    /// The list or object that a string holds as JSON, or else the value itself.
    fn decoded(&self) -> Cow<'_, Value>;
    /// The value at a dotted path. Keys may have dots in them, and strings may hold JSON.
    fn find(&self, path: &str) -> Option<Value>;
}

impl Json for Value {
    #[inline]
    fn str(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    #[inline]
    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    #[inline]
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    #[inline]
    fn any(&self, keys: &[&str]) -> &Value {
        // Comparing a few short keys is quicker than hashing each of the names.
        let get = |name: &&str| {
            self.entries()
                .find(|(key, value)| key == name && !value.is_null())
        };
        keys.iter()
            .find_map(get)
            .map_or(&Value::Null, |(_, value)| value)
    }

    #[inline]
    fn has(&self, key: &str) -> bool {
        self.entries().any(|(name, _)| name == key)
    }

    #[inline]
    fn is_set(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(flag) => *flag,
            Self::Number(number) => number.as_f64() != Some(0.0),
            Self::String(text) => !text.trim().is_empty(),
            Self::Array(items) => !items.is_empty(),
            Self::Object(entries) => !entries.is_empty(),
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Null => String::new(),
            Self::String(text) => text.clone(),
            other => canonical(other),
        }
    }

    fn label(&self) -> String {
        match self {
            Self::Array(_) | Self::Object(_) => String::new(),
            Self::String(text) => shortened(text.trim()),
            scalar => scalar.text(),
        }
    }

    fn number(&self) -> Option<f64> {
        let number = self.as_f64().or_else(|| self.str().trim().parse().ok());
        number.filter(|number| number.is_finite())
    }

    fn count(&self) -> Option<u64> {
        let number = self.number().filter(|number| *number >= 0.0);
        number.map(|number| number as u64)
    }

    fn decoded(&self) -> Cow<'_, Value> {
        structured(self.str()).map_or(Cow::Borrowed(self), Cow::Owned)
    }

    fn find(&self, path: &str) -> Option<Value> {
        let this = self.decoded();
        let member = |key: &str| {
            this.get(key)
                .or_else(|| this.get(key.parse::<usize>().ok()?))
        };
        let below = |(dot, _)| member(&path[..dot])?.find(&path[dot + 1..]);
        member(path)
            .cloned()
            .or_else(|| path.match_indices('.').find_map(below))
    }
}

/// The list or object that `text` holds, if it does.
pub fn structured(text: &str) -> Option<Value> {
    let opens = text.trim_start().starts_with(['{', '[']);
    opens.then(|| parse(text).ok()).flatten()
}

/// Long text is cut, and a hash keeps it apart from others with the same start.
pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(LABEL_CHARS) {
        None => text.into(),
        Some(_) => format!(
            "{}… {:012x}",
            String::from_iter(tracewhy_io::mask::mask(text).chars().take(LABEL_CHARS)),
            stable_hash(text.as_bytes()) >> 16
        ),
    }
}

/// The letters and digits of `text` in lower case, so that spellings of one name are equal.
pub fn squeezed(text: &str) -> String {
    let kept = text.chars().filter(|c| c.is_alphanumeric());
    kept.flat_map(char::to_lowercase).collect()
}

/// Compact JSON with sorted keys, and whole numbers without a fraction.
pub fn canonical(value: &Value) -> String {
    let mut text = String::new();
    write_canonical(value, &mut text);
    text
}

fn write_canonical(value: &Value, text: &mut String) {
    let is_whole = |number: f64| number.fract() == 0.0 && number.abs() < EXACT_FLOATS;
    match value {
        Value::Array(items) => {
            text.push('[');
            for (index, item) in items.iter().enumerate() {
                text.push_str(if index == 0 { "" } else { "," });
                write_canonical(item, text);
            }
            text.push(']');
        }
        Value::Object(entries) => {
            let mut entries: Vec<_> = entries.iter().collect();
            entries.sort_unstable_by_key(|(key, _)| *key);
            text.push('{');
            for (index, (key, item)) in entries.into_iter().enumerate() {
                text.push_str(if index == 0 { "" } else { "," });
                text.push_str(&serde_json::to_string(key).unwrap_or_default());
                text.push(':');
                write_canonical(item, text);
            }
            text.push('}');
        }
        scalar => {
            // Writing to a string cannot fail.
            let _ = match scalar.as_f64().filter(|&number| is_whole(number)) {
                Some(whole) => write!(text, "{}", whole as i64),
                None => write!(text, "{scalar}"),
            };
        }
    }
}

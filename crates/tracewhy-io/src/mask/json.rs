//! Masking the strings of a JSON document, each by itself.
//!
//! A key says nothing about its value here, since tracewhy or a query chose it.

use std::borrow::Cow;

use serde_json::Value;

use super::{mask, mask_in_place};

/// Masks each string of a document, or of JSON lines. The layout and the numbers stay as they are.
pub fn mask_json(json: &str) -> Cow<'_, str> {
    let (mut masked, mut from) = (String::new(), 0);
    let (mut opened, mut is_escaped) = (None, false);
    for (at, byte) in json.bytes().enumerate() {
        if byte == b'"' && !is_escaped {
            let Some(start) = opened.take() else {
                opened = Some(at);
                continue;
            };
            if let Some(string) = masked_string(&json[start..=at]) {
                masked.extend([&json[from..start], &string]);
                from = at + 1;
            }
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    match from {
        0 => Cow::Borrowed(json),
        _ => Cow::Owned(masked + &json[from..]),
    }
}

/// None if the string, with its quotes, holds no credential.
fn masked_string(string: &str) -> Option<String> {
    let text = match string.contains('\\') {
        true => Cow::Owned(serde_json::from_str::<String>(string).ok()?),
        false => Cow::Borrowed(&string[1..string.len() - 1]),
    };
    match mask(&text) {
        Cow::Owned(masked) => Some(Value::from(masked).to_string()),
        Cow::Borrowed(_) => None,
    }
}

/// The same for a parsed document.
pub fn mask_value(value: &mut Value) {
    each_string(value, &mask_in_place);
}

/// Lets `edit` change every string and every key of a document.
pub fn each_string(value: &mut Value, edit: &impl Fn(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, edit)),
        Value::Object(entries) => {
            for (mut key, mut item) in std::mem::take(entries) {
                edit(&mut key);
                each_string(&mut item, edit);
                entries.insert(key, item);
            }
        }
        _ => {}
    }
}

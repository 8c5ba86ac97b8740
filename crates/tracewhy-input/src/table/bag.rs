//! Maps of attributes written as text: JSON, or the `{'key':'value'}` of ClickHouse and Python.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::cell::{Pair, Scalar};

/// The entries of the map in `text`, as far as it is one.
/// The entries of the map in `text`, or none if it holds no map.
pub fn entries(text: &str) -> Vec<Pair<'_>> {
    if !text.trim_ascii_start().starts_with('{') {
        return Vec::new();
    }
    if let Ok(map) = serde_json::from_str::<BTreeMap<String, Scalar<'_>>>(text) {
        return map
            .into_iter()
            .map(|(key, value)| Pair {
                key: Scalar::Owned(key),
                value,
            })
            .collect();
    }
    let mut rest = &text.trim_ascii_start()[1..];
    std::iter::from_fn(|| {
        Some(Pair {
            key: literal(&mut rest)?.into(),
            value: literal(&mut rest)?.into(),
        })
    })
    .collect()
}

/// Takes a quoted or bare literal, and the separator after it, off the front of `rest`.
fn literal<'a>(rest: &mut &'a str) -> Option<Cow<'a, str>> {
    const SEPARATORS: [char; 4] = [':', '=', ',', '}'];
    let text = rest.trim_ascii_start();
    let (value, after) = match text.chars().next()? {
        quote @ ('\'' | '"') => quoted(&text[1..], quote)?,
        _ => {
            let (bare, after) = text.split_at(text.find(SEPARATORS)?);
            (bare.trim_ascii().into(), after)
        }
    };
    *rest = after.trim_ascii_start().strip_prefix(SEPARATORS)?;
    Some(value)
}

fn quoted(text: &str, quote: char) -> Option<(Cow<'_, str>, &str)> {
    let stop = text.find([quote, '\\'])?;
    if text[stop..].starts_with(quote) {
        return Some((text[..stop].into(), &text[stop + 1..]));
    }
    let mut value = String::new();
    let mut chars = text.chars();
    loop {
        match chars.next()? {
            '\\' => value.push(match chars.next()? {
                'n' => '\n',
                't' => '\t',
                other => other,
            }),
            end if end == quote => return Some((value.into(), chars.as_str())),
            other => value.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn json_clickhouse_and_python_maps_agree() {
        for text in [
            r#"{"a": "it's, here", "b": 503}"#,
            r"{'a':'it\'s, here','b':'503'}",
            r#"{'a': "it's, here", 'b': 503}"#,
        ] {
            let entries = super::entries(text);
            let shown: Vec<_> = entries
                .iter()
                .map(|p| format!("{}={}", p.key(), p.value.cell()))
                .collect();
            assert_eq!(shown, ["a=it's, here", "b=503"], "{text}");
        }
    }
}

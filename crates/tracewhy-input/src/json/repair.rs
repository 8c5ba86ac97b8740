//! Makes JSON of text that nearly is: what Python writes, and what a stopped writer leaves.

use super::scan::tokens;

/// Lists whose items mislead when a part is missing: a span's status comes last.
const WHOLE_ITEMS: &[&[u8]] = &[b"\"spans\"", b"\"observations\"", b"\"logRecords\""];
/// What Python writes for numbers that JSON lacks.
pub const NOT_NUMBERS: &[&[u8]] = &[b"NaN", b"Infinity", b"-Infinity"];

/// `text` with `null` for `NaN` and `Infinity`, and U+FFFD for half a surrogate pair. None if it
/// has neither.
pub fn standardised(text: &str) -> Option<String> {
    let mut repaired = Vec::with_capacity(text.len());
    for token in tokens(text.as_bytes()) {
        repaired.extend_from_slice(if NOT_NUMBERS.contains(&token) {
            b"null"
        } else {
            token
        });
    }
    replace_lone_surrogates(&mut repaired);
    String::from_utf8(repaired)
        .ok()
        .filter(|repaired| repaired != text)
}

fn replace_lone_surrogates(string: &mut [u8]) {
    const ESCAPE: usize = r"\uffff".len();
    let unit = |string: &[u8], at: usize| {
        let digits = string.get(at..at + ESCAPE)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(found) = string
        .get(at..)
        .and_then(|rest| memchr::memchr(b'\\', rest))
    {
        at += found;
        match (unit(string, at), unit(string, at + ESCAPE)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at += ESCAPE,
            (Some(0xd800..0xe000), _) => string[at..at + ESCAPE].copy_from_slice(br"\ufffd"),
            _ => {}
        }
        at += 2;
    }
}

/// A document that was cut off, up to its last whole value.
pub(super) struct Closed {
    pub(super) text: Vec<u8>,
    /// How many objects and lists had to be closed.
    pub(super) depth: usize,
}

/// None if `text` ends before its first whole value.
pub(super) fn closed(text: &[u8]) -> Option<Closed> {
    let mut closers = Vec::new();
    let mut last_string: &[u8] = &[];
    let mut whole_below = usize::MAX;
    let mut last_whole = None;
    let mut at = 0;
    for token in tokens(text) {
        let (byte, next) = (token[0], at + token.len());
        match byte {
            b'"' => last_string = token,
            b'{' => closers.push(b'}'),
            b'[' => {
                closers.push(b']');
                if WHOLE_ITEMS.contains(&last_string) {
                    whole_below = whole_below.min(closers.len());
                }
            }
            b',' | b'}' | b']' => {
                if byte != b',' {
                    closers.pop();
                }
                if closers.len() < whole_below {
                    whole_below = usize::MAX;
                }
                if closers.len() <= whole_below {
                    last_whole = Some((if byte == b',' { at } else { next }, closers.len()));
                }
            }
            _ => {}
        }
        at = next;
    }
    let (end, depth) = last_whole?;
    let mut text = text[..end].to_vec();
    text.extend(closers.get(..depth)?.iter().rev());
    Some(Closed { text, depth })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_outside_the_standard_is_replaced() {
        let text = r#"["NaN \\ud800 \ud83d\ude00 \ud83d", NaN, -Infinity]"#;
        let repaired = r#"["NaN \\ud800 \ud83d\ude00 \ufffd", null, null]"#;
        assert_eq!(standardised(text).as_deref(), Some(repaired));
        assert_eq!(standardised(repaired), None);
    }

    #[test]
    fn a_cut_value_is_left_out() {
        for (cut, whole) in [
            (r#"{"a":[1,2],"score":0.2"#, r#"{"a":[1,2]}"#),
            (r#"{"a":[{"b":"}","c":"x,"#, r#"{"a":[{"b":"}"}]}"#),
            (r#"{"spans":[{"a":1},{"a":2,"b"#, r#"{"spans":[{"a":1}]}"#),
        ] {
            assert_eq!(closed(cut.as_bytes()).unwrap().text, whole.as_bytes());
        }
        assert!(closed(br#"{"a":"#).is_none());
    }
}

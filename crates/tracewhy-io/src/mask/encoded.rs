//! Credentials in percent-encoded text, which every other rule finds once the text is decoded.

/// A stretch of a text with percent escapes in it, and what it stands for.
pub(super) struct Decoded<'a> {
    encoded: &'a str,
    start: usize,
    pub(super) text: String,
}

/// Each word of `text` that has an escape. A word never holds a double quotation mark or a
/// backslash, so that JSON stays valid whatever part of it is masked.
pub(super) fn words(text: &str) -> impl Iterator<Item = Decoded<'_>> {
    let is_end = |next: char| next.is_whitespace() || next == '"' || next == '\\';
    let mut from = 0;
    std::iter::from_fn(move || {
        let mut signs = text[from..].match_indices('%').map(|(at, _)| from + at);
        let sign = signs.find(|&at| escaped(&text.as_bytes()[at..]).is_some())?;
        let before = text[..sign].trim_end_matches(|next| !is_end(next));
        let escape_bytes = match before.ends_with('\\') {
            true if text[before.len()..].starts_with('u') => "u0000".len(),
            true => 1,
            false => 0,
        };
        let start = text
            .ceil_char_boundary(before.len() + escape_bytes)
            .min(sign);
        from = text[sign..].find(is_end).map_or(text.len(), |at| sign + at);
        let encoded = &text[start..from];
        let text = characters(encoded).map(|(_, decoded)| decoded).collect();
        Some(Decoded {
            encoded,
            start,
            text,
        })
    })
}

impl Decoded<'_> {
    /// For each byte of the decoded text, and for its end, the place in the whole original text.
    pub(super) fn origins(&self) -> Vec<usize> {
        let bytes =
            |(at, decoded): (usize, char)| std::iter::repeat_n(self.start + at, decoded.len_utf8());
        let end = self.start + self.encoded.len();
        characters(self.encoded)
            .flat_map(bytes)
            .chain([end])
            .collect()
    }
}

/// Each decoded character, with its place in `encoded`. A form's `+` is a space.
fn characters(encoded: &str) -> impl Iterator<Item = (usize, char)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let next = encoded[at..].chars().next()?;
        let (length, decoded) = match escaped(&encoded.as_bytes()[at..]) {
            Some(byte) if byte.is_ascii() => (3, char::from(byte)),
            // The rules only need to know that a byte of a wider character is part of a word.
            Some(_) => (3, 'é'),
            None if next == '+' => (1, ' '),
            None => (next.len_utf8(), next),
        };
        at += length;
        Some((at - length, decoded))
    })
}

/// The byte that `bytes` starts with the escape of.
fn escaped(bytes: &[u8]) -> Option<u8> {
    let [b'%', high, low, ..] = *bytes else {
        return None;
    };
    let digit = |byte| char::from(byte).to_digit(16);
    u8::try_from(digit(high)? * 16 + digit(low)?).ok()
}

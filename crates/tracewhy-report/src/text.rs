//! Untrusted text, made safe to show and cut to size.

use std::borrow::Cow;
use std::cell::Cell;

use textwrap::core::display_width;
use tracewhy_io::ci::defuse_with;
use tracewhy_io::mask::{mask, mask_emails, mask_json};

thread_local! {
    static IS_PUBLISHED: Cell<bool> = const { Cell::new(false) };
}

/// While one is alive, [`plain`] masks e-mail addresses too, on its thread.
///
/// Markdown and JUnit get published, and they share their wording with the terminal. That wording is
/// cut and wrapped as it is made, so masking the finished text would leave parts of addresses.
#[derive(Debug)]
pub struct Published {
    was_published: bool,
}

impl Default for Published {
    fn default() -> Self {
        let was_published = IS_PUBLISHED.replace(true);
        Self { was_published }
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        IS_PUBLISHED.set(self.was_published);
    }
}

/// Makes text from a trace safe for a terminal.
///
/// Credentials are masked. Control characters (so also escape sequences and line breaks) and the characters that reorder
/// bidirectional text are shown as escapes. All else is kept.
///
/// ```
/// assert_eq!(tracewhy_report::plain("cart\x1b[2J\n"), r"cart\u{1b}[2J\n");
/// assert_eq!(tracewhy_report::plain("支付"), "支付");
/// ```
pub fn plain(text: &str) -> Cow<'_, str> {
    let mut text = mask(text);
    if IS_PUBLISHED.get()
        && let Cow::Owned(masked) = mask_emails(&text)
    {
        text = masked.into();
    }
    if !text.contains(acts_on_display) {
        return text;
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if acts_on_display(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// The same JSON with its credentials masked, and safe for a terminal and a CI log: JSON itself
/// escapes only the controls below U+0020.
pub fn plain_json(json: &str) -> String {
    let json = mask_json(json);
    let json = defuse_with(&json, |sign| format!("\\u{:04x}", u32::from(sign)));
    let mut shown = String::with_capacity(json.len());
    for character in json.chars() {
        match character >= ' ' && acts_on_display(character) {
            true => shown += &format!("\\u{:04x}", u32::from(character)),
            false => shown.push(character),
        }
    }
    shown
}

/// The same HTML or XML, safe for a CI log.
pub(crate) fn defuse_markup(markup: &str) -> String {
    defuse_with(markup, |sign| format!("&#{};", u32::from(sign))).into_owned()
}

fn acts_on_display(character: char) -> bool {
    let separates_lines = matches!(character, '\u{2028}' | '\u{2029}');
    // Unicode's `Bidi_Control` property.
    let reorders = matches!(
        character,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    );
    let is_barred_from_xml = matches!(character, '\u{fffe}' | '\u{ffff}');
    character.is_control() || separates_lines || reorders || is_barred_from_xml
}

/// [`plain`] text of at most `columns`. It loses its middle: names differ at either end, and
/// a claim ends with its figures.
pub fn shorten(text: &str, columns: usize) -> String {
    let text = plain(text);
    if display_width(&text) <= columns {
        return text.into_owned();
    }
    let room = columns.saturating_sub(1);
    let head: String = within(text.chars(), room - room / 2).collect();
    let tail: Vec<char> = within(text.chars().rev(), room / 2).collect();
    format!("{head}…{}", tail.iter().rev().collect::<String>())
}

/// [`plain`] text of at most `columns`. It loses its end.
pub fn clip(text: &str, columns: usize) -> String {
    let text = plain(text);
    if display_width(&text) <= columns {
        return text.into_owned();
    }
    within(text.chars(), columns.saturating_sub(1))
        .chain(['…'])
        .collect()
}

/// [`plain`] text of at most `columns`, which shows where it first differs from `other`.
pub fn differing(text: &str, other: &str, columns: usize) -> String {
    let (text, other) = (plain(text), plain(other));
    let same = text
        .bytes()
        .zip(other.bytes())
        .take_while(|(a, b)| a == b)
        .count();
    let lead = &text[..text.floor_char_boundary(same)];
    let both_fit = display_width(&text).max(display_width(&other)) <= columns;
    if text == other || both_fit || display_width(lead) <= columns / 2 {
        return clip(&text, columns);
    }
    let context: usize = within(lead.chars().rev(), columns / 3)
        .map(char::len_utf8)
        .sum();
    clip(&format!("…{}", &text[lead.len() - context..]), columns)
}

/// The leading characters that fit in `columns`.
fn within(characters: impl Iterator<Item = char>, columns: usize) -> impl Iterator<Item = char> {
    let mut used = 0;
    characters.take_while(move |character| {
        used += display_width(character.encode_utf8(&mut [0; 4]));
        used <= columns
    })
}

//! Log messages and span names reduced to their fixed wording.

use std::borrow::Cow;

/// Words kept of a message. Statements differ early, and values pile up late.
const WORDS: usize = 10;
/// Words kept after a source location, which by itself nearly identifies the statement.
const WORDS_AFTER_LOCATION: usize = 2;
/// Only this much of a message is looked at.
const PREFIX_BYTES: usize = 1024;

const SOURCE_ENDINGS: [&str; 14] = [
    "c", "cc", "cpp", "cs", "go", "java", "js", "kt", "php", "py", "rb", "rs", "scala", "ts",
];
const CALENDAR: [&str; 19] = [
    "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "Jan", "Feb", "Mar", "Apr", "May", "Jun",
    "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
];
const CORRELATION_KEYS: [&str; 4] = ["traceid", "trace_id", "spanid", "span_id"];
/// Where structured loggers put the message.
const MESSAGE_KEYS: [&str; 4] = ["\"message\":", "\"msg\":", "\"event\":", "\"log\":"];

/// Writes into `pattern` the wording that `message` shares with other lines of the same statement.
///
/// Words that hold digits, values after `=` and calendar words become `*`. A source location such
/// as `cart.go:42` or `Cart#42` starts the pattern, since it tells apart statements worded alike.
pub fn log_pattern(message: &str, pattern: &mut String) {
    pattern.clear();
    let text = message_of(message.trim_start());
    let text = &text[..text.floor_char_boundary(PREFIX_BYTES)];
    let line = text.lines().next().unwrap_or_default();
    let mut left = WORDS;
    let mut located = false;
    let separator = |c: char| c.is_whitespace() || "[](){}\",;|".contains(c);
    let mut words = line
        .split(separator)
        .filter(|word| !word.is_empty())
        .peekable();
    while let Some(word) = words.next() {
        if is_correlation_key(word) {
            words.next_if(|_| !word.contains('='));
            continue;
        }
        let word = word.trim_end_matches(':');
        if !located && is_location(word) {
            (located, left) = (true, WORDS_AFTER_LOCATION);
            pattern.clear();
            pattern.push_str(word);
            continue;
        }
        let (fixed, varies) = match word.split_once('=') {
            Some((key, _)) if !is_value(key) => (&word[..=key.len()], true),
            _ if is_value(word) => ("", true),
            _ => (word, false),
        };
        let is_noise = !varies && !fixed.contains(char::is_alphanumeric);
        if is_noise || (fixed.is_empty() && (pattern.is_empty() || pattern.ends_with('*'))) {
            continue;
        }
        if !pattern.is_empty() {
            pattern.push(' ');
        }
        pattern.push_str(fixed);
        if varies {
            pattern.push('*');
        }
        left -= usize::from(!fixed.is_empty());
        if left == 0 {
            break;
        }
    }
}

/// The message field of a JSON log line, or else the line itself.
fn message_of(line: &str) -> &str {
    if !line.starts_with('{') {
        return line;
    }
    MESSAGE_KEYS
        .iter()
        .find_map(|key| line.split_once(key)?.1.trim_start().strip_prefix('"'))
        .and_then(|rest| rest.split('"').next())
        .unwrap_or(line)
}

/// Whether a word introduces a trace or span id, which loggers put on every line.
fn is_correlation_key(word: &str) -> bool {
    let key = word.split(['=', ':']).next().unwrap_or(word);
    CORRELATION_KEYS
        .iter()
        .any(|known| key.eq_ignore_ascii_case(known))
}

fn is_value(word: &str) -> bool {
    word.bytes().any(|byte| byte.is_ascii_digit()) || CALENDAR.contains(&word)
}

fn is_location(word: &str) -> bool {
    let Some((place, line)) = word.rsplit_once(['#', ':']) else {
        return false;
    };
    let last = place.rsplit('.').next().unwrap_or(place);
    let names_code = if word.as_bytes()[place.len()] == b'#' {
        // `Order#17` is an order; `shop.Order#17` and `OrderStore#17` are code.
        last.starts_with(char::is_uppercase)
            && (last != place || last.chars().skip(1).any(char::is_uppercase))
    } else {
        last != place && SOURCE_ENDINGS.contains(&last)
    };
    names_code && (1..=5).contains(&line.len()) && line.bytes().all(|byte| byte.is_ascii_digit())
}

/// A span name without its query string, and with `{id}` for path parts that are numbers or ids.
pub fn operation_name(span_name: &str) -> Cow<'_, str> {
    let is_id = |part: &str| {
        part.bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
            && part.bytes().any(|byte| byte.is_ascii_digit())
    };
    if !span_name.contains('/') {
        return span_name.into();
    }
    let path = span_name.split('?').next().unwrap_or(span_name);
    if !path.split('/').any(is_id) {
        return path.into();
    }
    let parts = path.split('/');
    let masked: Vec<_> = parts.map(|p| if is_id(p) { "{id}" } else { p }).collect();
    masked.join("/").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_lose_their_values() {
        for (message, expected) in [
            ("order 17 paid by user=ann", "order * paid by user=*"),
            ("Mon Jan 30 10:00:01 cache is warm", "cache is warm"),
            ("TraceID: 0af3 span_id=ab - paid", "paid"),
            ("10:00 INFO a.Cart#35 [add][item pen]", "a.Cart#35 add item"),
            ("I0130 cart.go:42] no stock left", "cart.go:42 no stock"),
            ("dial shop.example:8080 failed", "dial * failed"),
            ("shipped Order#17", "shipped *"),
            (r#"{"at":1,"msg": "got 3 rows","x":"y"}"#, "got * rows"),
            ("boom\n  at Cart.java:12", "boom"),
            ("在庫が ありません 42", "在庫が ありません *"),
            ("", ""),
        ] {
            let mut pattern = String::from("stale");
            log_pattern(message, &mut pattern);
            assert_eq!(pattern, expected, "{message}");
        }
    }

    #[test]
    fn span_names_lose_their_ids() {
        for (name, expected) in [
            ("GET /users/17/cart?x=1", "GET /users/{id}/cart"),
            ("/v1/4d2a46c7-71cb/feed", "/v1/{id}/feed"),
            ("SELECT a WHERE b = ?", "SELECT a WHERE b = ?"),
            ("404", "404"),
        ] {
            assert_eq!(operation_name(name), expected);
        }
    }
}

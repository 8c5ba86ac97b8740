//! Text that a CI runner would take for a command if it appeared in a job's log.
//!
//! GitHub Actions acts on a line that starts with `::` once it is trimmed. Its older `##[`, Azure
//! Pipelines' `##vso[` and TeamCity's `##teamcity[` work anywhere in a line.

use std::borrow::Cow;

/// What stands between `##` and `[` in a command.
const RUNNERS: [&str; 3] = ["", "vso", "teamcity"];

/// Puts a backslash into each command, so that it stays text.
///
/// ```
/// assert_eq!(tracewhy_io::ci::defuse("a\n  ::error::b ##[c]"), "a\n  \\::error::b ##\\[c]");
/// ```
pub fn defuse(text: &str) -> Cow<'_, str> {
    defuse_with(text, |sign| format!("\\{sign}"))
}

/// The same for a format with escapes of its own. `escape` spells a colon or a bracket.
pub fn defuse_with(text: &str, escape: impl Fn(char) -> String) -> Cow<'_, str> {
    let (mut safe, mut from) = (String::new(), 0);
    for (at, sign) in text.match_indices([':', '[']) {
        let (before, rest) = text.split_at(at);
        let is_command = match sign {
            ":" => rest.starts_with("::") && ends_with_indent(before),
            _ => RUNNERS.iter().any(|name| ends_with_prefix(before, name)),
        };
        if is_command {
            safe += &text[from..at];
            safe.extend(sign.chars().map(&escape));
            from = at + sign.len();
        }
    }
    match from {
        0 => Cow::Borrowed(text),
        _ => Cow::Owned(safe + &text[from..]),
    }
}

fn ends_with_indent(text: &str) -> bool {
    let is_break = |it: char| matches!(it, '\n' | '\r');
    let rest = text.trim_end_matches(|it: char| it.is_whitespace() && !is_break(it));
    rest.is_empty() || rest.ends_with(is_break)
}

fn ends_with_prefix(text: &str, runner: &str) -> bool {
    let start = text.len().saturating_sub(runner.len());
    text.split_at_checked(start)
        .is_some_and(|(before, name)| before.ends_with("##") && name.eq_ignore_ascii_case(runner))
}

//! E-mail addresses, which are masked in the formats that get published.

use std::borrow::Cow;

use super::digest;
use super::syntax::leading;

/// The limits of RFC 5321.
const LOCAL_BYTES: usize = 64;
const DOMAIN_BYTES: usize = 255;

/// Replaces each e-mail address with a mark such as `[email-3fa9]`. One whose domain was cut short
/// by an ellipsis counts too.
pub fn mask_emails(text: &str) -> Cow<'_, str> {
    let (mut masked, mut from) = (String::new(), 0);
    for (at, _) in text.match_indices(['@', '%']) {
        let rest = &text[at..];
        let Some(rest) = rest.strip_prefix('@').or(rest.strip_prefix("%40")) else {
            continue;
        };
        let local = text.get(from..at).map_or("", local_part);
        // `git@host` is the address of a repository.
        if let Some(domain) = domain(rest).filter(|_| !["", "git"].contains(&local)) {
            let (start, end) = (at - local.len(), text.len() - rest.len() + domain.len());
            masked += &text[from..start];
            masked += &format!("[email-{:04x}]", digest(&text[start..end]));
            from = end;
        }
    }
    match from {
        0 => Cow::Borrowed(text),
        _ => Cow::Owned(masked + &text[from..]),
    }
}

fn local_part(before: &str) -> &str {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LOCAL_BYTES))..];
    let rest = near.trim_end_matches(|it: char| it.is_alphanumeric() || "._%+-'".contains(it));
    let local = &near[rest.len()..];
    let unescaped = local
        .strip_prefix(['n', 'r', 't'])
        .filter(|_| rest.ends_with('\\'));
    unescaped.unwrap_or(local).trim_start_matches(['\'', '.'])
}

fn domain(after: &str) -> Option<&str> {
    let near = &after[..after.floor_char_boundary(DOMAIN_BYTES)];
    let domain = leading(near, |it| it.is_alphanumeric() || ".-".contains(it));
    if after[domain.len()..].starts_with('…') {
        return Some(domain);
    }
    let domain = domain.trim_end_matches(['.', '-']);
    let (_, top) = domain.rsplit_once('.')?;
    (leading(top, char::is_alphabetic).len() >= 2).then_some(domain)
}

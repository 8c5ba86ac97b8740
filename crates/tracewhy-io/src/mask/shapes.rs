//! Credentials that are known by their own shape: providers' keys, private keys and logins in URLs.

use std::ops::Range;

use super::find::Scan;
use super::syntax::{self, is_word_start, leading, probe};
use super::values;

/// The prefixes of providers' keys, with the punctuation that each key may hold beside `_` and `-`.
const PROVIDERS: [(&str, &str); 11] = [
    ("sk- gsk_ hf_ xai- pplx- r8_ nvapi- tvly- lsv2_", ""),
    (
        "ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- npm_ pypi- dckr_pat_",
        "",
    ),
    (
        "sk_live_ sk_test_ rk_live_ rk_test_ whsec_ shpat_ dop_v1_ glsa_",
        "",
    ),
    ("xoxa- xoxb- xoxp- xoxr- xoxs- xapp-", ""),
    ("AKIA ASIA", ""),
    ("AIza GOCSPX-", ""),
    ("ya29. SG. hvs.", "."),
    // A JSON web token.
    ("eyJ", "."),
    ("hooks.slack.com/services/", "/"),
    ("discord.com/api/webhooks/", "/"),
    ("telegram.org/bot", ":"),
];
/// The least that follows a prefix. AWS's key ids have exactly this much.
const BODY_BYTES: usize = 16;
/// A name in code has no longer run of letters and digits.
const RUN_BYTES: usize = 12;
const PRIVATE_KEY_BYTES: usize = 32;

pub(super) fn prefixes() -> Vec<&'static str> {
    PROVIDERS.iter().flat_map(|it| it.0.split(' ')).collect()
}

/// The rule for a provider's prefix.
pub(super) fn provider_key(scan: &mut Scan<'_>, keyword: Range<usize>) {
    let text = scan.text;
    let (prefix, rest) = (&text[keyword.clone()], &text[keyword.end..]);
    if !is_word_start(&text[..keyword.start]) {
        return;
    }
    let mut providers = PROVIDERS.iter();
    let Some((_, punctuation)) = providers.find(|it| it.0.split(' ').any(|it| it == prefix)) else {
        return;
    };
    let is_part =
        |it: char| it.is_ascii_alphanumeric() || "_-".contains(it) || punctuation.contains(it);
    let body = leading(probe(rest), is_part);
    let runs = body.split(|it: char| !it.is_ascii_alphanumeric());
    let has_run = runs.map(str::len).any(|length| length >= RUN_BYTES);
    let is_key = match prefix {
        "AKIA" | "ASIA" => {
            let id = leading(body, |it| it.is_ascii_uppercase() || it.is_ascii_digit());
            id.len() == BODY_BYTES
        }
        // Base64 of any JSON starts so, and a token has three parts.
        "eyJ" => body.contains(".eyJ"),
        _ => {
            let is_long = body.len() >= 2 * BODY_BYTES && !body.contains(['_', '-', '.']);
            values::is_random(body) || has_run && values::is_mixed(body) || is_long
        }
    };
    if is_key && body.len() >= BODY_BYTES && !values::is_placeholder(body) {
        let body = leading(rest, is_part).trim_end_matches(['.', '/', ':']);
        // The address of a webhook stays, so that the reader can tell what it was.
        let start = if prefix.contains('/') {
            keyword.end
        } else {
            keyword.start
        };
        scan.add(&text[start..keyword.end + body.len()]);
    }
}

/// The rule for `://`, which `user:password@` or `token@` may follow.
pub(super) fn url_login(scan: &mut Scan<'_>, keyword: Range<usize>) {
    let rest = &scan.text[keyword.end..];
    let is_part = |it: char| !it.is_whitespace() && !"\"\\`".contains(it);
    let user = leading(probe(rest), |it| {
        is_part(it) && !":/?#[]<>'(),".contains(it)
    });
    if let Some(rest) = rest[user.len()..].strip_prefix(':') {
        // The tokens that stand for passwords in cloud databases are long.
        let url = leading(
            &rest[..rest.floor_char_boundary(16 * syntax::PROBE_BYTES)],
            is_part,
        );
        let port = leading(url, |it| it.is_ascii_digit());
        let is_port =
            url[port.len()..].starts_with(['/', '?', ',', ';', '\'', ')', '>']) && !port.is_empty();
        if let Some(first) = url.find('@').filter(|_| !is_port) {
            // People do not encode the `@` in a password.
            let authority = leading(&url[first..], |it| !"/?,;'".contains(it));
            let password = &url[..first + authority.rfind('@').unwrap_or_default()];
            if !values::is_placeholder(password) {
                scan.add(password);
            }
            if !password.is_empty() && !password.eq_ignore_ascii_case("x-oauth-basic") {
                return;
            }
            return scan.add(if values::is_random(user) {
                user
            } else {
                &user[..0]
            });
        }
    }
    if let Some((token, _)) = user.rsplit_once('@').filter(|it| values::is_random(it.0)) {
        scan.add(token);
    }
}

/// The rule for Go's `user:password@tcp(host)`.
pub(super) fn dsn_login(scan: &mut Scan<'_>, keyword: Range<usize>) {
    let before = &scan.text[..keyword.start];
    let near =
        &before[before.ceil_char_boundary(before.len().saturating_sub(syntax::PROBE_BYTES))..];
    let mut words = near.rsplit(|it: char| it.is_whitespace() || "\"'`\\".contains(it));
    let login = words.next().unwrap_or_default();
    let login = login.split_once("://").map_or(login, |it| it.1);
    if let Some((_, password)) = login
        .split_once(':')
        .filter(|it| !values::is_placeholder(it.1))
    {
        scan.add(password);
    }
}

/// The rule for Oracle's `jdbc:oracle:thin:user/password@host`.
pub(super) fn oracle_login(scan: &mut Scan<'_>, keyword: Range<usize>) {
    let rest = probe(&scan.text[keyword.end..]);
    let url = leading(rest, |it| !it.is_whitespace() && !"\"\\".contains(it));
    let login = url.rsplit_once('@').and_then(|it| it.0.split_once('/'));
    if let Some((_, password)) = login.filter(|it| !values::is_placeholder(it.1)) {
        scan.add(password);
    }
}

/// The rule for the end of a PEM file's first line.
pub(super) fn private_key(scan: &mut Scan<'_>, keyword: Range<usize>) {
    let (before, rest) = (&scan.text[..keyword.start], &scan.text[keyword.end..]);
    let label = before.strip_suffix("PRIVATE ").unwrap_or_default();
    let label = label.trim_end_matches(|it: char| it.is_ascii_uppercase() || it == ' ');
    if label.is_empty() || !before[label.len()..].starts_with("BEGIN") {
        return;
    }
    let rest = syntax::skip_space(rest);
    // An encrypted key has headers before its Base64.
    let is_part =
        |it: char| it.is_ascii_alphanumeric() || it.is_whitespace() || "+/=\\:,.-".contains(it);
    let end = rest
        .char_indices()
        .find(|&(at, it)| !is_part(it) || rest[at..].starts_with("--"));
    let mut body = &rest[..end.map_or(rest.len(), |(at, _)| at)];
    loop {
        let shorter = body.trim_end_matches(|it: char| it.is_whitespace() || it == '\\');
        match shorter.strip_suffix("\\n").or(shorter.strip_suffix("\\r")) {
            Some(shorter) => body = shorter,
            None => break body = shorter,
        }
    }
    let mut words = body.split(|it: char| it.is_whitespace() || it == '\\');
    if body.len() >= PRIVATE_KEY_BYTES && words.any(|word| word.len() >= BODY_BYTES) {
        scan.add(body);
    }
}

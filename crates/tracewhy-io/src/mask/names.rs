//! What the name of a value says about it.

/// Every name that says anything holds one of these.
pub(super) const STEMS: [&str; 14] = [
    "pass",
    "pwd",
    "secret",
    "token",
    "key",
    "auth",
    "credential",
    "cookie",
    "sig",
    "sess",
    "headers",
    "jwt",
    "_pat",
    "_pw",
];

/// What a name announces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A person chose it, so it may be any word.
    Password,
    /// A machine made it, so it is long and has no spaces.
    Token,
    /// The name has harmless meanings too, so only a value that looks random is a credential.
    Ambiguous,
    /// A scheme and its credentials.
    Authorization,
    /// Pairs of a name and a value.
    Cookie,
}

/// Endings of a word, as in `PGPASSWORD` and `authtoken`.
const ENDINGS: [(&str, Kind); 10] = [
    ("password", Kind::Password),
    ("passwd", Kind::Password),
    ("passphrase", Kind::Password),
    ("passcode", Kind::Password),
    ("secret", Kind::Password),
    ("token", Kind::Token),
    ("sessionid", Kind::Token),
    ("sessid", Kind::Token),
    ("authorization", Kind::Authorization),
    ("cookie", Kind::Cookie),
];
const WHOLE_WORDS: [(&str, Kind); 16] = [
    ("pwd", Kind::Password),
    ("sshpass", Kind::Password),
    ("requirepass", Kind::Password),
    ("pw", Kind::Password),
    ("jwt", Kind::Token),
    ("pat", Kind::Ambiguous),
    ("credential", Kind::Token),
    ("credentials", Kind::Token),
    ("cookies", Kind::Cookie),
    ("auth", Kind::Ambiguous),
    ("sig", Kind::Ambiguous),
    ("signature", Kind::Ambiguous),
    ("keys", Kind::Ambiguous),
    ("secrets", Kind::Ambiguous),
    ("passwords", Kind::Ambiguous),
    ("headers", Kind::Ambiguous),
];
/// Before `key` or `pass`, these leave no doubt.
const SECRET_USES: &str = "access account admin api app application auth client consumer db \
    encryption license mail master private proxy root secret service session signing smtp ssh \
    subscription user";
/// Before `key` or `token`, these name something else: a page, a part of a text, or an index.
const OTHER_USES: &str = "bos cache cancellation cls continuation cursor end eos first foreign \
    idempotency last mask max min next object pad page pagination partition per primary public \
    routing row sep sort start stop unk";
/// In an eval, these mostly name a verdict, a function's signature or the keys of a map.
const HARMLESS: &str = "keys pass pat sig signature";
/// These add nothing at the end of a name, as in `password_confirmation`.
const FILLERS: &str = "b base confirm confirmation hash plain raw str string value";
/// A name that ends in one of these is about a credential, and does not hold one.
const PROPERTIES: &str =
    "arn at count dir endpoint env file id ids name names path ref type uri url version";
/// A name that starts with one of these is a function's or a switch's, as in `reset_password`.
const VERBS: &str = "allow ask change check create delete enable fetch forgot generate get has \
    is no require reset show update use validate verify";

/// Whether the name itself is that of a credential, whatever its value looks like.
pub fn is_secret_name(name: &str) -> bool {
    let words = words(name);
    let is_usually_harmless = words.last().is_some_and(|last| is_among(HARMLESS, last));
    kind_at_end(&words, name).is_some_and(|kind| kind == Kind::Password || !is_usually_harmless)
}

pub(super) fn is_among(list: &str, word: &str) -> bool {
    let mut words = list.as_bytes().split(|&byte| byte == b' ');
    words.any(|it| it.eq_ignore_ascii_case(word.as_bytes()))
}

pub(super) fn kind(name: &str) -> Option<Kind> {
    let words = words(name);
    if let Some(kind) = kind_at_end(&words, name) {
        let is_action = words.len() > 1 && is_among(VERBS, &words[0]);
        return Some(if is_action { Kind::Ambiguous } else { kind });
    }
    // Such as `API_KEY_STAGING`, or one of `headers`.
    let holds_secrets = |end: usize| {
        kind_of_last(&words[..end], false).is_some_and(|kind| {
            kind != Kind::Ambiguous || is_among("headers secrets", &words[end - 1])
        })
    };
    let is_property = is_among(PROPERTIES, words.last()?);
    (!is_property && (1..words.len()).any(holds_secrets)).then_some(Kind::Ambiguous)
}

/// Whether it is written as the name of an environment variable is.
pub(super) fn is_upper_case(name: &str) -> bool {
    !name.contains(|it: char| it.is_ascii_lowercase())
}

fn kind_at_end(words: &[String], name: &str) -> Option<Kind> {
    let end = words.iter().rposition(|word| !is_among(FILLERS, word))?;
    kind_of_last(&words[..=end], is_upper_case(name))
}

fn kind_of_last(words: &[String], is_variable: bool) -> Option<Kind> {
    let (last, earlier) = words.split_last()?;
    let before = earlier.last().map_or("", String::as_str);
    for (short, kind) in [("key", Kind::Token), ("pass", Kind::Password)] {
        match last.strip_suffix(short) {
            Some("") if is_among(OTHER_USES, before) => return None,
            Some("") if is_among(SECRET_USES, before) => return Some(kind),
            Some("") if is_variable && !before.is_empty() => return Some(Kind::Token),
            // In an eval, a bare `pass` is mostly a verdict, which is too short for a token.
            Some("") if short == "pass" && before.is_empty() => return Some(Kind::Token),
            Some("") => return Some(Kind::Ambiguous),
            Some(start) if is_among(SECRET_USES, start) => return Some(kind),
            _ => {}
        }
    }
    if last == "token" && is_among(OTHER_USES, before) {
        return None;
    }
    let ending = ENDINGS.iter().find(|(it, _)| last.ends_with(it));
    let whole = || WHOLE_WORDS.iter().find(|(it, _)| last == it);
    ending.or_else(whole).map(|(_, kind)| *kind)
}

/// The words of `snake_case`, `kebab-case`, `camelCase` and dotted names, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut words = Vec::<String>::new();
    let mut previous = ' ';
    for letter in name.chars() {
        let goes_on = previous.is_ascii_alphabetic()
            && !(previous.is_ascii_lowercase() && letter.is_ascii_uppercase());
        match words.last_mut() {
            _ if !letter.is_ascii_alphabetic() => {}
            Some(word) if goes_on => word.push(letter.to_ascii_lowercase()),
            _ => words.push(letter.to_ascii_lowercase().into()),
        }
        previous = letter;
    }
    words
}

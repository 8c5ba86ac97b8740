//! Passwords after the short options of well-known programs, whose names give nothing away.

use std::ops::Range;

use super::find::Scan;
use super::syntax::{self, Quote, leading, skip_blanks};
use super::{headers, values};

/// How far after a program's name its options are looked for.
const COMMAND_BYTES: usize = 1024;

/// What an option takes.
#[derive(Clone, Copy)]
enum Argument {
    Password,
    /// A password with no space before it. With one, the next word is something else.
    Attached,
    /// `user:password`.
    Login,
    Cookies,
}

type Options = &'static [(&'static str, Argument)];

const CURL: Options = &[
    ("-u", Argument::Login),
    ("-U", Argument::Login),
    ("--user", Argument::Login),
    ("--proxy-user", Argument::Login),
    ("-b", Argument::Cookies),
];
const PROGRAMS: [(&str, Options); 9] = [
    ("curl", CURL),
    ("mysql", &[("-p", Argument::Attached)]),
    ("mariadb", &[("-p", Argument::Attached)]),
    ("mongo", &[("-p", Argument::Password)]),
    ("sshpass", &[("-p", Argument::Password)]),
    ("login", &[("-p", Argument::Password)]),
    ("redis-cli", &[("-a", Argument::Password)]),
    ("sqlcmd", &[("-P", Argument::Password)]),
    ("ldapsearch", &[("-w", Argument::Password)]),
];

pub(super) fn programs() -> Vec<&'static str> {
    PROGRAMS.iter().map(|(name, _)| *name).collect()
}

/// The rule for a program's name.
pub(super) fn password_option(scan: &mut Scan<'_>, keyword: Range<usize>) {
    let text = scan.text;
    let Some((_, options)) = PROGRAMS.iter().find(|it| it.0 == &text[keyword.clone()]) else {
        return;
    };
    // Such as `mysqldump`, or `mongosh`.
    let rest = scan.after(leading(
        syntax::probe(&text[keyword.end..]),
        char::is_alphabetic,
    ));
    if &text[keyword.clone()] == "login" && !text[..keyword.start].ends_with([' ', '\'', '"']) {
        return;
    }
    if let Some((_, list)) = Quote::strip(rest) {
        return listed_option(scan, list, options);
    }
    if !rest.starts_with(' ') {
        return;
    }
    let command = command(&rest[..rest.floor_char_boundary(COMMAND_BYTES)]);
    for (at, _) in command.match_indices(" -") {
        let word = &rest[at + 1..];
        if let Some((rest, argument)) = options.iter().find_map(|it| after_option(word, *it))
            && take(scan, rest, argument)
            && !matches!(argument, Argument::Login | Argument::Cookies)
        {
            // A later `-p` belongs to the program that this one runs.
            return;
        }
    }
}

/// The same for a command that is a list of arguments. `list` follows the program's own item.
fn listed_option(scan: &mut Scan<'_>, mut list: &str, options: Options) {
    let (end, mut waiting) = (scan.offset(list) + COMMAND_BYTES, None);
    while scan.offset(list) < end
        && let Some(rest) = list.strip_prefix(',')
        && let Some((quote, rest)) = Quote::strip(syntax::skip_space(rest))
        && let Some(item) = quote.content(rest)
        && let Some((_, next)) = Quote::strip(&rest[item.len()..])
    {
        let attached = options
            .iter()
            .find_map(|&(option, it)| Some((item.strip_prefix(option)?, it)));
        match (waiting.take(), attached) {
            (Some(argument), _) => _ = take(scan, item, argument),
            (None, Some(("", Argument::Attached)) | None) => {}
            (None, Some(("", argument))) => waiting = Some(argument),
            (None, Some((value, argument))) => _ = take(scan, value, argument),
        }
        list = next;
    }
}

/// What follows the option, if `text` starts with it. Curl's may end a cluster, as in `-sSu`.
fn after_option<'a>(
    text: &'a str,
    (option, argument): (&str, Argument),
) -> Option<(&'a str, Argument)> {
    let cluster = leading(syntax::probe(&text[1..]), |it| it.is_ascii_alphabetic());
    let rest = &text[1 + cluster.len()..];
    let ends_cluster = cluster.ends_with(&option[1..]) && rest.starts_with(' ');
    match argument {
        Argument::Login if ends_cluster => Some((rest, argument)),
        _ => Some((text.strip_prefix(option)?, argument)),
    }
}

/// The text up to the end of the command. A backslash continues a line.
fn command(text: &str) -> &str {
    let ends = text.char_indices().find(|&(at, character)| {
        let (before, rest) = text.split_at(at);
        let is_break = character == '\n' || rest.starts_with("\\n");
        is_break && !before.ends_with('\\') || rest.starts_with(" | ") || rest.starts_with("&&")
    });
    &text[..ends.map_or(text.len(), |(at, _)| at)]
}

/// `rest` follows the option. Returns whether it has an argument of this kind.
fn take(scan: &mut Scan<'_>, rest: &str, argument: Argument) -> bool {
    if rest.starts_with('-') || matches!(argument, Argument::Attached) && rest.starts_with(' ') {
        return false;
    }
    let rest = skip_blanks(rest.strip_prefix('=').unwrap_or(rest));
    let value = syntax::value(rest);
    let password = match argument {
        Argument::Cookies => return headers::cookies(scan, value),
        Argument::Login => match value.split_once(':') {
            Some((_, password)) if !password.is_empty() => password,
            // An API key in the place of the user.
            _ if values::is_random(value) => value.trim_end_matches(':'),
            _ => return false,
        },
        // Such as the ports of `docker run mongo -p 27017:27017`.
        _ if value.starts_with('-')
            || value.split(':').all(values::is_number) && value.contains(':') =>
        {
            return false;
        }
        Argument::Password | Argument::Attached => value,
    };
    if !values::is_placeholder(password) {
        scan.add(password);
    }
    true
}

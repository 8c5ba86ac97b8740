//! A seeded mutation fuzzer. `TRACEWHY_FUZZ=N` runs N cases of each target, where CI runs a few.

use std::collections::BTreeMap;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// In a long run, a case that takes this long is a find too.
const SLOW: Duration = Duration::from_secs(10);
/// Enough repeats of an opening bracket to overflow the stack of a parser without a limit.
const REPEATS: usize = 20_000;
#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "\"", "'", "`", "\\", "\n", "\r", "\t", " ", ",", ";", ":", "|", ".", "-", "=", "#", "%", "*", "&", "<", ">",
    "[", "]", "{", "}", "(", ")", "{{", "}}", "{%", "-->", "->", "<->", "--", "```", "/*", "- ", "1. ", "> ",
    "é", "İ", "ß", "世", "😀", "\u{feff}", "\u{fffc}", "\u{a0}", "\u{202e}", "\0", "\\ud800", "&#", "#9;",
    "null", "NaN", "subgraph s\n", "end\n", "{\"a\":", "<node-0>", "START", "END", " not ", " + 1", " or x", ".a",
];
#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "0", "-1", "-0.0", "1e308", "-1e308", "1e-320", "1e999", "0.5", "1,5", "255", "65536", "2147483648",
    "4294967296", "9223372036854775807", "-9223372036854775808", "18446744073709551615", "99999999999999999999999",
];

/// Hands `check` damaged copies of the seeds, each with its seed's index. A panic is a find. Its
/// input is kept under `target/tmp/fuzz`, as is the last input of a target, in case of an abort.
pub(crate) fn fuzz(
    target: &str,
    usual: u64,
    seeds: &[impl AsRef<[u8]>],
    check: impl Fn(usize, &[u8]),
) {
    let asked = std::env::var("TRACEWHY_FUZZ").ok();
    let asked = asked.map(|it| it.parse().expect("TRACEWHY_FUZZ is a number of cases"));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fuzz");
    std::fs::create_dir_all(&folder).expect("a folder");
    let (cases, mut finds) = (asked.unwrap_or(usual), BTreeMap::new());
    for case in 0..cases {
        let (random, seed) = (
            &mut StdRng::seed_from_u64(case),
            case as usize % seeds.len(),
        );
        let mut bytes = seeds[seed].as_ref().to_vec();
        for _ in 0..*[1, 1, 1, 2, 2, 3, 6].choose(random).expect("a count") {
            let other = seeds.choose(random).expect("a seed");
            mutate(&mut bytes, other.as_ref(), random);
        }
        let keep = |name: &str| {
            let path = folder.join(format!("{target}.{name}"));
            std::fs::write(&path, &bytes)
                .map(|()| path)
                .expect("a file")
        };
        keep("last");
        let start = Instant::now();
        let find = match catch_unwind(AssertUnwindSafe(|| check(seed, &bytes))) {
            Ok(()) if asked.is_some() && start.elapsed() > SLOW => "it is slow".to_owned(),
            Ok(()) => continue,
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref::<&str>().copied());
                text.unwrap_or_default()
                    .chars()
                    .filter(|it| !it.is_ascii_digit())
                    .take(80)
                    .collect()
            }
        };
        finds
            .entry((seed, find))
            .or_insert_with(|| keep(&case.to_string()));
    }
    if asked.is_some() {
        writeln!(
            std::io::stderr(),
            "{target}: {cases} cases, {} finds",
            finds.len()
        )
        .ok();
    }
    assert!(finds.is_empty(), "{finds:#?}");
}

fn mutate(bytes: &mut Vec<u8>, other: &[u8], random: &mut StdRng) {
    let span = |of: &[u8], random: &mut StdRng| {
        let (start, longest) = (
            random.random_range(0..=of.len()),
            1_usize << random.random_range(0..8),
        );
        start..of.len().min(start + random.random_range(1..=longest))
    };
    let (range, token) = (
        span(bytes, random),
        TOKENS.choose(random).expect("a token").as_bytes(),
    );
    let at = range.start;
    let line = bytes[..at]
        .iter()
        .rposition(|&it| it == b'\n')
        .map_or(0, |it| it + 1)
        ..bytes[at..]
            .iter()
            .position(|&it| it == b'\n')
            .map_or(bytes.len(), |it| at + it + 1);
    let (range, new) = match random.random_range(0..24) {
        0..=7 if let Some(new) = changed_json(bytes, random) => (0..bytes.len(), new),
        0..=7 if let Some(new) = changed_json(&bytes[line.clone()], random) => (line, new),
        // A binary file survives only changes that keep its length.
        0..=15 if str::from_utf8(bytes).is_err() => {
            let byte = *[0, 1, 0x7f, 0x80, 0xff, random.random()]
                .choose(random)
                .expect("a byte");
            (at..bytes.len().min(at + 1), vec![byte])
        }
        0 | 8 => (range, Vec::new()),
        1 | 9 => (range, token.to_vec()),
        2 | 10 => (at..at, other[span(other, random)].to_vec()),
        3 | 11 => (line, Vec::new()),
        4 | 12 => (line.start..line.start, bytes[line].to_vec()),
        5 | 13..=15 => {
            let start = at
                + bytes[at..]
                    .iter()
                    .take_while(|it| !it.is_ascii_digit())
                    .count();
            let end = start
                + bytes[start..]
                    .iter()
                    .take_while(|it| it.is_ascii_digit())
                    .count();
            (
                start..end,
                NUMBERS
                    .choose(random)
                    .expect("a number")
                    .as_bytes()
                    .to_vec(),
            )
        }
        16 => (at..bytes.len(), Vec::new()),
        17 => (at..at, token.repeat(REPEATS)),
        18 => (at..at, bytes[range].repeat(200)),
        19 => (range, vec![random.random()]),
        _ => (at..at, token.to_vec()),
    };
    bytes.splice(range, new);
}

/// The same JSON with one value changed, so that the damage gets past the syntax.
fn changed_json(text: &[u8], random: &mut StdRng) -> Option<Vec<u8>> {
    fn pointers(value: &Value, own: String, all: &mut Vec<String>) {
        let keys = value.as_object().into_iter().flatten();
        let keys = keys.map(|(key, it)| (key.replace('~', "~0").replace('/', "~1"), it));
        let items = value.as_array().into_iter().flatten().enumerate();
        for (key, inner) in keys.chain(items.map(|(nth, it)| (nth.to_string(), it))) {
            pointers(inner, format!("{own}/{key}"), all);
        }
        all.push(own);
    }
    let (mut document, mut all) = (serde_json::from_slice::<Value>(text).ok()?, Vec::new());
    pointers(&document, String::new(), &mut all);
    let elsewhere = document.pointer(all.choose(random)?)?.clone();
    let value = document.pointer_mut(all.choose(random)?)?;
    match (random.random_range(0..8), &mut *value) {
        (0..=2, Value::String(text)) => {
            let mut bytes = text.clone().into_bytes();
            mutate(&mut bytes, elsewhere.to_string().as_bytes(), random);
            *text = String::from_utf8_lossy(&bytes).into();
        }
        (0..=1, Value::Array(items)) => items.extend(items.choose(random).cloned()),
        (2, Value::Array(items)) => items.reverse(),
        (0..=2, Value::Object(entries)) if !entries.is_empty() => {
            let key = entries
                .keys()
                .nth(random.random_range(0..entries.len()))?
                .clone();
            entries.shift_remove(&key);
        }
        (0..=3, _) => *value = serde_json::from_str(NUMBERS.choose(random)?).unwrap_or_default(),
        (4..=5, _) => *value = elsewhere,
        _ => {
            *value = [
                json!(null),
                json!(""),
                json!([]),
                json!({}),
                json!(true),
                json!([[]]),
            ]
            .choose(random)?
            .clone()
        }
    }
    Some(format!("{document}\n").into_bytes())
}

use rand::prelude::*;
use serde_json::{Value, json};
use tracewhy_io::mask::{mask, mask_emails, mask_json, mask_named};

use crate::mask::{KEY_FORMS, WORD_FORMS};

const PIECES: &[&str] = &[
    "password",
    "token",
    "Cookie",
    "cookies",
    "Authorization",
    "Bearer ",
    "--secret",
    "API_KEY",
    "name",
    "value",
    "curl -u ",
    "mysql -p",
    "sk-",
    "://",
    "@tcp(",
    "identified by ",
    "-----BEGIN PRIVATE KEY-----",
    "=",
    "=",
    ":",
    ": ",
    " ",
    " ",
    ",",
    ";",
    "&",
    "@",
    "/",
    "\"",
    "\"",
    "'",
    "`",
    "\\",
    "\n",
    "\t",
    "{",
    "}",
    "[",
    "]",
    "(",
    "<",
    ">",
    "%",
    "%3D",
    "%22",
    "%5C",
    "%25",
    "+",
    "code=",
    "vault login ",
    "$",
    "é",
    "…",
    "\u{1}",
    "n",
    "word",
    "12345678",
    "Zq7x4Lm9Kd2Vb8Wn5Tr3",
    "a.example",
];

fn noise(random: &mut StdRng) -> String {
    let length = random.random_range(0..10);
    (0..length)
        .map(|_| *PIECES.choose(random).unwrap())
        .collect()
}

fn document(random: &mut StdRng, depth: usize) -> Value {
    let count = random.random_range(0..4);
    match random.random_range(0..if depth == 0 { 3 } else { 6 }) {
        0 => [json!(12345678), json!(-1.5e300), json!(null), json!(true)][count].clone(),
        1 | 2 => noise(random).into(),
        3 => (0..count).map(|_| document(random, depth - 1)).collect(),
        4 => document(random, depth - 1).to_string().into(),
        _ => {
            let entry = |_| {
                let key = match random.random() {
                    true => PIECES[random.random_range(0..10)].to_owned(),
                    false => noise(random),
                };
                (key, document(random, depth - 1))
            };
            Value::Object((0..count).map(entry).collect())
        }
    }
}

#[test]
fn masking_twice_changes_nothing() {
    let mut random = StdRng::seed_from_u64(1);
    let mut changed = 0;
    for _ in 0..20_000 {
        let text = noise(&mut random) + &noise(&mut random);
        let name = PIECES[random.random_range(0..12)];
        let masked = mask(&text);
        assert_eq!(mask(&masked), masked, "{text:?}");
        let named = mask_named(name, &text);
        assert_eq!(mask_named(name, &named), named, "{name}: {text:?}");
        assert!(mask_emails(&text).len() <= 8 * text.len());
        changed += usize::from(masked != text);
    }
    assert!(changed > 500, "{changed}");
}

#[test]
fn json_stays_valid() {
    let mut random = StdRng::seed_from_u64(2);
    for _ in 0..20_000 {
        let document = document(&mut random, 3);
        for json in [format!("{document}"), format!("{document:#}")] {
            for masked in [mask(&json), mask_json(&json)] {
                assert!(
                    serde_json::from_str::<Value>(&masked).is_ok(),
                    "{json}\ngave {masked}"
                );
            }
        }
    }
}

#[test]
fn no_part_of_a_random_key_is_left_at_any_depth_of_escaping() {
    let mut random = StdRng::seed_from_u64(3);
    for form in WORD_FORMS.iter().chain(KEY_FORMS) {
        for _ in 0..20 {
            let length = [32, 40, 64, 200].choose(&mut random).unwrap();
            let key = (&mut random)
                .sample_iter(rand::distr::Alphanumeric)
                .take(*length);
            let key: String = key.map(char::from).collect();
            let mut text = format!("Error:\n{}\nretrying", form.replace('§', &key));
            for _ in 0..3 {
                let masked = mask(&text);
                let is_left = |start: usize| masked.contains(&key[start..start + 6]);
                assert!(!(0..=key.len() - 6).any(is_left), "{text}\ngave {masked}");
                assert!(masked.contains("retrying"), "{text}\ngave {masked}");
                text = json!({ "text": text }).to_string();
            }
        }
    }
}

#[test]
fn a_very_long_value_is_masked_whole() {
    let key = "Zq7x".repeat(900);
    for form in WORD_FORMS.iter().chain(KEY_FORMS) {
        // These are looked for within a few hundred bytes of their end.
        if !["§@tcp", "//§", ":thin:"]
            .iter()
            .any(|it| form.contains(it))
        {
            assert!(!mask(&form.replace('§', &key)).contains("Zq7x"), "{form}");
        }
    }
}

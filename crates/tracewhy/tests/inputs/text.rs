//! Text from an input stays text in every output.

use serde_json::Value;

use crate::inputs::readers::{READERS, Samples};

/// A formula, quotes, markup, terminal codes, a change of direction, a link and a template.
const HOSTILE: &str = "=1+1'\"<img src=x onerror=a></script>]]>\u{1b}[2J\u{9b}1m\u{202e}[l](javascript:a)`|\r\n# h\n::error::x{{7*7}}';--";
/// What must not come out as it went in, by the output's ending.
const LIVE: &[(&str, &[&str])] = &[
    ("", &["\u{1b}", "\u{9b}", "\u{202e}", "\r", "\n::error"]),
    ("html", &["<img", "</script>]]>", "\"javascript:"]),
    ("xml", &["<img", "]]>"]),
    ("md", &["\n# h"]),
];
/// The names and values in the samples, each of which gets that text before it.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "payment", "checkout", "frontend", "charge", "cpu", "shop", "task-", "search", "Where", "Sorry", "no order", "blue",
    "Book", "planner", "It is slow", "Check", "Promote", "Halt", "Stop", "Tell", "Create", "rotate", "new", "free",
    "First", "shipped", "read >",
];

fn hostile(text: &str, with: &str) -> String {
    let marked = WORDS.iter().fold(text.to_owned(), |text, word| {
        text.replace(word, &format!("\u{e000}{word}"))
    });
    marked.replace('\u{e000}', with)
}

fn hostile_json(value: &mut Value) {
    match value {
        Value::String(text) => {
            *text = match serde_json::from_str(text) {
                Ok(mut inner @ (Value::Object(_) | Value::Array(_))) => {
                    hostile_json(&mut inner);
                    inner.to_string()
                }
                _ => hostile(text, HOSTILE),
            }
        }
        Value::Array(items) => items.iter_mut().for_each(hostile_json),
        Value::Object(entries) => {
            entries.values_mut().for_each(hostile_json);
            *entries = entries
                .iter()
                .map(|(key, it)| (hostile(key, HOSTILE), it.clone()))
                .collect();
        }
        _ => {}
    }
}

fn hostile_file(name: &str, text: &str) -> String {
    let quoted = serde_json::to_string(HOSTILE).unwrap();
    match name.rsplit('.').next() {
        Some("json" | "jsonl") => {
            let values = serde_json::Deserializer::from_str(text)
                .into_iter()
                .map(Result::unwrap);
            String::from_iter(values.map(|mut it: Value| {
                hostile_json(&mut it);
                format!("{it}\n")
            }))
        }
        Some("csv") => {
            let cell = |it: &str| format!("\"{}\"", hostile(it, &HOSTILE.replace('"', "\"\"")));
            String::from_iter(
                text.lines()
                    .map(|row| Vec::from_iter(row.split(',').map(cell)).join(",") + "\n"),
            )
        }
        Some("toml") => hostile(text, &quoted[1..quoted.len() - 1]),
        Some("yaml") if name == "chaos.yaml" => text.replace(
            "payment",
            &format!("{}payment\"", &quoted[..quoted.len() - 1]).replace('\u{9b}', "\\x9b"),
        ),
        Some("dot") => hostile(text, &HOSTILE.replace('"', "\\\"")),
        Some("md") if name != "prompt.md" => hostile(text, &HOSTILE.replace(['\r', '\n'], " ")),
        _ => text.to_owned(),
    }
}

fn hostile_samples() -> Samples {
    let samples = Samples::new();
    let mut files = Vec::from_iter(READERS.iter().map(|it| it.0).chain(["reworded.md"]));
    files.sort_unstable();
    files.dedup();
    for file in files
        .into_iter()
        .filter(|it| !it.starts_with("trials/") && *it != "rules.json")
    {
        samples.write(file, hostile_file(file, &samples.read(file)));
    }
    samples.experiment();
    samples
}

/// Markdown without its code, in which anything is text.
fn outside_code(markdown: &str) -> String {
    let (mut outside, mut rest) = (String::new(), markdown);
    while let Some(at) = rest.find(['`', '\\']) {
        outside += &rest[..at];
        rest = &rest[at..];
        let (fence, after) = rest.split_at(rest.len() - rest.trim_start_matches('`').len());
        rest = match fence {
            "" => &rest[rest.ceil_char_boundary(2)..],
            _ => after.split_once(fence).map_or(after, |it| it.1),
        };
    }
    outside + rest
}

fn faults(name: &str, text: &str) -> Vec<String> {
    let ending = name.rsplit('.').next().unwrap_or_default();
    let live = LIVE
        .iter()
        .filter(|it| it.0.is_empty() || it.0 == ending)
        .flat_map(|it| it.1);
    let mut found = Vec::from_iter(live.filter(|it| text.contains(*it)).copied());
    match ending {
        "md" => found.extend(
            ["<img", "[l](javascript"]
                .iter()
                .filter(|it| outside_code(text).contains(*it)),
        ),
        "csv" => found.extend(
            ["\n=1", ",=1", "\n\"=1", ",\"=1"]
                .iter()
                .filter(|it| format!("\n{text}").contains(*it)),
        ),
        _ => {}
    }
    found
        .iter()
        .map(|it| format!("{name} has {it:?}"))
        .collect()
}

#[test]
fn hostile_text_stays_text_in_every_output() {
    let (samples, mut wrong, mut shown) = (hostile_samples(), Vec::new(), 0);
    let mut lines = Vec::from_iter(READERS.iter().map(|it| it.1));
    lines.dedup();
    lines.extend([
        "explain @runs.jsonl --side-table @side.csv --by team --table @out.csv",
        "explain @runs.jsonl @runs.json --gate",
        "explain @trials",
        "causal effect @rows.csv --treatment arm --outcome score --control absent",
        "causal shap @rows.csv --outcome score --table @out.csv",
        "causal uplift @rows.csv --treatment arm --outcome score --features length --method t --table @out.csv",
        "experiment report @trials --sample 8",
    ]);
    for line in lines {
        let command = line.split(" @").next().unwrap_or_default();
        let help = samples.run(&format!("{command} --help")).out;
        let formats = [
            ("--html", "out.html"),
            ("--markdown", "out.md"),
            ("--junit", "out.xml"),
        ];
        let formats = formats.iter().filter(|it| {
            help.contains(&format!("{} <", it.0))
                && !line.ends_with("--dry-run")
                && !line.ends_with("--compare")
        });
        let flags = String::from_iter(formats.map(|(flag, file)| format!(" {flag} @{file}")));
        let done = samples.run(&format!("{line}{flags}"));
        assert!(
            done.status < 2 || line.ends_with("absent"),
            "{line}: {}",
            done.err
        );
        let mut outputs = vec![("stdout", done.out), ("stderr", done.err)];
        outputs.push(("JSON", samples.run(&format!("{line} --json")).out));
        for file in ["out.html", "out.md", "out.xml", "out.csv", "table.csv"] {
            outputs.extend(std::fs::read_to_string(samples.path(file)).map(|it| (file, it)));
            std::fs::remove_file(samples.path(file)).ok();
        }
        if line.contains("--sample") {
            outputs.push(("labels.csv", samples.read("trials/labels.csv")));
        }
        for (name, text) in outputs {
            shown += usize::from(text.contains("onerror"));
            wrong.extend(
                faults(name, &text)
                    .into_iter()
                    .map(|it| format!("{line}: {it}")),
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(shown > 60, "the text reached only {shown} outputs");
}

fn queries<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    found.extend(value["sql"].as_str().filter(|it| !it.is_empty()));
    let inner = value.as_array().into_iter().flatten();
    inner
        .chain(value.as_object().into_iter().flat_map(|it| it.values()))
        .for_each(|it| queries(it, found));
}

#[test]
fn hostile_text_stays_text_in_every_query() {
    let samples = hostile_samples();
    for (command, input) in [("explain", "case"), ("rca label", "case")] {
        let result = samples
            .answer(&format!("{command} @{input}"))
            .unwrap()
            .json()
            .unwrap();
        let (result, mut found) = (serde_json::from_str(&result).unwrap(), Vec::new());
        queries(&result, &mut found);
        found.retain(|it| it.contains("onerror"));
        assert!(!found.is_empty(), "{command} {input}");
        let database = tracewhy::sql(&[samples.path(input)], &Default::default()).unwrap();
        for query in found {
            let rows = database
                .query(query)
                .unwrap_or_else(|error| panic!("{error}\n{query}"))
                .rows;
            assert!(!rows.is_empty(), "{query}");
        }
    }
}

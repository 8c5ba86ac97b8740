//! Each file as Windows, a spreadsheet or an editor would save it gives the result of the clean one.

use crate::inputs::readers::{READERS, Samples};

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes)
        .collect()
}

fn copies(file: &str, text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let mut copies = vec![
        (
            "a byte order mark and CRLF",
            format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        ),
        ("UTF-16", utf16(text, u16::to_le_bytes)),
        ("big-endian UTF-16", utf16(text, u16::to_be_bytes)),
    ];
    if let Some((header, rows)) = text.split_once('\n').filter(|_| file.ends_with(".csv")) {
        let blank = ",".repeat(header.matches(',').count());
        let indexed = (0..)
            .zip(rows.lines())
            .map(|(nth, row)| format!("{nth},{row}\n"));
        let tables = [
            (
                "semicolons and decimal commas",
                text.replace(',', ";").replace('.', ","),
            ),
            ("tabs", text.replace(',', "\t")),
            ("CR", text.replace('\n', "\r")),
            ("a title", format!("Отчёт 报告{blank}\n{blank}\n{text}")),
            ("Excel's hint", format!("sep=,\n{text}")),
            ("empty rows", text.replace('\n', &format!("\n\n{blank}\n"))),
            ("a last separator", text.replace('\n', ",\n")),
            (
                "a data frame's index",
                format!(",{header}\n{}", String::from_iter(indexed)),
            ),
            (
                "another header",
                format!(
                    "{}\n{rows}",
                    header
                        .to_uppercase()
                        .replace('_', "\u{a0}")
                        .replace(',', " , ")
                ),
            ),
        ];
        copies.extend(tables.map(|(kind, text)| (kind, text.into())));
    }
    copies
}

#[test]
fn a_saved_copy_gives_the_clean_result() {
    let (samples, mut wrong) = (Samples::new(), Vec::new());
    // Only tracewhy writes an experiment's log and its state.
    let is_own = |file: &str| file.starts_with("trials/") && !file.ends_with(".csv");
    for &(file, line) in READERS.iter().filter(|it| !is_own(it.0)) {
        // A result spells a column as its file does.
        let result = || {
            let answer = samples.answer(line).map_err(|it| it.message)?;
            Ok::<_, String>(format!("{}{:?}", answer.text(100), answer.notes).to_lowercase())
        };
        let clean = result().unwrap_or_else(|error| panic!("{line}: {error}"));
        for (kind, bytes) in copies(file, &samples.read(file)) {
            match samples.with(file, &bytes, result) {
                Ok(same) if same == clean => {}
                other => wrong.push(format!(
                    "{file}, {kind}: {line}: {other:?}\n  and not {clean:?}"
                )),
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn another_encoding_is_named() {
    let samples = Samples::new();
    for &(file, line) in READERS.iter().filter(|it| !it.0.starts_with("trials/")) {
        let text = samples.read(file);
        // The last letter e becomes an é of Windows-1252.
        let mut bytes = text.clone().into_bytes();
        let is_read = !file.starts_with("case/") || !file.ends_with(".csv");
        let Some(at) = text
            .rfind('e')
            .filter(|&at| is_read && (!file.ends_with(".csv") || at > text.find('\n').unwrap()))
        else {
            continue;
        };
        bytes[at] = 0xe9;
        let said = match samples.with(file, &bytes, || samples.answer(line)) {
            Ok(answer) => format!("{:?}", answer.notes),
            Err(failure) => failure.message,
        };
        assert!(said.contains("not UTF-8"), "{file}: {line}: {said}");
    }
}

#[test]
fn a_copy_of_a_telemetry_file_counts_once() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/incident");
    let folder = tempfile::tempdir().unwrap();
    let add = |file: &str, name: &str| {
        std::fs::copy(format!("{example}/{file}"), folder.path().join(name)).unwrap()
    };
    let logs = || {
        let database = tracewhy::sql(&[folder.path()], &Default::default()).unwrap();
        database
            .query("SELECT count(*) AS lines FROM (FROM normal_logs UNION ALL FROM abnormal_logs)")
            .unwrap()
            .rows[0]["lines"]
            .clone()
    };
    add("normal_traces.jsonl.gz", "traces.jsonl.gz");
    add("normal_logs.jsonl.gz", "logs.jsonl.gz");
    let once = logs();
    add("normal_logs.jsonl.gz", "logs (1).jsonl.gz");
    assert!(once.as_u64() > Some(0) && logs() == once);
}

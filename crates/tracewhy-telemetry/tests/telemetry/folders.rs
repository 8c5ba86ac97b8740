//! Which files of a folder are read.

use std::path::Path;
use std::sync::Arc;

use tracewhy_input::{Input, Source, open};
use tracewhy_telemetry::Options;

use crate::files::{Files, folder};
use crate::harness::{calls, read_path, read_sources};
use crate::writers::{csv, every_format, gzip, openrca, otlp_lines, parquet};

#[test]
fn a_case_is_read_by_side_and_its_answers_are_not() {
    let calls = calls(5);
    // Files that must not be read hold spans, which would show.
    let bait = otlp_lines(&calls).into_bytes();
    for home in ["", "converted/"] {
        let files = [
            ("normal_traces.parquet", parquet(openrca(&calls[..3]))),
            ("abnormal_traces.jsonl.gz", gzip(otlp_lines(&calls[3..]))),
            ("abnormal_logs.jsonl.gz", gzip("")),
            ("normal_metrics_sli.parquet", bait.clone()),
            ("injection.json", bait.clone()),
            ("other.json", bait.clone()),
        ]
        .map(|(name, bytes)| (format!("{home}{name}"), bytes));
        let case = folder(
            &files
                .each_ref()
                .map(|(name, bytes)| (name.as_str(), bytes.as_slice())),
        );
        let Input::Case {
            baseline,
            candidate,
        } = open(case.path()).unwrap()
        else {
            panic!("not a case")
        };
        for (sources, expected) in [(baseline, &calls[..3]), (candidate, &calls[3..])] {
            let seen = read_sources(&sources, &Options::default(), false).unwrap();
            assert_eq!((&*seen.calls, seen.report.warnings), (expected, vec![]));
        }
    }
}

#[test]
fn a_plain_folder_is_read_whole_but_for_what_is_unrelated() {
    let calls = calls(4);
    let bait = csv(&calls);
    let recording = folder(&[
        ("a.csv", csv(&calls[..2]).as_bytes()),
        ("deep/er/b.jsonl", otlp_lines(&calls[2..]).as_bytes()),
        (".cache/spans.csv", bait.as_bytes()),
        ("README.md", bait.as_bytes()),
        ("env.json", b"{\"zone\": 1}"),
        ("truth.json", bait.as_bytes()),
    ]);
    let seen = read_path(recording.path(), &Options::default()).unwrap();
    assert_eq!(seen.calls, calls);
    let skipped = seen
        .report
        .warnings
        .iter()
        .filter_map(|warning| warning.split_once(": skipped: "));
    let skipped: Vec<_> = skipped
        .filter_map(|(path, _)| Path::new(path).file_name())
        .collect();
    assert_eq!(skipped, [".cache", "README.md", "env.json", "truth.json"]);
}

#[test]
fn a_folder_is_refused_when_skipping_would_hide_a_loss() {
    let good = csv(&calls(2));
    let good = good.as_bytes();
    let refused: [(&Files<'_>, &str); 7] = [
        (&[], "the folder holds no telemetry"),
        (&[("notes.txt", b"hello")], "the folder holds no telemetry"),
        (
            &[("a.csv", b"req,hop,took\n1,2,3\n")],
            "a.csv: not a known table",
        ),
        (
            &[("a.csv", good), ("b.csv", b"")],
            "b.csv: the file is empty",
        ),
        (
            &[("a.csv", good), ("traces.json", b"<html>")],
            "traces.json: unknown format",
        ),
        (
            &[("a.csv", good), ("b.json", b"{\"resourceSpans\":[")],
            "the file is cut off",
        ),
        (
            &[
                ("x/normal_traces.csv", good),
                ("x/abnormal_traces.csv", good),
            ],
            "has cases in it",
        ),
    ];
    for (files, words) in refused {
        let error = read_path(folder(files).path(), &Options::default()).unwrap_err();
        assert!(
            error.to_string().contains(words) && error.is_bad_input(),
            "{error}"
        );
    }
    let error = open(&folder(&[]).path().join("absent")).unwrap_err();
    assert!(error.to_string().contains("absent: cannot be opened") && error.is_bad_input());
}

#[cfg(unix)]
#[test]
fn a_pipe_can_be_read_twice() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let calls = calls(3);
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(&parquet(openrca(&calls))).unwrap();
    drop(writer);
    let path = format!("/dev/fd/{}", reader.as_raw_fd());
    assert_eq!(
        read_path(path.as_ref(), &Options::default()).unwrap().calls,
        calls
    );
}

#[test]
fn no_word_in_a_name_decides_what_becomes_of_a_file() {
    let good = csv(&calls(2));
    for text in ["", "<html>", "{\"zone\": 1}", "[]", "{\"resourceSpans\":["] {
        let outcome = |stem: &str| {
            let name = format!("{stem}.json");
            let files = folder(&[("a.csv", good.as_bytes()), (&name, text.as_bytes())]);
            let report = read_path(files.path(), &Options::default()).ok()?.report;
            Some((
                report.warnings.len(),
                report.unchecked.len(),
                report.damaged,
            ))
        };
        for stem in ["traces", "errors", "metrics", "runs"] {
            assert_eq!(outcome(stem), outcome("other"), "{stem}: {text}");
        }
    }
}

#[test]
fn an_empty_file_is_a_loss_beside_others_of_its_series() {
    let good = csv(&calls(2));
    for (full, empty, is_loss) in [
        ("spans-01.csv", "spans-02.csv", true),
        ("cart-spans.csv", "payment-spans.csv", true),
        ("spans.csv", "spans-2030-01-31T14-05-00.000.csv", true),
        ("spans-0.csv", "spans-1.csv.gz", true),
        ("spans-5c4b6-mwzzt.csv", "spans-7d9f8-x2kqp.csv", true),
        ("spans.csv", "errors.csv", false),
    ] {
        let files = folder(&[(full, good.as_bytes()), (empty, b"")]);
        match read_path(files.path(), &Options::default()) {
            Ok(seen) => assert!(!is_loss && seen.report.unchecked.len() == 1, "{empty}"),
            Err(error) => assert!(is_loss && error.is_empty_file(), "{error}"),
        }
    }
}

#[test]
fn a_source_need_not_be_a_file() {
    let calls = calls(3);
    for (format, bytes) in every_format(&calls) {
        let source = Source::new("a reply", Arc::<[u8]>::from(bytes));
        let seen = read_sources(&[source], &Options::default(), false).unwrap();
        assert_eq!(seen.calls, calls, "{format}");
    }
}

#[test]
fn a_failed_export_never_passes_unnoticed() {
    let good = otlp_lines(&calls(2));
    // None is an error. Otherwise, whether the file withholds an all-clear.
    for (name, text, expected) in [
        ("pay.jsonl.gz", &b"<html>Sign in</html>"[..], None),
        ("pay.csv", b"<html>Sign in</html>", None),
        ("pay.jsonl", b"404 page not found", None),
        ("pay.binpb", b"Bad Gateway", None),
        (
            "spans-pay.jsonl",
            br#"{"error": {"code": 401}}"#,
            Some(true),
        ),
        ("spans-pay.jsonl.gz", &gzip(""), Some(true)),
        ("spans-pay.json", b"[]", Some(true)),
        ("pay.json", br#"[{"id": "a"}, {"id": "b"}]"#, Some(true)),
        (
            "settings.json",
            b"// Settings\n{\"strict\": true}",
            Some(false),
        ),
        (
            "settings.json",
            format!("{{\"text\": \"{}\"}}", "x".repeat(good.len())).as_bytes(),
            Some(false),
        ),
        (
            "cpu.pb.gz",
            &gzip(b"\x48\x01\x0a\x04\x08\x01\x10\x02"),
            Some(false),
        ),
        ("pay.json", b"", Some(true)),
        ("errors.json", b"[]", Some(false)),
    ] {
        let files = folder(&[("spans-web.jsonl", good.as_bytes()), (name, text)]);
        let report = read_path(files.path(), &Options::default()).map(|seen| seen.report);
        assert_eq!(
            report
                .ok()
                .map(|report| report.unchecked[0].could_hide_harm()),
            expected,
            "{name}"
        );
    }
}

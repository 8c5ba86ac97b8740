//! Logs that are cut off or damaged, and folders with other files in them.

use serde_json::{Value, json};
use tracewhy_model::run::Ending;
use zip::CompressionMethod;

use super::writers::{Episode, all_formats, episodes, eval};
use super::{check_refused, file, is_runs, lines, story, try_file, try_folder};

#[test]
fn a_cut_keeps_the_whole_runs_and_the_start_of_the_last() {
    let episodes = episodes(2);
    for (format, bytes) in all_formats(&episodes) {
        if !["chat", "wrapped", "tau", "tau2", "inspect"].contains(&format) {
            continue;
        }
        let text = String::from_utf8(bytes).unwrap();
        let seen = file(&text[..text.rfind("parcel 1").unwrap()]);
        assert_eq!(story(&seen.runs[0]), episodes[0].story(), "{format}");
        assert_eq!(
            story(&seen.runs[1])[..2],
            episodes[1].story()[..2],
            "{format}"
        );
        assert_eq!(
            [seen.runs[0].head.ending, seen.runs[1].head.ending],
            [Ending::Finished, Ending::CutOff]
        );
        assert_eq!(seen.report.damaged, 1);
        seen.warns("the file is cut off");
    }
}

/// Inspect issue 4553: ordinary tools cannot open the zstd entries of an `.eval` file.
#[test]
fn an_eval_file_that_lost_its_directory_keeps_its_samples() {
    let bytes = eval(&episodes(3), CompressionMethod::Zstd);
    let seen = file(&bytes[..bytes.len() - 30]);
    assert_eq!((seen.runs.len(), seen.report.damaged), (3, 1));
}

#[test]
fn damaged_lines_are_counted_and_the_first_is_named() {
    let good = lines(episodes(2).iter().map(Episode::record));
    let seen = file(format!(
        "Starting…\n{good}{{\"task_id\": \n{{\"note\": 1}}\n"
    ));
    assert_eq!((seen.runs.len(), seen.report.damaged), (2, 3));
    seen.warns("skipped 3 damaged records; the first is at line 1");
}

#[test]
fn a_folder_forgives_other_files_and_counts_lost_ones() {
    let run = episodes(1)[0].record().to_string();
    let files = [
        ("1.json", run.as_bytes()),
        ("2.json", b"{\"task_id\": \"t"),
        ("3.json", b""),
        ("README.md", b"# Runs"),
        ("config.json", b"{\"model\": \"m\"}"),
        ("scores.csv", b"task,score\nt1,1\n"),
    ];
    let seen = try_folder(&files).unwrap();
    assert_eq!(
        (
            seen.runs.len(),
            seen.report.damaged,
            seen.report.warnings.len()
        ),
        (1, 2, 5)
    );
    seen.warns("side table");
    check_refused(try_folder(&files[3..]), "holds no runs");
}

#[test]
fn data_that_was_not_understood_may_hide_harm() {
    let run = episodes(1)[0].record().to_string();
    let document = json!({"rows": "x".repeat(run.len())}).to_string();
    let large = format!("[{document}, {document}]");
    for (name, text, damaged, hides_harm) in [
        ("runs.json", r#"{"model": "m"}"#, 0, false),
        ("runs.json", &document, 0, false),
        ("runs.json", &large, 0, true),
        ("runs.jsonl.gz", "<html>Sign in</html>", 1, true),
        ("part-7d9f8.json", "", 1, true),
        ("part-errors.json", "", 0, false),
        ("runs.json", "<html>Sign in</html>", 1, true),
        ("part-2.json", r#"{"model": "m"}"#, 0, true),
        ("part-b.json", "", 1, true),
        ("errors.json", "", 0, false),
    ] {
        let files = [("part-1.json", run.as_bytes()), (name, text.as_bytes())];
        let report = try_folder(&files).unwrap().report;
        let [unchecked] = &report.unchecked[..] else {
            panic!("{name}: {report:?}")
        };
        assert_eq!(
            (report.damaged, unchecked.needed.is_some()),
            (damaged, hides_harm),
            "{name}: {text}"
        );
    }
}

#[test]
fn what_is_not_a_log_is_refused() {
    check_refused(try_file("", &[]), "empty");
    check_refused(try_file("[]", &[]), "no runs");
    check_refused(try_file(r#"{"a": 1}"#, &[]), "--field messages=KEY");
    check_refused(try_file("[".repeat(100_000), &[]), "nested deeper");
}

#[test]
fn the_telemetry_of_services_is_not_runs() {
    let log = json!({"level": "info", "role": "primary", "message": "up", "function": "main"});
    for text in [
        "TraceID,SpanID,Service,success\n1,2,cart,true\n",
        &lines([log]),
        "{\"data\": []}",
        "",
    ] {
        assert!(!is_runs(text), "{text}");
    }
    let quoting =
        json!({"messages": [{"role": "tool", "content": {"resourceSpans": Value::Null}}]});
    assert!(is_runs(quoting.to_string()));
}

//! Each run counts once, however many paths lead to it.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use tracewhy::{Explanation, Options, Verdict};

use crate::agents::check::tripped;
use crate::agents::sim::runs;

/// A log whose runs have no trial number, so that only their place tells them apart.
fn log(seed: u64) -> String {
    String::from_iter(
        runs(seed, 1)
            .iter()
            .map(|run| run.line().replace("\"trial\":0,", "")),
    )
}

fn write(root: &Path, name: &str, text: &str) {
    let path = root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn explain(root: &Path, sides: [&str; 2]) -> Explanation {
    tracewhy::explain(&sides.map(|it| root.join(it)), &Options::default()).unwrap()
}

fn run_counts(found: &Explanation) -> [u64; 2] {
    let sides = &found.agents.as_ref().unwrap().sides;
    [sides.baseline.as_ref().unwrap().runs, sides.candidate.runs]
}

#[test]
fn copies_backups_and_leftovers_change_no_figure() {
    let (before, after) = (log(1), log(2));
    let edited = after.replacen("\"score\":1.0", "\"score\":0.0", 1);
    let start = String::from_iter(after.split_inclusive('\n').take(20));
    let alone = TempDir::new().unwrap();
    write(alone.path(), "a/eval.jsonl", &before);
    write(alone.path(), "b/eval.jsonl", &after);
    let expected = explain(alone.path(), ["a", "b"]);
    for (name, text) in [
        ("latest.jsonl", &*after),
        ("archive/2030/eval.jsonl", &after),
        ("checkpoint.jsonl", &start),
        ("eval - Copy.jsonl", &edited),
        ("backup/eval.jsonl", &edited),
        ("eval.jsonl~", &log(3)),
        ("#eval.jsonl#", &log(3)),
        ("eval.jsonl.bak", &log(3)),
        ("~$eval.csv", "\u{5}owner\0\0"),
        ("eval.jsonl.lock", ""),
        ("errors.jsonl", ""),
    ] {
        let folder = TempDir::new().unwrap();
        write(folder.path(), "a/eval.jsonl", &before);
        write(folder.path(), "b/eval.jsonl", &after);
        write(folder.path(), &format!("b/{name}"), text);
        let found = explain(folder.path(), ["a", "b"]);
        assert_eq!(found.agents, expected.agents, "{name}");
        let (listed, others): (Vec<_>, Vec<_>) = (found.unchecked.iter().cloned())
            .partition(|item| item.what.contains("copies") || item.what.ends_with(name));
        assert_eq!(
            (found.skipped_records, &others),
            (0, &expected.unchecked),
            "{name}"
        );
        // A data file that adds no run is listed, whether it is a copy or empty.
        assert_eq!(
            listed.len(),
            usize::from(name.ends_with(".jsonl")),
            "{name}"
        );
        // As a repeat, the checkpoint would be a second trial that left most tasks without a log.
        let hides_harm = listed.iter().any(|item| item.could_hide_harm());
        assert_eq!(hides_harm, name == "checkpoint.jsonl", "{name}");
    }
}

/// Explains 100 tasks in `files` files a side, where the candidate fails the first `lost` tasks.
/// `keys` gives the further keys of a run from the numbers of its file and its task.
fn suite(files: usize, lost: usize, keys: fn(usize, usize) -> String) -> Explanation {
    let folder = TempDir::new().unwrap();
    for (side, lost) in [("a", 0), ("b", lost)] {
        for file in 0..files {
            let line = |task| {
                let (score, keys) = (u8::from((lost..80).contains(&task)), keys(file, task));
                let messages = r#""messages":[{"role":"user","content":"Go."}]"#;
                format!("{{\"task\":\"t{task}\",{keys}\"score\":{score},{messages}}}\n")
            };
            let log = String::from_iter((0..100).map(line));
            write(folder.path(), &format!("{side}/run{file}.jsonl"), &log);
        }
    }
    explain(folder.path(), ["a", "b"])
}

#[test]
fn copies_that_would_trip_the_gate_as_repeats_withhold_the_all_clear() {
    let numbered = suite(3, 4, |file, _| format!("\"trial\":{file},"));
    assert_eq!(tripped(&numbered), ["score"]);
    let [once, thrice] = [1, 3].map(|files| suite(files, 4, |_, _| String::new()));
    assert_eq!((once.verdict, tripped(&once)), (Verdict::NoChange, vec![]));
    assert_eq!(
        (thrice.verdict, tripped(&thrice)),
        (Verdict::Inconclusive, vec!["input"])
    );
    assert_eq!(thrice.unchecked[0].what, "400 runs in skipped copies");
    assert!(thrice.needed.unwrap().contains("trial number"));
    assert_eq!(thrice.agents, once.agents);
}

#[test]
fn copies_that_change_no_check_are_only_listed() {
    for (lost, verdict, checks) in [
        (0, Verdict::NoChange, vec![]),
        (30, Verdict::Worse, vec!["score"]),
    ] {
        let found = suite(3, lost, |_, _| String::new());
        assert_eq!((found.verdict, tripped(&found)), (verdict, checks));
        let copies = found.unchecked.last().unwrap();
        assert!(copies.what.contains("copies") && !copies.could_hide_harm());
    }
}

#[test]
fn copies_with_the_same_ids_trials_or_times_are_certain() {
    let marks: [fn(usize, usize) -> String; 3] = [
        |_, task| format!("\"run_id\":\"r{task}\","),
        |_, _| "\"trial\":0,".to_owned(),
        |_, task| format!("\"seconds\":{task}.25,"),
    ];
    for keys in marks {
        let [once, thrice] = [1, 3].map(|files| suite(files, 4, keys));
        assert_eq!(run_counts(&thrice), [100, 100]);
        assert_eq!(thrice.unchecked, once.unchecked);
        assert!(tripped(&thrice).is_empty());
    }
}

#[cfg(unix)]
#[test]
fn a_link_is_no_second_trial_and_no_part_of_the_other_side() {
    let folder = TempDir::new().unwrap();
    let root = folder.path();
    write(root, "a/1/eval.jsonl", &log(1));
    write(root, "b/eval.jsonl", &log(2));
    for (target, link) in [
        ("1", "a/latest"),
        ("eval.jsonl", "b/current.jsonl"),
        ("../b/eval.jsonl", "a/next.jsonl"),
    ] {
        std::os::unix::fs::symlink(target, root.join(link)).unwrap();
    }
    let found = explain(root, ["a", "b"]);
    assert_eq!(
        found.agents,
        explain(root, ["a/1/eval.jsonl", "b/eval.jsonl"]).agents
    );
    assert_eq!(
        explain(root, ["b/current.jsonl", "b"]).verdict,
        Verdict::Inconclusive
    );
}

#[test]
fn true_repeats_that_happen_to_be_equal_all_count() {
    let folder = TempDir::new().unwrap();
    for (trial, seed) in [1, 1, 2].into_iter().enumerate() {
        for (task, line) in log(seed).lines().enumerate() {
            write(folder.path(), &format!("a/t{task}/{trial}.json"), line);
        }
        write(
            folder.path(),
            &format!("b/{trial}.jsonl"),
            &log(trial as u64),
        );
    }
    assert_eq!(run_counts(&explain(folder.path(), ["a", "b"])), [150, 150]);
}

#[test]
fn a_side_inside_the_other_is_no_part_of_it() {
    let folder = TempDir::new().unwrap();
    write(folder.path(), "results/eval.jsonl", &log(1));
    write(folder.path(), "results/new/eval.jsonl", &log(2));
    for sides in [
        ["results", "results/new"],
        ["results/new/eval.jsonl", "results"],
    ] {
        assert_eq!(run_counts(&explain(folder.path(), sides)), [50, 50]);
    }
}

#[test]
fn one_path_as_both_sides_never_passes() {
    let folder = TempDir::new().unwrap();
    write(folder.path(), "results/eval.jsonl", &log(1));
    for other in [
        "results",
        "./results/",
        "results/eval.jsonl",
        "results/../results",
    ] {
        let found = explain(folder.path(), ["results", other]);
        assert_eq!(
            (found.verdict, tripped(&found)),
            (Verdict::Inconclusive, vec!["input"])
        );
        assert!(found.summary.contains("is also the baseline"));
    }
}

#[test]
fn an_empty_log_among_its_like_is_a_loss() {
    let folder = TempDir::new().unwrap();
    write(folder.path(), "a/shard1.jsonl", &log(1));
    write(folder.path(), "b/shard1.jsonl", &log(1));
    write(folder.path(), "b/shard2.jsonl", "");
    assert_eq!(tripped(&explain(folder.path(), ["a", "b"])), ["input"]);
}

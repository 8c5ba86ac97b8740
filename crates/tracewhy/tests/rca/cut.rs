//! `rca cut`, and labelling a recording that is not cut.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rca::check::{WINDOW, json, periods, refused};
use crate::rca::process::{command, finish};
use crate::rca::sim::{Fault, LENGTH, Period, Plan, START};

/// A delay at `pay`, with other experiments before its baseline and after it.
fn recording() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let other = |seed, start| {
        Plan {
            seed,
            start,
            traces: 30,
            ..Plan::candidate(&[("hub", Fault::Down)])
        }
        .run()
    };
    let mut all = Period::default();
    let around = [other(8, START - LENGTH), other(9, START + 2 * LENGTH)];
    // Traces start a little early, so that some are in flight at each cut.
    for period in periods(0, &[("pay", Fault::Network(60))])
        .into_iter()
        .chain(around)
    {
        all.usage.extend(&period.usage);
        all.spans
            .extend(period.map(|span| span.start -= 10_000_000).spans);
    }
    all.write(&folder.path().join("all.jsonl"));
    folder
}

fn flags() -> String {
    format!(
        "--service pay --fault NetworkDelay --start {} --end {}",
        WINDOW[0], WINDOW[1]
    )
}

#[test]
fn a_cut_case_has_whole_traces_and_the_label_of_its_recording() {
    let folder = recording();
    let cut = json(
        &folder,
        &format!("rca cut all.jsonl {} --system shop -o case", flags()),
    );
    assert_eq!(
        [&cut["baseline"]["traces"], &cut["candidate"]["traces"]],
        [80, 80]
    );
    assert_eq!(
        fs::read_dir(folder.path().join("case")).unwrap().count(),
        12
    );
    let env: Value =
        serde_json::from_slice(&fs::read(folder.path().join("case/env.json")).unwrap()).unwrap();
    assert_eq!(
        [&env["NAMESPACE"], &env["NORMAL_END"]],
        [&json!("shop"), &json!(WINDOW[0].to_string())]
    );
    let label = json(&folder, "rca label case");
    assert_eq!(label["faults"][0]["path"], json!(["pay", "orders", "web"]));
    assert_eq!(label["baseline"]["spans"], cut["baseline"]["spans"]);
    assert_eq!(
        label,
        json(&folder, &format!("rca label all.jsonl {}", flags()))
    );
    refused(
        &folder,
        &format!("rca cut all.jsonl {} -o case", flags()),
        "it exists already",
    );
}

#[test]
fn a_cut_that_fails_leaves_nothing() {
    let folder = recording();
    for (flags, words) in [
        ("--service pay --fault 17", "does not say when it began"),
        (
            "--service pay --fault 17 --start 2023-11-14T16:44:20 --end 2023-11-14T16:45:20",
            "5:30 hours later",
        ),
        (
            "--service pay --fault 17 --start 2023-11-14T22:10:00",
            "hold no baseline",
        ),
        (&flags().replace("pay", "payment"), "the nearest are pay"),
    ] {
        refused(
            &folder,
            &format!("rca cut all.jsonl {flags} -o case"),
            words,
        );
    }
    let line = format!("rca cut all.jsonl {} -o case", flags());
    let done = finish(
        command(folder.path(), &Vec::from_iter(line.split(' '))).env("TRACEWHY_DUCKDB", "./none"),
    );
    assert_eq!(done.status, 3, "{}", done.err);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_window_in_a_gap_of_a_recording_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let [mut all, later] = periods(0, &[]);
    all.spans
        .extend(later.map(|span| span.start += 2 * LENGTH).spans);
    all.write(&folder.path().join("all.jsonl"));
    for command in ["label", "cut -o case"] {
        let line = format!("rca {command} all.jsonl {}", flags());
        refused(&folder, &line, "no trace starts from");
        refused(&folder, &line, "a total outage");
    }
}

#[test]
fn a_cut_makes_the_pool_that_is_to_hold_it() {
    let folder = recording();
    json(
        &folder,
        &format!("rca cut all.jsonl {} -o pool/new/case", flags()),
    );
    assert!(folder.path().join("pool/new/case/env.json").is_file());
    refused(
        &folder,
        &format!("rca cut . {} -o other/case", flags()),
        "it lies in the recording",
    );
}

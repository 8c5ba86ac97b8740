//! The runs of agents, through `holds_runs`, `SideTables` and `read_runs`.

mod damage;
#[path = "../../../tracewhy-input/tests/common/files.rs"]
mod files;
#[path = "../../../tracewhy-input/tests/common/fuzzer.rs"]
mod fuzzer;
mod harnesses;
mod messages;
mod properties;
mod span_writers;
mod spans;
mod tables;
mod transcripts;
mod writers;

use std::path::Path;
use std::sync::Mutex;

use serde_json::Value;
use tracewhy_input::{Error, Input, ReadReport, Source, open};
use tracewhy_model::Side;
use tracewhy_model::run::{Action, Failure, Reply, Run, Step};
use tracewhy_transcript::{RunOptions, SideTables, holds_runs, read_runs};

use crate::files::{Files, folder};

const T0: i64 = 1_700_000_000_000_000_000;

#[derive(Debug, PartialEq)]
struct Seen {
    /// In order of task, trial and id, and without their source.
    runs: Vec<Run>,
    report: ReadReport,
}

impl Seen {
    #[track_caller]
    fn only(&self) -> &Run {
        assert_eq!(self.runs.len(), 1, "{self:#?}");
        &self.runs[0]
    }

    #[track_caller]
    fn warns(&self, words: &str) {
        let warnings = &self.report.warnings;
        assert!(
            warnings.iter().any(|warning| warning.contains(words)),
            "{warnings:#?}"
        );
    }

    fn scores(&self) -> Vec<Option<f64>> {
        self.runs.iter().map(|run| run.head.score).collect()
    }
}

fn options(fields: &[(&str, &str)]) -> RunOptions {
    RunOptions {
        fields: fields
            .iter()
            .map(|&(role, name)| (role.into(), name.into()))
            .collect(),
        ..RunOptions::default()
    }
}

fn sources(path: &Path) -> Vec<Source> {
    match open(path).expect("an input") {
        Input::Recording(sources) => sources,
        Input::Case { .. } => panic!("a case"),
    }
}

fn read_side(
    sources: &[Source],
    side: Side,
    options: &RunOptions,
    tables: &SideTables,
) -> Result<Seen, Error> {
    let runs = Mutex::new(Vec::new());
    let report = read_runs(sources, side, options, tables, &|mut run: Run| {
        run.head.source.clear();
        runs.lock().expect("a lock").push(run);
    })?;
    let mut runs = runs.into_inner().expect("a lock");
    runs.sort_by_cached_key(|run| {
        (
            run.head.task.clone(),
            run.head.trial.clone(),
            format!("{run:?}"),
        )
    });
    assert_eq!(report.runs, runs.len() as u64);
    Ok(Seen { runs, report })
}

/// Reads one file, under a name that gives no clue.
fn try_file(bytes: impl AsRef<[u8]>, fields: &[(&str, &str)]) -> Result<Seen, Error> {
    let folder = folder(&[("input", bytes.as_ref())]);
    let sources = sources(&folder.path().join("input"));
    read_side(
        &sources,
        Side::Baseline,
        &options(fields),
        &SideTables::default(),
    )
}

fn is_runs(bytes: impl AsRef<[u8]>) -> bool {
    let folder = folder(&[("input", bytes.as_ref())]);
    holds_runs(&sources(&folder.path().join("input"))).expect("a file")
}

#[track_caller]
fn file(bytes: impl AsRef<[u8]>) -> Seen {
    assert!(is_runs(&bytes));
    try_file(bytes, &[]).expect("runs")
}

#[track_caller]
fn json(value: Value) -> Seen {
    file(value.to_string())
}

fn try_folder(files: &Files<'_>) -> Result<Seen, Error> {
    let folder = folder(files);
    read_side(
        &sources(folder.path()),
        Side::Baseline,
        &options(&[]),
        &SideTables::default(),
    )
}

fn lines(values: impl IntoIterator<Item = Value>) -> String {
    values
        .into_iter()
        .map(|value| format!("{value}\n"))
        .collect()
}

#[track_caller]
fn check_refused<T: std::fmt::Debug>(result: Result<T, Error>, words: &str) {
    let error = result.expect_err("a refusal");
    let message = format!("{error}; {}", error.hint().expect("a hint"));
    assert!(error.is_bad_input() && message.contains(words), "{message}");
}

/// A run's steps, a line each. A failed call ends in `!` if flagged and in `?` if guessed.
fn story(run: &Run) -> Vec<String> {
    let line = |step: &Step| {
        let actor = if step.actor.is_empty() {
            String::new()
        } else {
            format!("{}: ", step.actor)
        };
        let call = match &step.action {
            Action::Say(text) => return format!("{actor}{text}"),
            Action::Call(call) => call,
        };
        let reply = match &call.reply {
            Reply::Missing => "(missing)",
            Reply::Unrecorded => "(unrecorded)",
            Reply::Text(text) => text,
        };
        let mark = match call.failure {
            Failure::None => "",
            Failure::Guessed => " ?",
            Failure::Flagged => " !",
        };
        format!(
            "{actor}{}({}) -> {reply}{mark}",
            call.tool,
            call.arguments.text().unwrap_or("…")
        )
    };
    run.steps.iter().map(line).collect()
}

fn tokens(run: &Run) -> [Option<u64>; 3] {
    let usage = run.head.usage;
    [usage.input_tokens, usage.cached_tokens, usage.output_tokens]
}

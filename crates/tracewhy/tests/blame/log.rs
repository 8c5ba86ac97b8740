//! Scripted logs, and the one way in which they are blamed.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;
use tracewhy::{BlameOptions, BlamedRun, Options};

use crate::blame::process::{Done, command, finish};

/// A tool, its arguments and its result. Call `n` is step `2n + 1`, and its result step `2n + 2`.
pub(crate) type Call = (&'static str, Value, String);

pub(crate) fn sound() -> Vec<Call> {
    let call = |tool, arguments, result: Value| (tool, arguments, result.to_string());
    vec![
        call(
            "get_member",
            json!({"card": "C-48213"}),
            json!({"card": "C-48213", "member": "M-70755"}),
        ),
        call(
            "search",
            json!({"title": "Northern Lights"}),
            json!([{"copy": "K-31906", "floor": 2}]),
        ),
        call("get_hours", json!({}), json!({"open": "9 to 17"})),
        call(
            "reserve",
            json!({"member": "M-70755", "copy": "K-31906"}),
            json!({"hold": "H-55012"}),
        ),
        call("notify", json!({"hold": "H-55012"}), json!({"sent": true})),
    ]
}

/// The sound run with a fault, and with loud errors at its last two calls.
pub(crate) fn faulty(fault: impl Fn(&mut Vec<Call>)) -> Value {
    let mut calls = sound();
    calls[3].2 = "Error: 500 Internal Server Error".into();
    calls[4].2 = "Traceback (most recent call last): KeyError. FATAL".into();
    fault(&mut calls);
    log(&calls, 0)
}

pub(crate) fn log(calls: &[Call], score: u8) -> Value {
    let request = "My card is C-48213. Hold Northern Lights for me.";
    let mut messages = vec![json!({"role": "user", "content": request})];
    for (tool, arguments, result) in calls {
        let function = json!({"name": tool, "arguments": arguments.to_string()});
        messages
            .push(json!({"role": "assistant", "tool_calls": [{"id": "c", "function": function}]}));
        messages.push(json!({"role": "tool", "tool_call_id": "c", "content": result}));
    }
    messages.push(json!({"role": "assistant", "content": "That is all I could do."}));
    json!({"task_id": "hold", "score": score, "messages": messages})
}

pub(crate) struct Folder(pub TempDir);

impl Folder {
    /// With `run.json` in it.
    pub(crate) fn of(log: &Value) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("run.json", log);
        folder
    }

    pub(crate) fn write(&self, name: &str, content: impl ToString) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, content.to_string()).unwrap();
        path
    }

    pub(crate) fn run(&self, line: &str) -> Done {
        let arguments: Vec<_> = line.split(' ').collect();
        finish(
            command(self.0.path(), &arguments)
                .env_clear()
                .env("A_KEY", KEY),
        )
    }
}

pub(crate) const KEY: &str = "made-up-key-0123456789";

pub(crate) fn blame(log: &Value, passing: Option<&Value>) -> BlamedRun {
    let folder = Folder::of(log);
    let mut asked = BlameOptions::default();
    asked.baseline = passing.map(|passing| folder.write("passing.json", passing));
    asked.with_graph = true;
    let path = folder.0.path().join("run.json");
    tracewhy::blame(path, &Options::default(), &asked)
        .unwrap()
        .runs
        .remove(0)
}

/// Checks the step that stands out, and that its reason has some words.
#[track_caller]
pub(crate) fn check(run: &BlamedRun, step: u32, words: &str) {
    assert_eq!(
        (run.step, run.stands_out),
        (Some(step), true),
        "{:#?}",
        run.candidates
    );
    assert!(
        run.candidates[0].reason.contains(words),
        "{}",
        run.candidates[0].reason
    );
    assert!(run.region.contains(&step));
}

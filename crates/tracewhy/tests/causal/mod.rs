//! The `causal` commands as users run them.

mod guide;
mod inputs;
mod misled;

use crate::common::process;

use std::path::Path;

use serde_json::Value;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");

/// `line` is split at spaces, and `more` is passed as it is.
fn run(folder: impl AsRef<Path>, line: &str, more: &[&str]) -> process::Done {
    let arguments = Vec::from_iter(
        ["causal"]
            .into_iter()
            .chain(line.split(' '))
            .chain(more.iter().copied()),
    );
    process::finish(&mut process::command(folder.as_ref(), &arguments))
}

fn json(folder: impl AsRef<Path>, line: &str, more: &[&str]) -> Value {
    let done = run(folder, &format!("{line} --json"), more);
    assert_eq!(done.status, 0, "{line}: {}", done.err);
    serde_json::from_str(&done.out).unwrap()
}

#[track_caller]
fn near(found: &Value, expected: f64, within: f64) {
    assert!(
        (found.as_f64().unwrap() - expected).abs() <= within,
        "{found} is not near {expected}"
    );
}

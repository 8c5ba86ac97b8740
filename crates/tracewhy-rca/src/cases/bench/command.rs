//! The user's own command, on a copy of a case that has neither its name nor its answer.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use serde_json::{Value, json};
use tracewhy_child::Limits;
use tracewhy_command::Error;
use tracewhy_summary::Summary;

use crate::cases::files::ENV;
use crate::cases::pool::{file_name, telemetry};
use crate::read::Env;
use crate::results::Investigation;

/// Stands for the case's folder in an argument.
const PLACEHOLDER: &str = "{case}";
/// Enough for an answer with its whole conversation.
const MOST_OUTPUT: u64 = 64 << 20;

/// Runs the program and arguments `words` in `directory`, for no longer than `time`.
///
/// A command that fails on a case has no answer to it. One that cannot be started is an error.
pub fn run(
    case: &Path,
    sides: &[Summary; 2],
    words: &[String],
    directory: &Path,
    time: Duration,
) -> Result<Investigation, Error> {
    let copy = tracewhy_io::temp::TempDir::with_prefix("case-").map_err(Error::spill)?;
    fill(copy.path(), case, sides).map_err(Error::spill)?;
    let folder = copy.path().display().to_string();
    let mut command = Command::new(&words[0]);
    command.args(words[1..].iter().map(|it| it.replace(PLACEHOLDER, &folder)));
    command.current_dir(directory);
    let input = json!({
        "case": folder,
        "task": crate::agent::task(sides),
        "answer_schema": crate::agent::answer_schema(),
    });
    let limits = Limits {
        time,
        output: MOST_OUTPUT,
    };
    let mut run = Investigation::default();
    match tracewhy_child::run(&mut command, format!("{input}\n").into(), limits) {
        Ok(finished) if finished.status.success() => read(&finished.output, &mut run),
        Ok(finished) => run.problem = Some(finished.failure()),
        Err(tracewhy_child::Error::Start(cause)) => {
            return Err(Error::bad_input(
                format!("{}: it cannot be started: {cause}", words[0]),
                "give the program and each argument as words of their own, after --",
            ));
        }
        Err(tracewhy_child::Error::System(cause)) => {
            return Err(Error::environment(format!(
                "cannot run the command: {cause}"
            )));
        }
        Err(stopped) => run.problem = Some(stopped.to_string()),
    }
    Ok(run)
}

fn fill(copy: &Path, case: &Path, sides: &[Summary; 2]) -> io::Result<()> {
    for file in telemetry(case)? {
        fs::copy(&file, copy.join(file_name(&file)))?;
    }
    let extent = |side: &Summary| [side.windows.start_of(0), side.windows.end];
    let windows = Some(sides.each_ref().map(extent));
    fs::write(
        copy.join(ENV),
        Env {
            namespace: None,
            windows,
        }
        .json(),
    )
}

/// The output is an answer, or an object with `answer` and perhaps `messages`, `usage` and `model`.
fn read(output: &[u8], run: &mut Investigation) {
    let text = String::from_utf8_lossy(output);
    let mut printed = serde_json::from_str(&text).unwrap_or_else(|_| Value::from(text));
    // Before it is scored, so that a stored run scores as the fresh one did.
    tracewhy_io::mask::mask_value(&mut printed);
    let Some(answer) = printed.get_mut("answer").map(Value::take) else {
        return run.answer = printed;
    };
    run.answer = answer;
    run.model = printed["model"].as_str().map(str::to_owned);
    fn part<T: serde::de::DeserializeOwned + Default>(
        printed: &mut Value,
        key: &str,
        warnings: &mut Vec<String>,
    ) -> T {
        let read = serde_json::from_value::<Option<T>>(printed[key].take());
        let read =
            read.inspect_err(|cause| warnings.push(format!("its `{key}` cannot be read: {cause}")));
        read.ok().flatten().unwrap_or_default()
    }
    run.messages = part(&mut printed, "messages", &mut run.warnings);
    run.usage = part(&mut printed, "usage", &mut run.warnings);
}

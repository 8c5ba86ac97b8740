//! The commands, for the binary and for the Python module, which is why the two agree.
//!
//! It is not public API.

// Options are set as a caller outside this crate must set them.
#![allow(clippy::field_reassign_with_default)]

mod answer;
mod args;
mod blame;
mod causal;
mod experiment;
mod explain;
mod flags;
mod llm;
mod output;
pub mod parameters;
mod rca;
mod reading;
#[cfg(unix)]
mod record;
mod schemas;
mod sql;
mod workflow;

use std::ffi::OsString;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use clap::{CommandFactory, Parser};

pub use self::answer::{Answer, Format};
use self::args::{Cli, Command};
pub use self::output::{Failure, safe_message};
pub use self::schemas::schemas;
use crate::experiment::Function;
pub use crate::remote::Workers;
use crate::remote::{self, Task};

/// What a program that runs a command can give it beyond its arguments.
#[derive(Debug, Default)]
pub struct Host {
    /// An experiment's plan, in the place of its file.
    pub plan: Option<serde_json::Value>,
    /// An experiment's system.
    pub system: Option<Function>,
    /// An experiment's scorer.
    pub scorer: Option<Function>,
    /// Who does the work that can be spread.
    pub workers: Option<Arc<dyn Workers>>,
    /// Whether the page may be asked for later, so that what only it shows must be kept.
    pub keeps_pages: bool,
}

fn parse(arguments: Vec<OsString>) -> Result<Command, clap::Error> {
    Cli::try_parse_from(["tracewhy".into()].into_iter().chain(arguments)).map(|it| it.command)
}

/// A bug of ours has its own exit status too, so that a gate cannot misread it.
pub fn guarded<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Failure::environment(
            "tracewhy failed; this is a bug, and not a fault of the input".to_owned(),
        ))
    })
}

/// Runs the command line, and gives the exit status.
pub fn main(arguments: Vec<OsString>) -> u8 {
    let command = match parse(arguments) {
        Ok(command) => command,
        Err(usage) => {
            print_usage(&usage);
            return usage.exit_code() as u8;
        }
    };
    // A panic's message may quote the text that it stumbled on.
    std::panic::set_hook(Box::new(|panic| output::note("bug", &panic.to_string())));
    // The recorder stops in its own way. Without a thread to spare, a signal only leaves more behind.
    #[cfg(unix)]
    if !matches!(command, Command::Record(_)) {
        tracewhy_io::signals::clean_up_on_stop().ok();
    }
    let status = guarded(|| match command {
        #[cfg(unix)]
        Command::Record(record) => record.run(),
        Command::Mcp { folders } => Ok(crate::mcp::mcp(&folders).map(|()| 0)?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tracewhy", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
        command => command.answer(&Host::default())?.deliver(),
    });
    // `mcp` does not wait for a call that is still running.
    tracewhy_io::temp::remove_all();
    status.unwrap_or_else(|failure| {
        failure.report();
        failure.status
    })
}

/// A mistake in the arguments quotes them, and one may be a URL with a password.
fn print_usage(usage: &clap::Error) {
    let text = usage.to_string();
    let safe = safe_message(&text);
    match usage.use_stderr() && safe != text {
        true => std::io::stderr().write_all(safe.as_bytes()).ok(),
        false => usage.print().ok(),
    };
}

/// Runs a command, and keeps what it would print.
pub fn answer(arguments: Vec<OsString>, host: &Host) -> Result<Answer, Failure> {
    parse(arguments)?.answer(host)
}

/// Does a task that the command with these arguments gave to its [`Workers`].
pub fn work(arguments: Vec<OsString>, task: &[u8]) -> Result<Vec<Vec<u8>>, Failure> {
    match (parse(arguments)?, remote::decoded(task)?) {
        (Command::Explain(explain), Task::Read(sources, shards)) => {
            Ok(remote::read(&sources, shards, &explain.options())?)
        }
        (Command::Rca(rca), task) => rca.work(task),
        _ => unreachable!("no other command makes tasks"),
    }
}

impl Command {
    fn answer(self, host: &Host) -> Result<Answer, Failure> {
        match self {
            Self::Explain(explain) => explain.run(host),
            Self::Sql(sql) => sql.run(),
            Self::Blame(blame) => blame.run(host),
            Self::Workflow(workflow) => workflow.run(),
            Self::Causal(causal) => causal.run(),
            Self::Experiment(experiment) => experiment.run(host),
            Self::Rca(rca) => rca.run(host),
            _ => Err(Failure::usage(
                "this command has no result to keep".into(),
                "run it as a program",
            )),
        }
    }
}

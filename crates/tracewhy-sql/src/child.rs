//! Runs one script in DuckDB's shell, within limits that are kept from outside it.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::Error;

/// DuckDB counts only its own buffers against its limit. The hard cap leaves as much again for
/// the rest, and this for code, stacks and the allocator's reserves.
const MEMORY_HEADROOM: u64 = 1 << 30;
/// How much of an error message is kept.
const MAX_MESSAGE: u64 = 64 << 10;
/// What `sh` exits with when it cannot run a program or cannot find it.
const NOT_RUNNABLE: [i32; 2] = [126, 127];

/// What one query may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// Time on the clock. 60 seconds by default.
    pub time: Duration,
    /// Bytes of working memory. 4 GiB by default.
    pub memory: u64,
    /// Bytes of result, as JSON. 64 MiB by default.
    pub result: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(60),
            memory: 4 << 30,
            result: 64 << 20,
        }
    }
}

/// What a script printed, and how it ended.
pub(crate) struct Finished {
    pub(crate) status: ExitStatus,
    pub(crate) output: Vec<u8>,
    pub(crate) message: String,
}

/// The DuckDB program.
#[derive(Debug, Clone)]
pub(crate) struct Shell(OsString);

impl Shell {
    pub(crate) fn find() -> Self {
        let named = env::var_os("TRACEWHY_DUCKDB").filter(|path| !path.is_empty());
        Self(named.unwrap_or_else(|| "duckdb".into()))
    }

    /// Runs a script of our own for as long as it takes.
    pub(crate) fn run_trusted(&self, script: &str) -> Result<(), Error> {
        let limits = Limits {
            time: Duration::MAX,
            ..Limits::default()
        };
        let finished = self.run(self.command("true"), script, limits)?;
        if finished.status.success() {
            Ok(())
        } else {
            Err(finished.into_engine_error())
        }
    }

    /// Runs a script that holds a user's query.
    pub(crate) fn run_confined(&self, script: &str, limits: Limits) -> Result<Finished, Error> {
        let kibibytes = limits
            .memory
            .saturating_mul(2)
            .saturating_add(MEMORY_HEADROOM)
            >> 10;
        // Ends a query that outlives this process, which its own group keeps Ctrl-C from doing.
        let cpu_seconds = limits.time.as_secs().saturating_add(1).saturating_mul(2);
        // `ulimit` fails when a lower limit is already in force, which is as good.
        let caps = format!("ulimit -c 0; ulimit -d {kibibytes}; ulimit -t {cpu_seconds}");
        let mut command = self.command(&caps);
        // PyPI's `duckdb` is a wrapper that starts the real one, so a whole group must be killed.
        command.process_group(0);
        self.run(command, script, limits)
    }

    fn command(&self, first: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command
            .arg("-c")
            .arg(format!("{{ {first}; }} 2>/dev/null; exec \"$0\" \"$@\""));
        command.arg(&self.0).args(["-no-init", "-batch", "-bail"]);
        command.env("DUCKDB_AGENT_MODE", "0").env("TZ", "UTC");
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn run(&self, mut command: Command, script: &str, limits: Limits) -> Result<Finished, Error> {
        let mut child = command.spawn().map_err(engine)?;
        let printed = converse(&mut child, script, limits);
        let status = child.wait().map_err(engine)?;
        let (output, message) = printed?;
        if status
            .code()
            .is_some_and(|code| NOT_RUNNABLE.contains(&code))
        {
            return Err(Error::Missing(self.0.to_string_lossy().into()));
        }
        Ok(Finished {
            status,
            output,
            message: String::from_utf8_lossy(&message).trim().into(),
        })
    }
}

/// Feeds `script` to `child` and returns its output and its messages, or kills it at a limit.
fn converse(child: &mut Child, script: &str, limits: Limits) -> Result<(Vec<u8>, Vec<u8>), Error> {
    let (Some(mut stdin), Some(stdout), Some(mut stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(Error::Engine("its pipes could not be opened".into()));
    };
    thread::scope(|scope| {
        // A shell that stops reading has failed, and says why on its own.
        scope.spawn(move || stdin.write_all(script.as_bytes()).ok());
        let message = scope.spawn(move || {
            let message = read_up_to(&mut stderr, MAX_MESSAGE);
            io::copy(&mut stderr, &mut io::sink()).and(message)
        });
        let (sender, receiver) = mpsc::channel();
        scope.spawn(move || {
            sender
                .send(read_up_to(stdout, limits.result.saturating_add(1)))
                .ok()
        });
        let output = match receiver.recv_timeout(limits.time) {
            Ok(Ok(output)) if output.len() as u64 > limits.result => {
                Err(Error::TooLarge(limits.result))
            }
            Ok(output) => output.map_err(engine),
            Err(RecvTimeoutError::Timeout) => Err(Error::TimedOut(limits.time)),
            Err(error) => Err(engine(error)),
        };
        if output.is_err() && kill_process_group(Pid::from_child(child), Signal::KILL).is_err() {
            child.kill().ok();
        }
        Ok((
            output?,
            message.join().ok().and_then(Result::ok).unwrap_or_default(),
        ))
    })
}

fn read_up_to(pipe: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.take(limit).read_to_end(&mut bytes).map(|_| bytes)
}

fn engine(cause: impl ToString) -> Error {
    Error::Engine(cause.to_string())
}

impl Finished {
    pub(crate) fn into_engine_error(self) -> Error {
        if self.message.is_empty() {
            engine(self.status)
        } else {
            Error::Engine(self.message)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_program_comes_with_the_command_that_installs_it() {
        let folder = tempfile::tempdir().unwrap();
        let error = Shell(folder.path().join("duckdb").into())
            .run_trusted("SELECT 1;")
            .unwrap_err();
        assert!(matches!(error, Error::Missing(_)), "{error}");
        assert!(error.hint().unwrap().contains("pip install duckdb-cli"));
        assert!(!error.is_bad_input());
    }

    /// The script sets no `memory_limit`, so only the cap from outside can stop it.
    #[cfg(target_os = "linux")]
    #[test]
    fn memory_is_capped_from_outside() {
        let limits = Limits {
            memory: 0,
            ..Limits::default()
        };
        let run = |length: u64| {
            let script = format!("SET threads = 1; SELECT strlen(repeat('x', {length}));");
            Shell::find()
                .run_confined(&script, limits)
                .expect("run `pip install duckdb-cli`")
        };
        assert!(run(1000).status.success());
        assert!(!run(2 * MEMORY_HEADROOM).status.success());
    }
}

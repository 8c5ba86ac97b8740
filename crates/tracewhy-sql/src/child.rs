//! Runs one script in DuckDB's shell, within limits that are kept from outside it.

use std::env;
use std::ffi::OsString;
use std::process::Command;
use std::time::Duration;

use tracewhy_child::Finished;

use crate::Error;

/// DuckDB counts only its own buffers against its limit. The hard cap leaves as much again for
/// the rest, and this for code, stacks and the allocator's reserves.
const MEMORY_HEADROOM: u64 = 1 << 30;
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

static BUNDLED: std::sync::OnceLock<OsString> = std::sync::OnceLock::new();

/// Names the DuckDB that was installed with tracewhy. It is preferred to one on the `PATH`.
pub fn bundle_duckdb(program: OsString) {
    BUNDLED.get_or_init(|| program);
}

/// The DuckDB program.
#[derive(Debug, Clone)]
pub(crate) struct Shell(OsString);

impl Shell {
    pub(crate) fn find() -> Self {
        let named = env::var_os("TRACEWHY_DUCKDB").filter(|path| !path.is_empty());
        Self(
            named
                .or_else(|| BUNDLED.get().cloned())
                .unwrap_or_else(|| "duckdb".into()),
        )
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
            Err(engine_error(finished))
        }
    }

    /// Runs a script that holds a user's query.
    pub(crate) fn run_confined(&self, script: &str, limits: Limits) -> Result<Finished, Error> {
        let kibibytes = limits
            .memory
            .saturating_mul(2)
            .saturating_add(MEMORY_HEADROOM)
            >> 10;
        // `ulimit` fails when a lower limit is already in force, which is as good.
        let caps = format!("ulimit -c 0; ulimit -d {kibibytes}");
        self.run(self.command(&caps), script, limits)
    }

    fn command(&self, first: &str) -> Command {
        let mut command = Command::new(&self.0);
        // Windows has no `ulimit`, so there DuckDB's own limit on memory is the only one.
        if cfg!(unix) {
            command = Command::new("/bin/sh");
            command
                .arg("-c")
                .arg(format!("{{ {first}; }} 2>/dev/null; exec \"$0\" \"$@\""))
                .arg(&self.0);
        }
        command.args(["-no-init", "-batch", "-bail"]);
        command.env("DUCKDB_AGENT_MODE", "0").env("TZ", "UTC");
        command
    }

    fn run(&self, mut command: Command, script: &str, limits: Limits) -> Result<Finished, Error> {
        let (time, output) = (limits.time, limits.result);
        let within = tracewhy_child::Limits { time, output };
        let is_missing = |code| NOT_RUNNABLE.contains(&code);
        match tracewhy_child::run(&mut command, script.into(), within) {
            Ok(finished) if finished.status.code().is_some_and(is_missing) => {
                Err(Error::Missing(self.0.to_string_lossy().into()))
            }
            Ok(finished) => Ok(finished),
            Err(tracewhy_child::Error::Start(_)) if cfg!(windows) => {
                Err(Error::Missing(self.0.to_string_lossy().into()))
            }
            Err(tracewhy_child::Error::TimedOut(time)) => Err(Error::TimedOut(time)),
            Err(tracewhy_child::Error::Flooded(bytes)) => Err(Error::TooLarge(bytes)),
            Err(error) => Err(Error::Engine(error.to_string())),
        }
    }
}

pub(crate) fn engine_error(finished: Finished) -> Error {
    match finished.message {
        message if message.is_empty() => Error::Engine(finished.status.to_string()),
        message if tracewhy_io::says_disk_full(&message) => Error::DiskFull(message),
        message => Error::Engine(message),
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

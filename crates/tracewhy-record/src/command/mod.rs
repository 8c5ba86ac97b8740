//! Runs the recorded command, and waits for what it started.

mod environment;

use std::ffi::OsString;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};

use crate::Error;
use crate::ledger::{Ledger, Notice};
use crate::signals::{self, Signals};

/// Time for a request that was sent at the last moment, by a sender that did not await the answer.
const SETTLE: Duration = Duration::from_millis(100);
/// How long to wait where the system does not say whether anything outlived the command.
const BLIND_LINGER: Duration = Duration::from_secs(1);
/// What shells add to the number of the signal that ended a command.
const SIGNALLED: i32 = 128;

/// Returns the command's exit status.
pub(crate) fn run(
    (program, arguments): (&OsString, &[OsString]),
    url: &str,
    linger: Duration,
    signals: &Signals,
    ledger: &Ledger,
) -> Result<u8, Error> {
    let mut command = Command::new(program);
    environment::direct(command.args(arguments), url, ledger);
    let sees_orphans = adopt_orphans();
    let failed = |cause| Error::Command(program.to_string_lossy().into(), cause);
    let pid = Pid::from_child(&command.spawn().map_err(failed)?);
    let status = loop {
        if let Some(status) = reap(pid).status {
            break status;
        }
        let origin = signals.next(Duration::MAX).filter(signals::is_for_command);
        if let Some(signal) = origin.and_then(|origin| Signal::from_named_raw(origin.signal)) {
            // Only this thread reaps, so the pid is still the command's, dead or alive.
            let _ = kill_process(pid, signal);
        }
    };
    thread::sleep(SETTLE);
    // The signal that ended the command must not also end the wait.
    while signals.next(Duration::ZERO).is_some() {}
    if reap(pid).has_children {
        (ledger.notify)(Notice::Lingering);
        if wait_while(linger, signals, || reap(pid).has_children) {
            ledger.warn(
                "processes that the command started are still running, and what they send from \
                 now on is lost; --linger sets how long to wait for them"
                    .into(),
            );
        }
        thread::sleep(SETTLE);
    } else if !sees_orphans {
        wait_while(linger.min(BLIND_LINGER), signals, || true);
    }
    Ok(status)
}

/// Returns whether `holds` still does, when time is up or the user asks to stop.
fn wait_while(patience: Duration, signals: &Signals, holds: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while holds() {
        let origin = signals.next(patience.saturating_sub(start.elapsed()));
        if origin.as_ref().is_none_or(signals::asks_to_stop) {
            return holds();
        }
    }
    false
}

struct Reaped {
    /// The command's, if it was among those that ended.
    status: Option<u8>,
    has_children: bool,
}

fn reap(command: Pid) -> Reaped {
    let mut status = None;
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, ended))) if pid == command => {
                let signalled = ended.terminating_signal().map(|signal| SIGNALLED + signal);
                status = ended.exit_status().or(signalled).map(|code| code as u8);
            }
            Ok(Some(_)) => {}
            left => {
                return Reaped {
                    status,
                    has_children: left.is_ok(),
                };
            }
        }
    }
}

/// Makes the processes that outlive the command our own children, so that we see them end.
#[cfg(target_os = "linux")]
fn adopt_orphans() -> bool {
    rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn adopt_orphans() -> bool {
    false
}

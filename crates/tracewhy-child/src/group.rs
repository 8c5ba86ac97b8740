//! All that a program starts, on Unix.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// A process group. Its leader waits on a pipe from this process, and kills the group when that closes.
pub(crate) struct Group(Child);

impl Group {
    pub(crate) fn new() -> io::Result<Self> {
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "read _; kill -KILL 0"]).process_group(0);
        leader.stdin(Stdio::piped()).stdout(Stdio::null());
        leader.stderr(Stdio::null()).spawn().map(Self)
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command
            .process_group(Pid::from_child(&self.0).as_raw_nonzero().get())
            .spawn()
    }

    /// The leader is not reaped before the group is dropped, so its id is still the group's.
    pub(crate) fn kill(&mut self) {
        kill_process_group(Pid::from_child(&self.0), Signal::KILL).ok();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        self.0.wait().ok();
    }
}

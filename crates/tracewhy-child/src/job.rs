//! All that a program starts, on Windows.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::process::{Child, Command};

use win32job::{ExtendedLimitInfo, Job};

/// A job object, whose processes the system ends when its handle is closed.
pub(crate) struct Group(Option<Job>);

impl Group {
    pub(crate) fn new() -> io::Result<Self> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close());
        job.map(|it| Self(Some(it))).map_err(io::Error::other)
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let child = command.spawn()?;
        // One that has ended already cannot join, and need not.
        self.0
            .iter()
            .for_each(|job| _ = job.assign_process(child.as_raw_handle() as isize));
        Ok(child)
    }

    pub(crate) fn kill(&mut self) {
        self.0 = None;
    }
}

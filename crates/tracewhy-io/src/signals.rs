//! Removing temporary files when a signal ends the process.

use std::{io, process, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

pub use crate::sys::is_ignored;

/// The signals that ask a process to stop.
pub const STOPPING: [i32; 4] = [SIGINT, SIGTERM, SIGQUIT, SIGHUP];

/// From now on, a signal that stops the process removes its temporary files first. The process still
/// ends by that signal, and one that is ignored, as under `nohup`, stays ignored.
///
/// A limit on the size of files becomes a write error like any other.
pub fn clean_up_on_stop() -> io::Result<()> {
    let caught = STOPPING.into_iter().chain([SIGXFSZ]);
    let caught: Vec<_> = caught.filter(|&signal| !is_ignored(signal)).collect();
    // The thread comes first: a signal that is caught with nobody to act on it would be lost.
    let (sender, receiver) = std::sync::mpsc::channel::<Signals>();
    thread::Builder::new()
        .name("signals".into())
        .spawn(move || {
            let mut signals = receiver.recv().ok()?;
            let signal = signals.forever().find(|it| STOPPING.contains(it))?;
            crate::temp::remove_all_and(|| end_by(signal));
            Some(())
        })?;
    sender.send(Signals::new(caught)?).ok();
    Ok(())
}

fn end_by(signal: i32) {
    // The first process of a container cannot be ended by a signal of its own.
    if process::id() != 1 {
        emulate_default_handler(signal).ok();
    }
    process::exit(128 + signal);
}

//! The signals that the process gets, as a channel.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{io, thread};

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGXFSZ};
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::iterator::{Handle, SignalsInfo};
use signal_hook::low_level::siginfo::Origin;
use tracewhy_io::signals::{STOPPING, is_ignored};

/// With SIGXFSZ caught, a limit on the size of files is a write error like any other.
const OTHERS: [i32; 4] = [SIGCHLD, SIGXFSZ, SIGUSR1, SIGUSR2];

pub(crate) struct Signals {
    received: Receiver<Origin>,
    handle: Handle,
}

impl Signals {
    pub(crate) fn catch() -> io::Result<Self> {
        let all = STOPPING.into_iter().chain(OTHERS);
        let wanted = all.filter(|&signal| signal != SIGHUP || !is_ignored(SIGHUP));
        let mut signals = SignalsInfo::<WithOrigin>::new(wanted)?;
        let handle = signals.handle();
        let (sender, received) = mpsc::channel();
        thread::Builder::new()
            .name("signals".into())
            .spawn(move || {
                signals
                    .forever()
                    .try_for_each(|signal| sender.send(signal).ok())
            })?;
        Ok(Self { received, handle })
    }

    pub(crate) fn next(&self, patience: Duration) -> Option<Origin> {
        self.received.recv_timeout(patience).ok()
    }

    pub(crate) fn wait_for_stop(&self) {
        self.received.iter().find(asks_to_stop);
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.handle.close();
    }
}

pub(crate) fn asks_to_stop(origin: &Origin) -> bool {
    STOPPING.contains(&origin.signal)
}

/// Whether the command needs to be sent this signal. Ctrl-C has already gone to it from the
/// terminal, and a second one would cut its last export short.
pub(crate) fn is_for_command(origin: &Origin) -> bool {
    match origin.signal {
        SIGCHLD | SIGXFSZ => false,
        SIGINT | SIGQUIT => origin.process.is_some(),
        _ => true,
    }
}

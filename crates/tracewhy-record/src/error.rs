//! Why a recording could not begin.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::path::PathBuf;

use crate::RecordOptions;

/// Why a recording could not begin.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An address cannot be bound.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// The folder cannot be made or written to.
    #[error("{}: cannot record there: {}", .0.display(), tracewhy_io::describe(.1))]
    Folder(PathBuf, io::Error),
    /// Another recorder has the folder.
    #[error("{}: another recorder is writing there", .0.display())]
    Held(PathBuf),
    /// The manifest's name is taken.
    #[error("{}: it is not the manifest of a recording", .0.display())]
    Foreign(PathBuf),
    /// The folder holds a recording of another version.
    #[error(transparent)]
    Version(tracewhy_input::Error),
    /// The limit on a request is more than readers take.
    #[error("a request cannot be larger than {} MiB", RecordOptions::MAX_REQUEST >> 20)]
    Limit,
    /// The command cannot be started.
    #[error("cannot run {0}: {1}")]
    Command(String, io::Error),
    /// A thread or a signal handler cannot be set up.
    #[error("cannot start the recorder: {0}")]
    Start(io::Error),
}

impl Error {
    /// What to do next.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Listen(_, cause) if cause.kind() == ErrorKind::AddrInUse => {
                "stop the collector or recorder that has the port, or choose another with \
                 --listen PORT; 0 takes any free one"
            }
            Self::Listen(..) => "give --listen an address of this machine, and a port above 1023",
            Self::Folder(..) => "give -o a folder that you can write to, on a disk with room",
            Self::Held(_) => "stop it (its pid is in endpoints.json), or give -o another folder",
            Self::Foreign(_) | Self::Version(_) => "give -o another folder",
            Self::Limit => "lower --max-request",
            Self::Command(..) => "check the command after --, and that it is on PATH",
            Self::Start(_) => "check the limits on processes and open files with ulimit -a",
        }
    }

    /// Whether the usage is at fault, rather than the machine.
    pub fn is_bad_input(&self) -> bool {
        use ErrorKind::{
            AddrNotAvailable, AlreadyExists, NotADirectory, NotFound, PermissionDenied,
        };
        match self {
            Self::Foreign(_) | Self::Version(_) | Self::Limit => true,
            Self::Listen(_, cause) => cause.kind() == AddrNotAvailable,
            Self::Folder(_, cause) => matches!(cause.kind(), AlreadyExists | NotADirectory),
            Self::Command(_, cause) => matches!(cause.kind(), NotFound | PermissionDenied),
            Self::Held(_) | Self::Start(_) => false,
        }
    }
}

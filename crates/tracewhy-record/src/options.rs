//! What the user can choose.

use std::ffi::OsString;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::time::Duration;

use crate::Error;

/// Where OTLP exporters send by default, over HTTP and over gRPC.
const STANDARD_PORTS: [u16; 2] = [4318, 4317];

/// How to record.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RecordOptions {
    /// Where to listen. Empty means OTLP's two ports on loopback or, with a command, a free one.
    pub listen: Vec<Address>,
    /// The program to record, and its arguments.
    pub command: Vec<OsString>,
    /// How long to wait for processes that outlive the command.
    pub linger: Duration,
    /// The most bytes in one request, both before and after decompression.
    pub max_request: usize,
    /// A file is closed once it has this many bytes.
    pub rotate_size: u64,
    /// A file is closed this long after it was begun.
    pub rotate_age: Duration,
}

impl Default for RecordOptions {
    fn default() -> Self {
        Self {
            listen: Vec::new(),
            command: Vec::new(),
            // Twice the delay after which SDKs send a batch.
            linger: Duration::from_secs(10),
            // As the OTLP specification recommends.
            max_request: 20 << 20,
            // A reader checks an open file first, which takes under a second at this size.
            rotate_size: 32 << 20,
            rotate_age: Duration::from_secs(600),
        }
    }
}

impl RecordOptions {
    /// Well within what readers hold as one message.
    pub(crate) const MAX_REQUEST: usize = 128 << 20;

    pub(crate) fn check(&self) -> Result<(), Error> {
        match self.max_request {
            ..=Self::MAX_REQUEST => Ok(()),
            _ => Err(Error::Limit),
        }
    }

    pub(crate) fn addresses(&self) -> Vec<Address> {
        let localhost = |port| Address { ip: None, port };
        match (&self.listen[..], &self.command[..]) {
            ([], []) => STANDARD_PORTS.map(localhost).into(),
            ([], _) => vec![localhost(0)],
            (chosen, _) => chosen.into(),
        }
    }
}

/// Where to listen, written `PORT`, `localhost:PORT` or `IP:PORT`. Port 0 is any free one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Address {
    /// None for the loopback addresses of both IPv4 and IPv6.
    pub(crate) ip: Option<IpAddr>,
    pub(crate) port: u16,
}

/// Text that is no [`Address`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("write a port, or an IP address and a port, as in 4318, 0.0.0.0:4318 or [::1]:0")]
#[non_exhaustive]
pub struct AddressError;

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        if let Ok(port) = text.strip_prefix("localhost:").unwrap_or(text).parse() {
            return Ok(Self { ip: None, port });
        }
        let address: SocketAddr = text.parse().map_err(|_| AddressError)?;
        Ok(Self {
            ip: Some(address.ip()),
            port: address.port(),
        })
    }
}

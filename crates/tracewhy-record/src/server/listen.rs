//! Binds the addresses.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};

use crate::{Address, Error};

/// How many ports that are free in IPv4 are tried in IPv6.
const TRIES: usize = 16;

#[derive(Default)]
pub(crate) struct Listeners {
    pub(super) sockets: Vec<TcpListener>,
    /// One for each address, as a sender on this machine would write it.
    pub(crate) urls: Vec<String>,
    pub(crate) beyond_loopback: Vec<SocketAddr>,
}

impl Listeners {
    pub(crate) fn bind(addresses: &[Address]) -> Result<Self, Error> {
        let mut all = Self::default();
        for address in addresses {
            let (mut bound, sockets) = match address.ip {
                None => bind_localhost(address.port, TRIES)?,
                Some(ip) => bind(ip, address.port).map(|(bound, socket)| (bound, vec![socket]))?,
            };
            if !bound.ip().to_canonical().is_loopback() {
                all.beyond_loopback.push(bound);
            }
            match bound.ip() {
                IpAddr::V4(Ipv4Addr::UNSPECIFIED) => bound.set_ip(Ipv4Addr::LOCALHOST.into()),
                IpAddr::V6(Ipv6Addr::UNSPECIFIED) => bound.set_ip(Ipv6Addr::LOCALHOST.into()),
                _ => {}
            }
            all.urls.push(format!("http://{bound}"));
            all.sockets.extend(sockets);
        }
        Ok(all)
    }
}

/// `localhost` may resolve to either address, so another program must not have the port on ::1.
fn bind_localhost(port: u16, tries: usize) -> Result<(SocketAddr, Vec<TcpListener>), Error> {
    let (bound, v4) = bind(Ipv4Addr::LOCALHOST.into(), port)?;
    match bind(Ipv6Addr::LOCALHOST.into(), bound.port()) {
        Ok((_, v6)) => Ok((bound, vec![v4, v6])),
        // The machine has no IPv6.
        Err(Error::Listen(_, cause)) if cause.kind() != ErrorKind::AddrInUse => {
            Ok((bound, vec![v4]))
        }
        Err(_) if port == 0 && tries > 1 => bind_localhost(port, tries - 1),
        Err(error) => Err(error),
    }
}

fn bind(ip: IpAddr, port: u16) -> Result<(SocketAddr, TcpListener), Error> {
    let address = SocketAddr::new(ip, port);
    let bound = TcpListener::bind(address).and_then(|socket| {
        socket.set_nonblocking(true)?;
        Ok((socket.local_addr()?, socket))
    });
    bound.map_err(|cause| Error::Listen(address, cause))
}

//! TCP and Unix sockets as one. None of them blocks once it is open.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener, TcpStream, ToSocketAddrs};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Address {
    Tcp(String, u16),
    Unix(PathBuf),
}

pub(super) trait Socket: Read + Write {}

impl<S: Read + Write> Socket for S {}

pub(super) enum Listener {
    Tcp(TcpListener),
    Unix(UnixListener, PathBuf),
}

impl Address {
    pub(super) fn listen(&self) -> io::Result<Listener> {
        let listener = match self {
            Self::Tcp(host, port) => Listener::Tcp(listen_tcp(host, *port)?),
            Self::Unix(path) => {
                if is_stale(path) {
                    fs::remove_file(path)?;
                }
                Listener::Unix(UnixListener::bind(path)?, path.clone())
            }
        };
        match &listener {
            Listener::Tcp(socket) => socket.set_nonblocking(true),
            Listener::Unix(socket, _) => socket.set_nonblocking(true),
        }?;
        Ok(listener)
    }

    pub(super) fn connect(&self, timeout: Duration) -> io::Result<Box<dyn Socket>> {
        let (host, port) = match self {
            Self::Unix(path) => return unix(UnixStream::connect(path)?),
            Self::Tcp(host, port) => (host.as_str(), *port),
        };
        let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
        for address in (host, port).to_socket_addrs()? {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, timeout));
        }
        tcp(outcome?)
    }
}

/// A machine's own name often resolves to loopback there, so a name listens on every interface.
fn listen_tcp(host: &str, port: u16) -> io::Result<TcpListener> {
    if host == "localhost" || host.parse::<IpAddr>().is_ok() {
        return TcpListener::bind((host, port));
    }
    match (host, port)
        .to_socket_addrs()?
        .any(|address| address.is_ipv4())
    {
        true => TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)),
        false => TcpListener::bind((Ipv6Addr::UNSPECIFIED, port)),
    }
}

/// Whether `path` is a socket that a killed process has left.
fn is_stale(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket())
        && UnixStream::connect(path).is_err_and(|e| e.kind() == io::ErrorKind::ConnectionRefused)
}

fn tcp(socket: TcpStream) -> io::Result<Box<dyn Socket>> {
    socket.set_nonblocking(true)?;
    Ok(Box::new(socket))
}

fn unix(socket: UnixStream) -> io::Result<Box<dyn Socket>> {
    socket.set_nonblocking(true)?;
    Ok(Box::new(socket))
}

impl Listener {
    pub(super) fn accept(&self) -> io::Result<Box<dyn Socket>> {
        match self {
            Self::Tcp(listener) => tcp(listener.accept()?.0),
            Self::Unix(listener, _) => unix(listener.accept()?.0),
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Self::Unix(_, path) = self {
            let _ = fs::remove_file(path);
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(host, port) if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp(host, port) => write!(f, "{host}:{port}"),
            Self::Unix(path) => path.display().fmt(f),
        }
    }
}

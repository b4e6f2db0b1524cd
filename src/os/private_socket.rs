//! The two ends of a socket that only its owner can use.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use socket2::{Domain, SockAddr, Socket, Type};

use super::socket::with_address;

pub fn bind_private(address: &Path) -> io::Result<UnixListener> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.bind(&SockAddr::unix(address)?)?;
    // Before it listens, so that there is no moment in which others could connect.
    fs::set_permissions(address, Permissions::from_mode(0o600))?;
    socket.listen(libc::SOMAXCONN)?;
    Ok(socket.into())
}

/// Never waits, as a plain connect would once the queue of a hung daemon is full.
pub fn connect_at_once(path: &Path) -> io::Result<UnixStream> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    with_address(path, |address| socket.connect(&SockAddr::unix(address)?))?;
    socket.set_nonblocking(false)?;
    Ok(socket.into())
}

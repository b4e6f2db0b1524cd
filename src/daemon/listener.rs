//! A socket that only its owner can use, with a thread for each connection.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, ensure};
use rustix::fs::Mode;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use crate::socket::with_address;

/// The wait for a descriptor or a thread to come free.
const BACK_OFF: Duration = Duration::from_millis(50);

/// The socket file goes when this is dropped.
pub struct Listener {
    path: PathBuf,
    socket: Arc<UnixListener>,
}

fn bind_private(address: &Path) -> io::Result<UnixListener> {
    let (family, kind) = (AddressFamily::UNIX, SocketType::STREAM);
    let socket = rustix::net::socket_with(family, kind, SocketFlags::CLOEXEC, None)?;
    // Before the bind, so that there is no moment in which others could connect.
    rustix::fs::fchmod(&socket, Mode::RUSR | Mode::WUSR)?;
    rustix::net::bind(&socket, &SocketAddrUnix::new(address)?)?;
    fs::set_permissions(address, Permissions::from_mode(0o600))?;
    rustix::net::listen(&socket, libc::SOMAXCONN)?;
    Ok(socket.into())
}

impl Listener {
    /// Clients can connect from now on, and are answered after [`Listener::serve`].
    pub fn bind(path: &Path) -> anyhow::Result<Self> {
        let shown = path.display();
        if let Ok(found) = path.symlink_metadata() {
            let stale = found.file_type().is_socket()
                && with_address(path, |address| UnixStream::connect(address)).is_err();
            ensure!(stale, "{shown} is taken; remove it, or choose another --socket");
            fs::remove_file(path).with_context(|| format!("cannot replace {shown}"))?;
        }
        let socket = with_address(path, bind_private);
        let socket = socket.with_context(|| format!("cannot listen on {shown}"))?;
        Ok(Self { path: path.to_owned(), socket: Arc::new(socket) })
    }

    pub fn serve(&self, serve: impl Fn(&UnixStream) -> io::Result<()> + Send + Sync + 'static) {
        let (socket, serve) = (self.socket.clone(), Arc::new(serve));
        thread::spawn(move || {
            for stream in socket.incoming() {
                let serve = serve.clone();
                let spawn = |stream| thread::Builder::new().spawn(move || serve(&stream));
                if let Err(error) = stream.and_then(spawn) {
                    log::warn!("a connection was not accepted: {error}");
                    thread::sleep(BACK_OFF);
                }
            }
        });
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

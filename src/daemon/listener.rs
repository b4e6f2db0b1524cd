//! A socket that only its owner can use, with a thread for each connection.

use std::fs::{self};
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, ensure};
use parking_lot::Mutex;

use crate::os::acceptor::Acceptor;
use crate::os::connections::{Connection, Connections};
use crate::os::places::Inode;
use crate::os::private_socket::bind_private;
use crate::os::socket::with_address;

type Serve = Arc<dyn Fn(&Connection) -> io::Result<()> + Send + Sync>;

/// The file of each live [`Listener`].
static BOUND: Mutex<Vec<SocketFile>> = Mutex::new(Vec::new());

#[derive(Clone, PartialEq)]
struct SocketFile {
    path: PathBuf,
    inode: Option<Inode>,
}

impl SocketFile {
    fn is_in_place(&self) -> bool {
        self.inode.is_some() && Inode::at(&self.path) == self.inode
    }

    fn remove(&self) {
        if self.is_in_place() {
            _ = fs::remove_file(&self.path);
        }
    }
}

/// The socket file goes when this is dropped, unless it is another daemon's by then.
pub struct Listener {
    file: SocketFile,
    /// Until it is served.
    socket: Option<UnixListener>,
    connections: Arc<Connections>,
    serve: Option<Serve>,
    accepting: Option<Acceptor>,
}

impl Listener {
    /// Clients can connect from now on, and are answered after [`Listener::serve`].
    pub fn bind(path: &Path, connections: &Arc<Connections>) -> anyhow::Result<Self> {
        let shown = path.display();
        if let Ok(found) = path.symlink_metadata() {
            let stale = found.file_type().is_socket() && falls_silent(path);
            ensure!(stale, "{shown} is taken; remove it, or choose another --socket");
            fs::remove_file(path).with_context(|| format!("cannot replace {shown}"))?;
        }
        let socket = with_address(path, bind_private);
        let socket = socket.with_context(|| format!("cannot listen on {shown}"))?;
        let file = SocketFile { path: path.to_owned(), inode: Inode::at(path) };
        BOUND.lock().push(file.clone());
        Ok(Self {
            file,
            socket: Some(socket),
            connections: connections.clone(),
            serve: None,
            accepting: None,
        })
    }

    pub fn serve(
        &mut self,
        serve: impl Fn(&Connection) -> io::Result<()> + Send + Sync + 'static,
    ) -> io::Result<()> {
        self.serve = Some(Arc::new(serve));
        self.accept()
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// Listens anew if the socket file has gone.
    pub fn restore(&mut self) -> anyhow::Result<()> {
        if !self.file.is_in_place() {
            let mut new = Self::bind(self.path(), &self.connections)?;
            new.serve = self.serve.clone();
            new.accept()?;
            self.accepting.take().into_iter().for_each(Acceptor::stop);
            *self = new;
        }
        Ok(())
    }

    /// Takes no more connections, until [`Listener::restore`]. Those that have come are served.
    pub fn pause(&mut self) {
        self.unbind();
        self.accepting.take().into_iter().for_each(Acceptor::stop);
    }

    /// It forgets the inode, whose number the next socket at this path may get.
    fn unbind(&mut self) {
        BOUND.lock().extract_if(.., |file| *file == self.file).for_each(|file| file.remove());
        self.file.inode = None;
    }

    fn accept(&mut self) -> io::Result<()> {
        let Some(serve) = self.serve.clone() else { return Ok(()) };
        let connections = self.connections.clone();
        let take = move |stream| {
            let (connection, serve) = (connections.add(stream), serve.clone());
            thread::Builder::new().spawn(move || serve(&connection)).map(drop)
        };
        self.accepting =
            self.socket.take().map(|socket| Acceptor::start(socket, take)).transpose()?;
        Ok(())
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.unbind();
    }
}

/// Whether nobody listens there. A child that a killed daemon was just starting may still do so
/// for a moment after it has let go of the store's lock.
fn falls_silent(path: &Path) -> bool {
    const ATTEMPTS: usize = 20;
    (0..ATTEMPTS).any(|attempt| {
        thread::sleep(Duration::from_millis(if attempt == 0 { 0 } else { 50 }));
        with_address(path, |address| UnixStream::connect(address)).is_err()
    })
}

/// For an exit that drops nothing.
pub fn remove_all_sockets() {
    BOUND.lock().drain(..).for_each(|file| file.remove());
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On ext4 the new socket gets the old one's inode number.
    #[test]
    fn it_is_reachable_after_a_pause() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let mut listener = Listener::bind(&path, &Connections::new()).unwrap();
        listener.serve(|_| Ok(())).unwrap();
        for _ in 0..10 {
            listener.pause();
            assert!(!path.exists());
            listener.restore().unwrap();
            assert!(path.exists());
        }
        drop(listener);
        assert!(!path.exists());
    }
}

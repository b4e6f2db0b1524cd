//! A thread that takes a socket's connections, and can be stopped. On a Mac, shutting a socket down
//! does not end a wait in `accept`.

use std::io::{self, ErrorKind, PipeWriter, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{Shutdown, shutdown};

/// The wait for a descriptor or a thread to come free.
const BACK_OFF: Duration = Duration::from_millis(50);

pub struct Acceptor {
    socket: Arc<UnixListener>,
    stop: PipeWriter,
    thread: JoinHandle<()>,
}

impl Acceptor {
    pub fn start(
        socket: UnixListener,
        take: impl Fn(UnixStream) -> io::Result<()> + Send + 'static,
    ) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let (socket, (stopped, stop)) = (Arc::new(socket), io::pipe()?);
        let listener = socket.clone();
        let thread = thread::Builder::new().spawn(move || {
            let mut is_last = false;
            while !is_last {
                let mut sources =
                    [PollFd::new(&*listener, PollFlags::IN), PollFd::new(&stopped, PollFlags::IN)];
                is_last = poll(&mut sources, None).is_ok() && !sources[1].revents().is_empty();
                if let Err(error) = take_waiting(&listener, &take) {
                    log::warn!("a connection was not accepted: {error}");
                    thread::sleep(BACK_OFF);
                }
            }
        })?;
        Ok(Self { socket, stop, thread })
    }

    /// Returns once the connections that have come were taken.
    pub fn stop(mut self) {
        // Where this works, no connection can slip in after the last look.
        _ = shutdown(&self.socket, Shutdown::Read);
        _ = self.stop.write_all(b"x");
        _ = self.thread.join();
    }
}

fn take_waiting(
    socket: &UnixListener,
    take: impl Fn(UnixStream) -> io::Result<()>,
) -> io::Result<()> {
    loop {
        match socket.accept() {
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::InvalidInput) =>
            {
                return Ok(());
            }
            accepted => {
                let (stream, _) = accepted?;
                // On a Mac it inherits the listener's mode.
                stream.set_nonblocking(false)?;
                take(stream)?;
            }
        }
    }
}

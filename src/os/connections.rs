//! The connections to a daemon's sockets, so that it can tell when nobody needs it.

use std::net::Shutdown;
use std::ops::Deref;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::sys::{SHUTDOWN_DISCARDS, peer_id};

/// A client that has just connected is about to ask for something.
const YOUNG: Duration = Duration::from_secs(2);

pub struct Connections {
    open: Mutex<Vec<Weak<Connection>>>,
    last_use: Mutex<Instant>,
}

pub struct Connection {
    stream: UnixStream,
    /// The process at the other end. A Mac tells that only until it hangs up.
    pub peer: Option<u32>,
    opened: Instant,
    is_answering: AtomicBool,
    all: Arc<Connections>,
}

/// A request is being answered until this is dropped.
pub struct Answering<'a> {
    connection: &'a Connection,
    is_use: bool,
}

impl Connections {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { open: Mutex::default(), last_use: Mutex::new(Instant::now()) })
    }

    pub fn add(self: &Arc<Self>, stream: UnixStream) -> Arc<Connection> {
        let (opened, is_answering) = (Instant::now(), AtomicBool::new(false));
        let peer = peer_id(&stream);
        let connection =
            Arc::new(Connection { stream, peer, opened, is_answering, all: self.clone() });
        let mut open = self.open.lock();
        open.retain(|it| it.strong_count() > 0);
        open.push(Arc::downgrade(&connection));
        connection
    }

    fn open(&self) -> Vec<Arc<Connection>> {
        self.open.lock().iter().filter_map(Weak::upgrade).collect()
    }

    pub fn note_use(&self) {
        *self.last_use.lock() = Instant::now();
    }

    pub fn unused_for(&self) -> Duration {
        self.last_use.lock().elapsed()
    }

    /// Whether some client waits for an answer, or has only just come.
    pub fn are_busy(&self) -> bool {
        let is_busy = |it: &Connection| it.is_answering.load(SeqCst) || it.opened.elapsed() < YOUNG;
        self.open().iter().any(|it| is_busy(it) && !it.is_abandoned())
    }

    /// What a client has sent so far is still answered. A later send fails, so that it knows to
    /// connect anew. A Mac instead drops what it has not handed over, so there a connection is spared
    /// while it has some, and this must be called again.
    pub fn stop_reading(&self) {
        let is_spared = |it: &Connection| SHUTDOWN_DISCARDS && !it.poll(PollFlags::IN).is_empty();
        for connection in self.open().iter().filter(|it| !is_spared(it)) {
            _ = connection.stream.shutdown(Shutdown::Read);
        }
    }

    /// After [`Connections::stop_reading`], whether every answer has been sent.
    pub fn have_ended(&self) -> bool {
        self.open().iter().all(|it| it.is_abandoned())
    }
}

impl Connection {
    /// `is_use` is false for a request that only looks whether the daemon is there.
    pub fn answering(&self, is_use: bool) -> Answering<'_> {
        self.is_answering.store(true, SeqCst);
        Answering { connection: self, is_use }
    }

    /// Whether the client has gone, which a thread that waits for news to send does not notice.
    fn is_abandoned(&self) -> bool {
        // On a Mac, a question about reading would count a client that has only stopped sending.
        self.poll(PollFlags::OUT).intersects(PollFlags::HUP | PollFlags::ERR)
    }

    fn poll(&self, wanted: PollFlags) -> PollFlags {
        let mut watched = [PollFd::new(&self.stream, wanted)];
        poll(&mut watched, Some(&Timespec::default()))
            .map_or(PollFlags::empty(), |_| watched[0].revents())
    }
}

impl Deref for Connection {
    type Target = UnixStream;

    fn deref(&self) -> &UnixStream {
        &self.stream
    }
}

impl Drop for Answering<'_> {
    fn drop(&mut self) {
        if self.is_use {
            self.connection.all.note_use();
        }
        self.connection.is_answering.store(false, SeqCst);
    }
}

//! Watching files, with inotify. Whoever waits for events sleeps in `poll`, and so uses no CPU.

use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;
use std::{fmt, io, thread};

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::fs::inotify::{self, CreateFlags};
pub use rustix::fs::inotify::{ReadFlags, WatchFlags};
use rustix::io::Errno;

/// Any change to what a folder holds.
pub const CHANGES: WatchFlags = WatchFlags::CLOSE_WRITE
    .union(WatchFlags::MODIFY)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE);

/// Why inotify refused. Its two limits fail with errors that suggest other causes.
#[derive(Debug)]
pub struct Refusal(Errno);

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limit = match self.0 {
            Errno::NOSPC => "watches",
            Errno::MFILE => "instances",
            other => return other.fmt(f),
        };
        write!(
            f,
            "there are too many inotify {limit}; raise fs.inotify.max_user_{limit} with sysctl"
        )
    }
}

impl std::error::Error for Refusal {}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WatchId(i32);

pub struct Event {
    pub watch: WatchId,
    pub flags: ReadFlags,
    /// The two halves of a rename share one. Otherwise it is 0.
    pub cookie: u32,
    /// Empty if it is about the watched thing itself.
    pub name: OsString,
}

/// A set of watches, and the queue of their events.
pub struct Watcher(OwnedFd);

impl Watcher {
    pub fn new() -> Result<Arc<Self>, Refusal> {
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map_err(Refusal)?;
        Ok(Arc::new(Self(queue)))
    }

    /// A file or folder that is watched already keeps its id.
    pub fn add(&self, path: impl AsRef<Path>, events: WatchFlags) -> Result<WatchId, Refusal> {
        inotify::add_watch(&self.0, path.as_ref(), events).map(WatchId).map_err(Refusal)
    }

    pub fn remove(&self, watch: WatchId) {
        // It fails only if the kernel has removed it already.
        _ = inotify::remove_watch(&self.0, watch.0);
    }

    /// All that has happened since the last call. It never waits.
    pub fn take_events(&self) -> Vec<Event> {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = inotify::Reader::new(&self.0, &mut buffer);
        let mut events = Vec::new();
        while let Ok(event) = reader.next() {
            let name = event.file_name().map_or(&[][..], |name| name.to_bytes());
            events.push(Event {
                watch: WatchId(event.wd()),
                flags: event.events(),
                cookie: event.cookie(),
                name: OsStr::from_bytes(name).to_owned(),
            });
        }
        events
    }
}

/// Wakes a thread when a watcher has events, when another thread asks, or to stop.
pub struct Waker {
    woken: OwnedFd,
    watcher: Option<Arc<Watcher>>,
    stopped: AtomicBool,
}

impl Waker {
    pub fn new(watcher: Option<Arc<Watcher>>) -> io::Result<Self> {
        let woken = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        Ok(Self { woken, watcher, stopped: AtomicBool::new(false) })
    }

    pub fn wake(&self) {
        _ = rustix::io::write(&self.woken, &1u64.to_ne_bytes());
    }

    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
        self.wake();
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(SeqCst)
    }

    /// Sleeps until something happens or `deadline` passes. Says whether it was woken, and
    /// nothing once stopped.
    pub fn wait(&self, deadline: Option<Instant>) -> Option<bool> {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timeout = left.and_then(|left| Timespec::try_from(left).ok());
        let sources = [&self.woken].into_iter().chain(self.watcher.as_ref().map(|it| &it.0));
        let mut sources = Vec::from_iter(sources.map(|fd| PollFd::new(fd, PollFlags::IN)));
        // An interrupted wait only costs an empty round.
        _ = poll(&mut sources, timeout.as_ref());
        let woken = rustix::io::read(&self.woken, &mut [0; 8]).is_ok();
        (!self.is_stopped()).then_some(woken)
    }
}

/// A thread that hands on a watcher's events, until this is dropped.
pub struct WatchThread(Arc<Waker>);

impl WatchThread {
    pub fn spawn(
        watcher: Arc<Watcher>,
        mut handle: impl FnMut(&[Event]) + Send + 'static,
    ) -> io::Result<Self> {
        let waker = Arc::new(Waker::new(Some(watcher.clone()))?);
        let stopper = Self(waker.clone());
        thread::Builder::new().name("watch".into()).spawn(move || {
            while waker.wait(None).is_some() {
                handle(&watcher.take_events());
            }
        })?;
        Ok(stopper)
    }
}

impl Drop for WatchThread {
    fn drop(&mut self) {
        self.0.stop();
    }
}

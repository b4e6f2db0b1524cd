//! Watching files, with inotify. Whoever waits for events sleeps, and so uses no CPU.

mod instance;

use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
pub use rustix::fs::inotify::{ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::alarm::Alarm;
use instance::Instance;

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

#[derive(Clone, PartialEq)]
pub struct Event {
    pub watch: WatchId,
    pub flags: ReadFlags,
    /// The two halves of a rename share one. Otherwise it is 0.
    pub cookie: u32,
    /// Empty if it is about the watched thing itself.
    pub name: OsString,
}

/// A set of watches, and the queue of their events.
pub struct Watcher {
    instance: &'static Instance,
    id: usize,
}

impl Watcher {
    pub fn new() -> Result<Arc<Self>, Refusal> {
        let instance = Instance::shared().map_err(Refusal)?;
        Ok(Arc::new(Self { instance, id: instance.add_watcher() }))
    }

    /// A file or folder that is watched already keeps its id.
    pub fn add(&self, path: impl AsRef<Path>, events: WatchFlags) -> Result<WatchId, Refusal> {
        self.instance.add_watch(self.id, path.as_ref(), events).map_err(Refusal)
    }

    pub fn remove(&self, watch: WatchId) {
        self.instance.remove_watch(self.id, watch);
    }

    /// All that has happened since the last call. It never waits.
    pub fn take_events(&self) -> Vec<Event> {
        self.instance.take_events(self.id)
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.instance.remove_watcher(self.id);
    }
}

/// Wakes a thread when a watcher has events, when another thread asks, or to stop.
pub struct Waker {
    signal: Arc<(Mutex<Signals>, Condvar)>,
    watcher: Option<Arc<Watcher>>,
    stopped: AtomicBool,
}

#[derive(Default)]
struct Signals {
    is_woken: bool,
    has_events: bool,
}

impl Waker {
    pub fn new(watcher: Option<Arc<Watcher>>) -> Self {
        let signal = Arc::<(Mutex<Signals>, Condvar)>::default();
        if let Some(watcher) = &watcher {
            let signal = signal.clone();
            watcher.instance.on_events(watcher.id, move || {
                signal.0.lock().has_events = true;
                signal.1.notify_all();
            });
        }
        Self { signal, watcher, stopped: AtomicBool::new(false) }
    }

    pub fn wake(&self) {
        self.signal.0.lock().is_woken = true;
        self.signal.1.notify_all();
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
        let (signals, changed) = &*self.signal;
        // Another thread may have taken the events that were signalled.
        signals.lock().has_events = false;
        let has_events = self.watcher.as_ref().is_some_and(|it| it.instance.has_events(it.id));
        let is_quiet = |it: &mut Signals| !(has_events || it.has_events || it.is_woken);
        let mut signals = signals.lock();
        match deadline {
            Some(deadline) => _ = changed.wait_while_until(&mut signals, is_quiet, deadline),
            None => changed.wait_while(&mut signals, is_quiet),
        }
        let is_woken = std::mem::take(&mut signals.is_woken);
        (!self.is_stopped()).then_some(is_woken)
    }
}

/// Hands on a watcher's events in the background, until this is dropped.
pub struct Watching(Arc<Alarm>);

impl Watching {
    pub fn start(watcher: Arc<Watcher>, handle: impl Fn(&[Event]) + Send + Sync + 'static) -> Self {
        let alarm = Arc::<Alarm>::default();
        let ringer = alarm.clone();
        watcher.instance.on_events(watcher.id, move || ringer.set(Duration::ZERO));
        alarm.on_ring(move || {
            let events = watcher.take_events();
            if !events.is_empty() {
                handle(&events);
            }
        });
        Self(alarm)
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        self.0.stop();
    }
}

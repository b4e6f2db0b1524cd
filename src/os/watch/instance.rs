//! The process's one inotify instance, which all watchers share. Linux gives a user only 128 by
//! default, for all programs together.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;
use std::thread;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::{Errno, Result};

use super::{Event, WatchId};

/// As in the kernel, a watcher with more is told that events were lost.
const MAX_QUEUED: usize = 16_384;
/// What a watcher gets without asking.
const ALWAYS: ReadFlags = ReadFlags::IGNORED.union(ReadFlags::UNMOUNT);
const NO_WATCH: WatchId = WatchId(-1);

pub struct Instance {
    fd: OwnedFd,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    queues: HashMap<usize, Queue>,
    /// The watchers of each watch, with the events that each wants.
    watches: HashMap<WatchId, HashMap<usize, WatchFlags>>,
    next_watcher: usize,
}

#[derive(Default)]
struct Queue {
    events: Vec<Event>,
    /// Called with the state locked, when the queue is no longer empty.
    notify: Option<Box<dyn Fn() + Send>>,
}

impl Queue {
    fn push(&mut self, mut event: Event) {
        if self.events.len() >= MAX_QUEUED {
            let flags = ReadFlags::QUEUE_OVERFLOW;
            event = Event { watch: NO_WATCH, flags, cookie: 0, name: Default::default() };
        }
        if self.events.last() != Some(&event) {
            self.events.push(event);
        }
        if let Some(notify) = self.notify.as_ref().filter(|_| self.events.len() == 1) {
            notify();
        }
    }
}

impl Instance {
    /// If the kernel refuses, the next call tries again.
    pub fn shared() -> Result<&'static Self> {
        static SHARED: OnceLock<Instance> = OnceLock::new();
        static HAS_THREAD: Mutex<bool> = Mutex::new(false);
        let mut has_thread = HAS_THREAD.lock();
        let instance = match SHARED.get() {
            Some(instance) => instance,
            None => {
                let fd = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
                SHARED.get_or_init(|| Self { fd, state: Mutex::default() })
            }
        };
        if !*has_thread {
            let thread = thread::Builder::new().name("watch".into());
            thread.spawn(|| instance.listen()).map_err(|_| Errno::AGAIN)?;
            *has_thread = true;
        }
        Ok(instance)
    }

    fn listen(&self) {
        loop {
            // An interrupted wait only costs an empty round.
            _ = poll(&mut [PollFd::new(&self.fd, PollFlags::IN)], None);
            self.distribute(&mut self.state.lock());
        }
    }

    /// Moves the kernel's events to the queues of those who want them.
    fn distribute(&self, State { queues, watches, .. }: &mut State) {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = inotify::Reader::new(&self.fd, &mut buffer);
        while let Ok(raw) = reader.next() {
            let name = OsStr::from_bytes(raw.file_name().map_or(&[], |name| name.to_bytes()));
            let (watch, flags) = (WatchId(raw.wd()), raw.events());
            let event = Event { watch, flags, cookie: raw.cookie(), name: name.to_owned() };
            let wants =
                |wanted: &WatchFlags| flags.intersects(ALWAYS) || flags.bits() & wanted.bits() != 0;
            for (id, queue) in queues.iter_mut() {
                let wanted = watches.get(&watch).and_then(|watchers| watchers.get(id));
                if flags.contains(ReadFlags::QUEUE_OVERFLOW) || wanted.is_some_and(wants) {
                    queue.push(event.clone());
                }
            }
            if flags.contains(ReadFlags::IGNORED) {
                watches.remove(&watch);
            }
        }
    }

    pub fn add_watcher(&self) -> usize {
        let state = &mut *self.state.lock();
        state.next_watcher += 1;
        state.queues.insert(state.next_watcher, Queue::default());
        state.next_watcher
    }

    pub fn remove_watcher(&self, watcher: usize) {
        let mut state = self.state.lock();
        for watch in Vec::from_iter(state.watches.keys().copied()) {
            self.leave(&mut state, watcher, watch);
        }
        let queue = state.queues.remove(&watcher);
        drop((state, queue));
    }

    pub fn add_watch(&self, watcher: usize, path: &Path, events: WatchFlags) -> Result<WatchId> {
        let mut state = self.state.lock();
        // What has happened so far is only for those who watched it then.
        self.distribute(&mut state);
        let watch = WatchId(inotify::add_watch(&self.fd, path, events | WatchFlags::MASK_ADD)?);
        state.watches.entry(watch).or_default().insert(watcher, events);
        Ok(watch)
    }

    pub fn remove_watch(&self, watcher: usize, watch: WatchId) {
        self.leave(&mut self.state.lock(), watcher, watch);
    }

    fn leave(&self, state: &mut State, watcher: usize, watch: WatchId) {
        let Some(watchers) = state.watches.get_mut(&watch) else { return };
        if watchers.remove(&watcher).is_some() && watchers.is_empty() {
            state.watches.remove(&watch);
            // It fails only if the kernel has removed it already.
            _ = inotify::remove_watch(&self.fd, watch.0);
        }
    }

    /// `notify` may only take note, and is also called for the events that wait already.
    pub fn on_events(&self, watcher: usize, notify: impl Fn() + Send + 'static) {
        if let Some(queue) = self.state.lock().queues.get_mut(&watcher) {
            if !queue.events.is_empty() {
                notify();
            }
            queue.notify = Some(Box::new(notify));
        }
    }

    pub fn has_events(&self, watcher: usize) -> bool {
        self.state.lock().queues.get(&watcher).is_some_and(|queue| !queue.events.is_empty())
    }

    /// With those that the thread has not got to yet, so that a caller sees its own last write.
    pub fn take_events(&self, watcher: usize) -> Vec<Event> {
        let mut state = self.state.lock();
        self.distribute(&mut state);
        state.queues.get_mut(&watcher).map(|it| std::mem::take(&mut it.events)).unwrap_or_default()
    }
}

//! The process's one inotify instance, which all watchers share. Linux gives a user only 128 by
//! default, for all programs together.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::thread;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::{Errno, Result};

use crate::os::watch::{Change, Event, Queue, Wanted, WatchId};

const FLAGS: [(Change, WatchFlags); 8] = [
    (Change::Created, WatchFlags::CREATE),
    (Change::Writing, WatchFlags::MODIFY),
    (Change::Saved, WatchFlags::CLOSE_WRITE),
    (Change::Attributes, WatchFlags::ATTRIB),
    (Change::Arrived, WatchFlags::MOVED_TO),
    (Change::Left, WatchFlags::MOVED_FROM),
    (Change::Removed, WatchFlags::DELETE),
    (Change::Moved, WatchFlags::MOVE_SELF),
];

pub struct Instance {
    fd: OwnedFd,
    watches: Mutex<Watches>,
}

/// The queues of each watch, with what each wants.
type Watches = HashMap<WatchId, Vec<(Arc<Queue>, Wanted)>>;

fn change_of(flags: ReadFlags) -> Change {
    if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
        return Change::Lost;
    } else if flags.contains(ReadFlags::CREATE | ReadFlags::ISDIR) {
        return Change::Arrived;
    }
    let found = FLAGS.iter().find(|(_, flag)| flag.bits() & flags.bits() != 0);
    found.map_or(Change::Ended, |(change, _)| *change)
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
                SHARED.get_or_init(|| Self { fd, watches: Mutex::default() })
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
            self.distribute(&mut self.watches.lock());
        }
    }

    /// With the events that the thread has not got to yet, and never with half of a rename.
    pub fn take(&self, queue: &Queue) -> Vec<Event> {
        let mut watches = self.watches.lock();
        self.distribute(&mut watches);
        queue.take()
    }

    /// Moves the kernel's events to the queues of those who want them.
    fn distribute(&self, watches: &mut Watches) {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = inotify::Reader::new(&self.fd, &mut buffer);
        while let Ok(raw) = reader.next() {
            let name = OsStr::from_bytes(raw.file_name().map_or(&[], |name| name.to_bytes()));
            let (watch, change) = (WatchId(raw.wd()), change_of(raw.events()));
            let event = Event {
                watch,
                change,
                rename: raw.cookie(),
                name: name.to_owned(),
                is_surveyed: false,
            };
            if change == Change::Lost {
                watches.values().flatten().for_each(|(queue, _)| queue.push(event.clone()));
            }
            for (queue, wanted) in watches.get(&watch).into_iter().flatten() {
                if change == Change::Ended || wanted.contains(&change) {
                    queue.push(event.clone());
                }
            }
            if change == Change::Ended {
                watches.remove(&watch);
            }
        }
    }

    pub fn add(&self, queue: &Arc<Queue>, path: &Path, wanted: Wanted) -> Result<WatchId> {
        let mut watches = self.watches.lock();
        // What has happened so far is only for those who watched it then.
        self.distribute(&mut watches);
        let flags = FLAGS.iter().filter(|(change, _)| wanted.contains(change));
        let flags = flags.fold(WatchFlags::MASK_ADD, |all, (_, flag)| all | *flag);
        let watch = WatchId(inotify::add_watch(&self.fd, path, flags)?);
        let queues = watches.entry(watch).or_default();
        queues.retain(|(other, _)| !Arc::ptr_eq(other, queue));
        queues.push((queue.clone(), wanted));
        Ok(watch)
    }

    /// With `None`, all of that queue's.
    pub fn remove(&self, queue: &Arc<Queue>, only: Option<WatchId>) {
        let mut watches = self.watches.lock();
        let chosen = only.map_or_else(|| watches.keys().copied().collect(), |watch| vec![watch]);
        for watch in chosen {
            let Some(queues) = watches.get_mut(&watch) else { continue };
            queues.retain(|(other, _)| !Arc::ptr_eq(other, queue));
            if queues.is_empty() {
                watches.remove(&watch);
                // It fails only if the kernel has removed it already.
                _ = inotify::remove_watch(&self.fd, watch.0);
            }
        }
    }
}

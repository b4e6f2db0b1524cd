//! Hears of the store's records, and has the kernel forget what they outdate.
//!
//! The kernel may hold a folder's lock while it waits for a reply, and an invalidation needs that
//! lock. So one is never sent from a thread that owes a reply, nor with `fs` or the writer held.

use std::collections::HashSet;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use fuser::{INodeNo, Notifier};
use parking_lot::Mutex;

use super::fs::{SharedFs, Stale};
use crate::os::alarm::Alarm;
use crate::store::{Awaited, Committed, Subscriber, Via};

/// When the background thread invalidates for a commit whose own thread has not.
const FALLBACK_DELAY: Duration = Duration::from_millis(5);
/// Lets a run of edits to one file cost its watchers one event.
const WATCH_DELAY: Duration = Duration::from_millis(20);

pub struct Invalidator {
    fs: Arc<SharedFs>,
    pub kernel: OnceLock<Notifier>,
    /// These wake the threads in `background.rs`.
    pub chores_alarm: Alarm,
    pub watch_alarm: Alarm,
    /// Held while invalidating, so that a second caller returns only once the first is done.
    invalidation: Mutex<()>,
    waiting: Mutex<Vec<Sender<()>>>,
}

impl Invalidator {
    pub fn new(fs: Arc<SharedFs>) -> Self {
        Self {
            fs,
            kernel: OnceLock::new(),
            chores_alarm: Alarm::default(),
            watch_alarm: Alarm::default(),
            invalidation: Mutex::default(),
            waiting: Mutex::default(),
        }
    }

    /// The channel closes once the kernel has forgotten what is stale now.
    pub fn settle_in_background(&self) -> Receiver<()> {
        let (done, settled) = mpsc::channel();
        self.waiting.lock().push(done);
        self.chores_alarm.set(Duration::ZERO);
        settled
    }

    /// The other half of [`Invalidator::settle_in_background`].
    pub fn settle_for_others(&self) {
        let _waiting = std::mem::take(&mut *self.waiting.lock());
        self.settle();
    }

    fn take_stale(&self) -> Vec<Stale> {
        let mut fs = self.fs.lock();
        fs.invalidating = !fs.stale.is_empty();
        std::mem::take(&mut fs.stale)
    }

    pub fn invalidate(&self, stale: Vec<Stale>) {
        let Some(kernel) = self.kernel.get() else { return };
        let mut folders = HashSet::new();
        // An error means that the kernel had not cached this, or that the mount is gone.
        for item in stale {
            match item {
                Stale::Name(folder, path) => {
                    _ = kernel.inval_entry(INodeNo(folder.0), path.name().as_ref());
                    folders.insert(folder);
                }
                // Dropping a file's pages would wait for a pending read, and not even a kill ends that.
                Stale::Attributes(ino) => _ = kernel.inval_inode(INodeNo(ino.0), -1, 0),
            }
        }
        // Last, because `inval_entry` waits for a listing that is being cached.
        for folder in folders {
            _ = kernel.inval_inode(INodeNo(folder.0), 0, 0);
        }
    }
}

impl Subscriber for Invalidator {
    fn committed(&self, committed: &Committed) {
        self.fs.deliver(committed);
        if !committed.came_through(Via::Mount) {
            self.chores_alarm.set(FALLBACK_DELAY);
            self.watch_alarm.set(WATCH_DELAY);
        }
    }

    fn refresh(&self, awaited: Awaited<'_>) {
        self.fs.closings.wait(awaited);
    }

    fn settle(&self) {
        let _invalidation = self.invalidation.lock();
        // A rename during the first round can carry a stale inode to a new name.
        for _ in 0..2 {
            match self.take_stale() {
                stale if stale.is_empty() => return,
                stale => self.invalidate(stale),
            }
        }
        self.fs.lock().invalidating = false;
    }
}

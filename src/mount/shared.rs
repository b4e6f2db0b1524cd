//! The file system as its threads share it, and the invalidation of the kernel's caches.
//!
//! The kernel may hold a folder's lock while it waits for the FUSE thread, and an invalidation
//! needs that lock. So one is never sent from the FUSE thread, nor with `fs` or the store locked.

use std::collections::HashSet;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use fuser::{INodeNo, Notifier};
use parking_lot::{Condvar, Mutex};

use super::fs::{Fs, Inbox, Stale};
use super::guardian::Line;
use super::intent::Place;
use crate::os::alarm::Alarm;
use crate::os::spin::spin_until_readable;
use crate::store::{Commit, Store, Subscriber, Tree, Via, View};

/// Most commits are settled by their own thread sooner than this.
const BACKSTOP: Duration = Duration::from_millis(5);
/// How long a closed, emptied file may take to send its RELEASE.
const RELEASE_WAIT: Duration = Duration::from_millis(50);
/// An `fsync` holds its inode's lock, which the invalidation that it waits for can be stuck behind.
const REPLY_WAIT: Duration = Duration::from_millis(500);

/// Lets a run of edits to one file cost its watchers one event.
const ECHO_DELAY: Duration = Duration::from_millis(20);
const ECHO_ATTEMPTS: usize = 3;

pub struct Shared {
    pub store: Arc<Store>,
    pub alarm: Alarm,
    pub echo_alarm: Alarm,
    /// Held while the guardian is inside the mount, which makes that busy.
    pub echoing: Mutex<()>,
    pub kernel: OnceLock<(Notifier, OwnedFd)>,
    /// Held while invalidating, so that a second caller returns only once the first is done.
    turn: Mutex<()>,
    fs: Mutex<Fs>,
    released: Condvar,
    inbox: Arc<Inbox>,
    waiting: Mutex<Vec<Sender<()>>>,
}

impl Shared {
    pub fn new(store: &Arc<Store>, place: Place) -> Arc<Self> {
        let inbox = Arc::<Inbox>::default();
        let shared = Arc::new(Self {
            store: store.clone(),
            alarm: Alarm::default(),
            echo_alarm: Alarm::default(),
            echoing: Mutex::default(),
            kernel: OnceLock::new(),
            turn: Mutex::default(),
            fs: Mutex::new(Fs::new(store.clone(), inbox.clone(), place)),
            released: Condvar::new(),
            inbox,
            waiting: Mutex::default(),
        });
        store.subscribe(&shared);
        shared
    }

    /// Runs one operation, and returns once the other doors show what it committed.
    pub fn with<T>(&self, operation: impl FnOnce(&mut Fs) -> T) -> T {
        let mut fs = self.fs.lock();
        let result = operation(&mut fs);
        if !fs.stale.is_empty() {
            self.alarm.set(Duration::ZERO);
        } else if let Some(due) = fs.next_expiry() {
            self.alarm.set(due.saturating_duration_since(Instant::now()));
        }
        let committed = std::mem::take(&mut fs.committed);
        drop(fs);
        self.released.notify_all();
        if committed {
            self.store.settle(Via::Mount);
        }
        result
    }

    /// Like [`Shared::with`], for a request of the kernel.
    pub fn serve<T>(&self, operation: impl FnOnce(&mut Fs) -> T, reply: impl FnOnce(T)) {
        reply(self.with(operation));
        self.kernel.get().inspect(|(_, device)| spin_until_readable(device));
    }

    /// Sends a reply once the kernel has forgotten what is stale now, without blocking the caller.
    pub fn reply_when_settled(&self, reply: impl FnOnce() + Send + 'static) {
        let (done, settled) = mpsc::channel();
        self.waiting.lock().push(done);
        self.alarm.set(Duration::ZERO);
        thread::spawn(move || {
            _ = settled.recv_timeout(REPLY_WAIT);
            reply();
        });
    }

    /// The mount's background thread.
    pub fn run_chores(&self) {
        while self.alarm.wait() {
            let waiting = std::mem::take(&mut *self.waiting.lock());
            self.settle();
            drop(waiting);
            // A failure is logged by the store, and the file shows again.
            _ = self.with(|fs| fs.expire(|_, due| due <= Instant::now()));
        }
    }

    /// The thread that has the guardian raise events for watchers.
    pub fn run_echoes(&self, mut guardian: Line, connection: u32) -> io::Result<()> {
        while self.echo_alarm.wait() {
            self.settle();
            while let Some(echo) = self.with(|fs| fs.echoes.pending.pop_front()) {
                let _echoing = self.echoing.lock();
                for _ in 0..ECHO_ATTEMPTS {
                    self.fs.lock().echoes.begin(echo.clone());
                    if guardian.repeat(connection, &echo)? {
                        break;
                    }
                    if self.store.tree().get(&echo.path).is_some() {
                        break;
                    }
                    // Someone has had the kernel cache that the name is gone.
                    self.invalidate(vec![Stale::Name(echo.folder, echo.path.clone())]);
                }
            }
        }
        Ok(())
    }

    fn take_stale(&self) -> Vec<Stale> {
        let mut fs = self.fs.lock();
        fs.follow();
        fs.invalidating = !fs.stale.is_empty();
        std::mem::take(&mut fs.stale)
    }

    fn invalidate(&self, stale: Vec<Stale>) {
        let Some((kernel, _)) = self.kernel.get() else { return };
        let mut folders = HashSet::new();
        // An error means that the kernel had not cached this, or that the mount is gone.
        for item in stale {
            match item {
                Stale::Name(folder, path) => {
                    _ = kernel.inval_entry(INodeNo(folder.0), path.name().as_ref());
                    folders.insert(folder);
                }
                // Never a file's pages: behind a pending read, that cannot be killed.
                Stale::Attributes(ino) => _ = kernel.inval_inode(INodeNo(ino.0), -1, 0),
            }
        }
        // Last, because `inval_entry` waits for a listing that is being cached.
        for folder in folders {
            _ = kernel.inval_inode(INodeNo(folder.0), 0, 0);
        }
    }
}

impl Subscriber for Shared {
    fn door(&self) -> Via {
        Via::Mount
    }

    fn committed(&self, commit: &Arc<Commit>, own: bool, tree: &Tree) {
        self.inbox.push(commit, tree);
        if !own {
            self.alarm.set(BACKSTOP);
            self.echo_alarm.set(ECHO_DELAY);
        }
    }

    fn refresh(&self) {
        let mut fs = self.fs.lock();
        let Some(closed) = fs.closing.values().max().copied() else { return };
        let closing = |fs: &mut Fs| fs.closing.values().any(|at| *at <= closed);
        self.released.wait_while_until(&mut fs, closing, closed + RELEASE_WAIT);
        fs.closing.retain(|_, at| *at > closed);
    }

    fn settle(&self) {
        let _turn = self.turn.lock();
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

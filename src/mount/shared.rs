//! The file system as its threads share it, and the invalidation of the kernel's caches.
//!
//! The kernel may hold a folder's lock while it waits for the FUSE thread, and an invalidation
//! needs that lock. So one is never sent from the FUSE thread, nor with `fs` or the store locked.

use std::collections::HashSet;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use fuser::{INodeNo, Notifier};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::fs::{Changer, Effort, Fs, Inbox, Stale};
use super::guardian::Line;
use super::intent::Place;
use super::lanes::{Lane, Lanes, Ticket};
use crate::os::alarm::Alarm;
use crate::os::pool::Pool;
use crate::os::spin::spin_until_readable;
use crate::store::{Committed, Store, Subscriber, Via, View};

/// Most commits are settled by their own thread sooner than this.
const BACKSTOP: Duration = Duration::from_millis(5);
/// An `fsync` holds its inode's lock, which the invalidation that it waits for can be stuck behind.
const REPLY_WAIT: Duration = Duration::from_millis(500);

/// Lets a run of edits to one file cost its watchers one event.
const WATCH_DELAY: Duration = Duration::from_millis(20);
const WATCH_ATTEMPTS: usize = 3;

pub struct Shared {
    pub store: Arc<Store>,
    pub alarm: Alarm,
    pub watch_alarm: Alarm,
    /// Held while the guardian is inside the mount, which makes that busy.
    pub guardian_inside: Mutex<()>,
    pub kernel: OnceLock<(Notifier, OwnedFd)>,
    /// For the requests that may have to wait.
    pub pool: Pool,
    lanes: Arc<Lanes>,
    /// Held while invalidating, so that a second caller returns only once the first is done.
    turn: Mutex<()>,
    fs: Mutex<Fs>,
    changed: Condvar,
    inbox: Arc<Inbox>,
    waiting: Mutex<Vec<Sender<()>>>,
}

impl Shared {
    pub fn new(store: &Arc<Store>, place: Place) -> Arc<Self> {
        let (inbox, _no_commit_meanwhile) = (Arc::<Inbox>::default(), store.writer());
        let shared = Arc::new(Self {
            store: store.clone(),
            alarm: Alarm::default(),
            watch_alarm: Alarm::default(),
            guardian_inside: Mutex::default(),
            kernel: OnceLock::new(),
            pool: Pool::default(),
            lanes: Arc::default(),
            turn: Mutex::default(),
            fs: Mutex::new(Fs::new(store.clone(), inbox.clone(), place)),
            changed: Condvar::new(),
            inbox,
            waiting: Mutex::default(),
        });
        store.subscribers.add(&shared);
        shared
    }

    /// The file system as of the newest record. Nobody holds it while waiting.
    pub fn fs(&self) -> MutexGuard<'_, Fs> {
        let mut fs = self.fs.lock();
        fs.follow();
        fs
    }

    /// Serves a request of the kernel that commits nothing.
    pub fn read<T>(&self, operation: impl FnOnce(&mut Fs) -> T, reply: impl FnOnce(T)) {
        let value = operation(&mut self.fs());
        reply(value);
        self.await_next_request();
    }

    /// Serves a request of the kernel that changes something: on this thread if its `effort` is
    /// small and it need not wait, and else on another.
    pub fn change<T>(
        self: &Arc<Self>,
        lane: Lane,
        effort: impl FnOnce(&mut Fs) -> Effort,
        operation: impl FnOnce(&mut Changer<'_>) -> T + Send + 'static,
        reply: impl FnOnce(T) + Send + 'static,
    ) {
        let (ticket, mut fs) = (self.lanes.enter(lane), self.fs());
        let effort =
            effort(&mut fs).max(if ticket.is_due() { Effort::NoCommit } else { Effort::Long });
        if let Some(changer) = Changer::at_once(fs, &self.store, effort) {
            reply(self.run(changer, ticket, operation));
            return self.await_next_request();
        }
        let shared = self.clone();
        self.pool.run(move || reply(shared.run_in_turn(ticket, operation)));
    }

    /// For a change that the kernel has not asked for.
    pub fn change_alone<T>(&self, operation: impl FnOnce(&mut Changer<'_>) -> T) -> T {
        self.run_in_turn(self.lanes.enter(Lane::Alone), operation)
    }

    fn run_in_turn<T>(&self, ticket: Ticket, operation: impl FnOnce(&mut Changer<'_>) -> T) -> T {
        ticket.wait();
        self.run(Changer::new(self.fs(), &self.store), ticket, operation)
    }

    /// Returns once the other doors show what `operation` committed.
    fn run<T>(
        &self,
        mut changer: Changer<'_>,
        ticket: Ticket,
        operation: impl FnOnce(&mut Changer<'_>) -> T,
    ) -> T {
        let value = operation(&mut changer);
        self.set_alarm(&changer);
        let committed = changer.committed;
        drop((changer, ticket));
        self.changed.notify_all();
        if committed {
            self.store.subscribers.settle_all_but(self);
        }
        value
    }

    fn set_alarm(&self, fs: &Fs) {
        if !fs.stale.is_empty() {
            self.alarm.set(Duration::ZERO);
        } else if let Some(due) = fs.backups.next_deadline() {
            self.alarm.set(due.saturating_duration_since(Instant::now()));
        }
    }

    fn await_next_request(&self) {
        self.kernel.get().inspect(|(_, device)| spin_until_readable(device));
    }

    /// Sends a reply once the kernel has forgotten what is stale now, without blocking the caller.
    pub fn reply_when_settled(&self, reply: impl FnOnce() + Send + 'static) {
        let (done, settled) = mpsc::channel();
        self.waiting.lock().push(done);
        self.alarm.set(Duration::ZERO);
        self.pool.run(move || {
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
            let fs = self.fs();
            if fs.backups.next_deadline().is_some_and(|due| due <= Instant::now()) {
                drop(fs);
                // A failure is logged by the store, and the file shows again.
                _ = self.change_alone(|fs| fs.delete_hidden(|_, due| due <= Instant::now()));
            } else {
                self.set_alarm(&fs);
            }
        }
    }

    /// The thread that has the guardian raise events for watchers.
    pub fn run_watch_events(&self, mut guardian: Line, connection: u32) -> io::Result<()> {
        while self.watch_alarm.wait() {
            self.settle();
            let next = || self.fs().watch_events.pending.pop_front();
            while let Some(event) = next() {
                let _inside = self.guardian_inside.lock();
                for _ in 0..WATCH_ATTEMPTS {
                    self.fs().watch_events.begin(event.clone());
                    if guardian.repeat(connection, &event)? {
                        break;
                    }
                    if self.store.tree().get(&event.path).is_some() {
                        break;
                    }
                    // Someone has had the kernel cache that the name is gone.
                    self.invalidate(vec![Stale::Name(event.folder, event.path.clone())]);
                }
            }
        }
        Ok(())
    }

    fn take_stale(&self) -> Vec<Stale> {
        let mut fs = self.fs();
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
    fn committed(&self, committed: &Committed) {
        self.inbox.lock().push(committed.clone());
        if !committed.came_through(Via::Mount) {
            self.alarm.set(BACKSTOP);
            self.watch_alarm.set(WATCH_DELAY);
        }
    }

    fn refresh(&self) {
        let (mut fs, now) = (self.fs.lock(), Instant::now());
        while let Some(deadline) = fs.handles.awaited_until(now) {
            self.changed.wait_until(&mut fs, deadline);
        }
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

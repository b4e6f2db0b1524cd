//! Chooses the thread for each request of the kernel, so that a read never queues behind a write.

use std::os::fd::OwnedFd;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::fs::{Effort, Fs, Mutator, SharedFs};
use super::invalidator::Invalidator;
use super::lanes::{Lane, Lanes, Ticket};
use super::mount_point::MountPoint;
use crate::os::pool::Pool;
use crate::os::spin::spin_until_readable;
use crate::store::Store;

/// How long a reply waits for an invalidation. The kernel locks an inode during `fsync`, and the
/// invalidation may need that lock, so waiting for ever could deadlock.
const REPLY_WAIT: Duration = Duration::from_millis(500);

pub struct Dispatcher {
    pub store: Arc<Store>,
    pub fs: Arc<SharedFs>,
    pub invalidator: Arc<Invalidator>,
    /// Where the requests come from.
    pub device: OnceLock<OwnedFd>,
    /// For the requests that may have to wait.
    pub pool: Pool,
    lanes: Arc<Lanes>,
}

impl Dispatcher {
    pub fn new(store: &Arc<Store>, place: MountPoint) -> Arc<Self> {
        let _no_commit_meanwhile = store.writer();
        let fs = Arc::new(SharedFs::new(store.clone(), place));
        let invalidator = Arc::new(Invalidator::new(fs.clone()));
        store.subscribers.add(&invalidator);
        let (device, pool, lanes) = Default::default();
        Arc::new(Self { store: store.clone(), fs, invalidator, device, pool, lanes })
    }

    /// Serves a request that commits nothing.
    pub fn read<T>(&self, operation: impl FnOnce(&mut Fs) -> T, reply: impl FnOnce(T)) {
        let value = operation(&mut self.fs.lock());
        reply(value);
        self.await_next_request();
    }

    /// Serves any other: on this thread if its `effort` is small and it need not wait, and else on
    /// one of the pool.
    pub fn write<T>(
        self: &Arc<Self>,
        lane: Lane,
        effort: impl FnOnce(&Fs) -> Effort,
        operation: impl FnOnce(&mut Mutator<'_>) -> T + Send + 'static,
        reply: impl FnOnce(T) + Send + 'static,
    ) {
        let (ticket, fs) = (self.lanes.enter(lane), self.fs.lock());
        let effort = if ticket.is_due() { effort(&fs) } else { Effort::Long };
        if let Some(mutator) = Mutator::at_once(fs, &self.store, effort) {
            reply(self.run(mutator, ticket, operation));
            return self.await_next_request();
        }
        let this = self.clone();
        self.pool.run(move || reply(this.run_when_due(ticket, operation)));
    }

    /// For a write that the kernel has not asked for.
    pub fn write_alone<T>(&self, operation: impl FnOnce(&mut Mutator<'_>) -> T) -> T {
        self.run_when_due(self.lanes.enter(Lane::Alone), operation)
    }

    fn run_when_due<T>(&self, ticket: Ticket, operation: impl FnOnce(&mut Mutator<'_>) -> T) -> T {
        ticket.wait();
        self.run(Mutator::new(self.fs.lock(), &self.store), ticket, operation)
    }

    /// Returns once the other doors show what `operation` committed.
    fn run<T>(
        &self,
        mut mutator: Mutator<'_>,
        ticket: Ticket,
        operation: impl FnOnce(&mut Mutator<'_>) -> T,
    ) -> T {
        let value = operation(&mut mutator);
        self.schedule_chores(&mutator);
        let committed = mutator.committed;
        drop((mutator, ticket));
        if committed {
            self.store.subscribers.settle_all_but(&*self.invalidator);
        }
        value
    }

    pub fn schedule_chores(&self, fs: &Fs) {
        let due = if fs.stale.is_empty() { fs.next_deadline() } else { Some(Instant::now()) };
        if let Some(due) = due {
            self.invalidator.chores_alarm.set(due.saturating_duration_since(Instant::now()));
        }
    }

    fn await_next_request(&self) {
        if let Some(device) = self.device.get() {
            spin_until_readable(device);
        }
    }

    /// Sends a reply once the kernel has forgotten what is stale now, without blocking the caller.
    pub fn reply_when_settled(&self, reply: impl FnOnce() + Send + 'static) {
        let settled = self.invalidator.settle_in_background();
        self.pool.run(move || {
            _ = settled.recv_timeout(REPLY_WAIT);
            reply();
        });
    }
}

//! The store's background work: syncing what nobody waits for, indexing and snapshots.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;

use super::{Commit, Result, Store};
use crate::alarm::Alarm;

/// Leaves half of the promised second for the sync itself.
const SYNC_DELAY: Duration = Duration::from_millis(500);
const TIDY_DELAY: Duration = Duration::from_secs(1);
const MIN_STEPS_PER_SNAPSHOT: u64 = 2000;

#[derive(Default)]
pub(super) struct Upkeep {
    sync: Alarm,
    tidy: Alarm,
    steps_since_snapshot: AtomicU64,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Upkeep {
    pub fn committed(&self, commit: &Commit) {
        self.steps_since_snapshot.fetch_add(commit.record.steps.len() as u64, Relaxed);
        self.tidy.set(TIDY_DELAY);
    }
}

impl Store {
    pub(super) fn start_upkeep(self: &Arc<Self>) {
        // Two threads, so that a long tidy never delays a sync.
        self.repeat(|upkeep| &upkeep.sync, Self::sync);
        self.repeat(|upkeep| &upkeep.tidy, Self::tidy);
        self.upkeep.tidy.set(Duration::ZERO);
    }

    fn repeat(self: &Arc<Self>, alarm: fn(&Upkeep) -> &Alarm, job: fn(&Self) -> Result<()>) {
        let store = self.clone();
        self.upkeep.threads.lock().push(thread::spawn(move || {
            while alarm(&store.upkeep).wait() {
                if let Err(error) = job(&store) {
                    log::error!("background work on the store failed: {}", error.kind());
                }
            }
        }));
    }

    pub(super) fn stop_upkeep(&self) {
        self.upkeep.sync.stop();
        self.upkeep.tidy.stop();
        for thread in std::mem::take(&mut *self.upkeep.threads.lock()) {
            _ = thread.join();
        }
    }

    pub(super) fn sync_soon(&self) {
        self.upkeep.sync.set(SYNC_DELAY);
    }

    fn tidy(&self) -> Result<()> {
        // In proportion to the tree, so that snapshots cost a constant per step.
        let due = MIN_STEPS_PER_SNAPSHOT.max(self.tree().totals().files / 2);
        let steps = self.upkeep.steps_since_snapshot.load(Relaxed);
        if steps >= due {
            self.save_snapshot()?;
            self.upkeep.steps_since_snapshot.fetch_sub(steps, Relaxed);
        }
        self.index().map(drop)
    }
}

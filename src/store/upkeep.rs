//! The store's background work: syncing what nobody waits for, indexing, snapshots and pruning.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;

use super::{Commit, Error, Result, Store};
use crate::os::alarm::Alarm;
use crate::text;

/// Leaves half of the promised second for the sync itself.
const SYNC_DELAY: Duration = Duration::from_millis(500);
const TIDY_DELAY: Duration = Duration::from_secs(1);
const MIN_STEPS_PER_SNAPSHOT: u64 = 2000;

#[derive(Default)]
pub(super) struct Upkeep {
    sync: Alarm,
    tidy: Alarm,
    pub accesses: Alarm,
    steps_since_snapshot: AtomicU64,
    history_bytes: AtomicU64,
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
        // A thread each, so that a long tidy never delays a sync.
        self.repeat(|upkeep| &upkeep.sync, Self::sync);
        self.repeat(|upkeep| &upkeep.tidy, Self::tidy);
        self.repeat(|upkeep| &upkeep.accesses, Self::save_accesses);
        self.upkeep.tidy.set(Duration::ZERO);
    }

    fn repeat(self: &Arc<Self>, alarm: fn(&Upkeep) -> &Alarm, job: fn(&Self) -> Result<()>) {
        let store = self.clone();
        self.upkeep.threads.lock().push(thread::spawn(move || {
            while alarm(&store.upkeep).wait() {
                report(job(&store));
            }
        }));
    }

    pub(super) fn stop_upkeep(&self) {
        [&self.upkeep.sync, &self.upkeep.tidy, &self.upkeep.accesses]
            .into_iter()
            .for_each(Alarm::stop);
        for thread in std::mem::take(&mut *self.upkeep.threads.lock()) {
            _ = thread.join();
        }
        report(self.save_activity());
        report(self.save_accesses());
    }

    pub(super) fn sync_soon(&self) {
        self.upkeep.sync.set(SYNC_DELAY);
    }

    pub(super) fn tidy_soon(&self) {
        self.upkeep.tidy.set(TIDY_DELAY);
    }

    fn tidy(&self) -> Result<()> {
        report(self.save_activity());
        // In proportion to the tree, so that snapshots cost a constant per step.
        let due = MIN_STEPS_PER_SNAPSHOT.max(self.tree().totals().files / 2);
        let steps = self.upkeep.steps_since_snapshot.load(Relaxed);
        if steps >= due {
            self.save_snapshot()?;
            self.upkeep.steps_since_snapshot.fetch_sub(steps, Relaxed);
        }
        if self.check_reachable().is_ok() {
            self.prune(self.options.history_budget)?;
        }
        self.upkeep.history_bytes.store(self.index()?.bytes, Relaxed);
        Ok(())
    }

    /// Says so if the history is over its budget, with nothing old enough to prune.
    pub fn history_warning(&self) -> Option<String> {
        let (bytes, budget) =
            (self.upkeep.history_bytes.load(Relaxed), self.options.history_budget);
        (bytes > budget).then(|| {
            format!(
                "the history takes {}, over its budget of {}, because the last 7 days are never \
                 pruned; `memmount log` shows who writes, and `history_budget` is the setting",
                text::size(bytes),
                text::size(budget)
            )
        })
    }
}

fn report(result: Result<()>) {
    if let Some(error) = result.err().filter(|error| !matches!(error, Error::Closed)) {
        log::error!("background work on the store failed: {}", error.kind());
    }
}

//! The work on a store as a whole: in the background, syncing what nobody waits for, indexing,
//! snapshots, pruning and sweeping; and on request, checking, copying and redacting.

mod check;
mod cleaner;
mod copy;
mod names;
mod prune;
mod redact;
mod redact_text;
mod redacted;
mod repack;
mod secret_text;
pub mod snapshot;
mod sweep;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::{Error, Record, Result, Store};
use crate::os::alarm::Alarm;
use crate::os::sys::return_free_memory;
pub use check::Report;
pub use names::FORMER_PERSONAL;
pub use redact::Redaction;
pub use redact_text::TextRedaction;
pub use redacted::Redacted;
pub use secret_text::{PLACEHOLDER, SecretText};

/// Leaves half of the promised second for the sync itself.
const SYNC_DELAY: Duration = Duration::from_millis(500);
const MAINTAIN_DELAY: Duration = Duration::from_secs(1);
const MIN_STEPS_PER_SNAPSHOT: u64 = 2000;

type Job = (fn(&Store) -> &Alarm, fn(&Store) -> Result<()>);

/// An alarm each, so that a long sweep never delays a sync.
const JOBS: [Job; 5] = [
    (|store| &store.upkeep.sync, Store::sync),
    (|store| &store.upkeep.maintain, Store::maintain),
    (|store| &store.activity.alarm, |store| store.activity.save()),
    (|store| &store.accesses.alarm, |store| store.accesses.save()),
    (|store| &store.index.recent.alarm, Store::forget_recent_reads),
];

#[derive(Default)]
pub(super) struct Upkeep {
    sync: Alarm,
    maintain: Alarm,
    steps_since_snapshot: AtomicU64,
    history_bytes: AtomicU64,
    pruner: prune::Pruner,
    sweeper: sweep::Sweeper,
}

impl Upkeep {
    pub fn committed(&self, record: &Record) {
        self.steps_since_snapshot.fetch_add(record.steps.len() as u64, Relaxed);
        self.maintain.set(MAINTAIN_DELAY);
    }

    pub fn sync_soon(&self) {
        self.sync.set(SYNC_DELAY);
    }
}

impl Store {
    pub(super) fn start_upkeep(self: &Arc<Self>) {
        for (alarm, job) in JOBS {
            let store = self.clone();
            alarm(self).on_ring(move || report(job(&store)));
        }
        self.upkeep.maintain.set(Duration::ZERO);
    }

    pub(super) fn stop_upkeep(&self) {
        JOBS.iter().for_each(|(alarm, _)| alarm(self).stop());
        JOBS.iter().for_each(|(alarm, _)| alarm(self).join());
        report(self.activity.save());
        report(self.accesses.save());
    }

    fn maintain(&self) -> Result<()> {
        let upkeep = &self.upkeep;
        // In proportion to the tree, so that snapshots cost a constant per step.
        let due = MIN_STEPS_PER_SNAPSHOT.max(self.tree().totals().files / 2);
        let steps = upkeep.steps_since_snapshot.load(Relaxed);
        if steps >= due {
            snapshot::save(self)?;
            upkeep.steps_since_snapshot.fetch_sub(steps, Relaxed);
        }
        if self.check_reachable().is_ok() {
            if upkeep.pruner.prune(self)? {
                upkeep.sweeper.sweep(self, sweep::SCRATCH_GRACE)?;
            }
            if let Some(delay) = upkeep.sweeper.sweep_if_due(self)? {
                upkeep.maintain.set(delay);
            }
        }
        let bytes = self.index.current(&self.typed_journal)?.summary.bytes;
        upkeep.history_bytes.store(bytes.max(0).cast_unsigned(), Relaxed);
        if self.index.save(&self.typed_journal)? {
            return_free_memory();
        }
        Ok(())
    }

    fn forget_recent_reads(&self) -> Result<()> {
        self.index.recent.forget();
        return_free_memory();
        Ok(())
    }

    /// About what the history took when it was last measured, in the background.
    pub fn history_bytes(&self) -> u64 {
        self.upkeep.history_bytes.load(Relaxed)
    }
}

fn report(result: Result<()>) {
    if let Some(error) = result.err().filter(|error| !matches!(error, Error::Closed)) {
        log::error!("background work on the store failed: {}", error.kind());
    }
}

//! The plain files are written without fsync, so a crash can leave them behind the journal. A
//! checkpoint syncs them and notes how far they go, which lets a start tell lag from an edit.
//! Between checkpoints, a second note says how far they were written, which holds until a reboot.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Folder;
use super::disk::Identity;
use super::lag::{Lag, LagSinceWrite};
use super::ledger::Behind;
use super::worker::Worker;
use crate::store::{ChangeNo, Result, Store, Time};

pub const NOTE: &str = "folder";
pub const WRITTEN: &str = "folder-written";
/// A note of more than this would slow every write, and an older one is still true.
const MAX_BEHIND: usize = 64;
/// File times come from a coarser clock than ours.
const CLOCK_SLACK: Duration = Duration::from_millis(100);

/// The order of the fields is part of the store's format.
#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    /// The disk holds the tree as of this change, durably, except at the paths in `behind`.
    change: ChangeNo,
    behind: Behind,
    pub read_until: Time,
    pub identity: Identity,
    dir: Vec<u8>,
}

/// The order of the fields is part of the store's format.
#[derive(Serialize, Deserialize)]
struct Written {
    boot: String,
    time: Time,
    state: Checkpoint,
}

static BOOT: LazyLock<String> = LazyLock::new(|| {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
});

impl Checkpoint {
    pub fn load(store: &Store) -> Result<Option<Self>> {
        store.note(NOTE)
    }

    pub fn is_for(&self, dir: &Path) -> bool {
        Path::new(std::ffi::OsStr::from_bytes(&self.dir)) == dir
    }

    /// Fails if the records since the checkpoint can no longer be read.
    pub fn lag(&self, store: &Store) -> Result<Lag> {
        let mut lag = Lag::default();
        lag.states.extend(self.behind.iter().map(|(path, plain)| (path.clone(), vec![*plain])));
        let add = |commit| {
            lag.add(commit);
            Ok(())
        };
        store.scan(self.change, add).map(|_| lag)
    }

    /// What was not even written, if that was noted after this and the machine has stayed up.
    pub fn lag_since_write(&self, store: &Store) -> Option<LagSinceWrite> {
        let Written { boot, time, state } = store.note(WRITTEN).ok()??;
        let same = !boot.is_empty() && boot == *BOOT && state.identity == self.identity;
        (same && state.change >= self.change).then_some(())?;
        Some(LagSinceWrite { lag: state.lag(store).ok()?, time })
    }
}

impl Worker {
    /// Does all that was put off, and describes the disk as that leaves it.
    fn catch_up(&mut self) -> Checkpoint {
        let now = Time::ago(CLOCK_SLACK);
        self.refusal = None;
        self.read_edits();
        self.read_displaced();
        let mut deferred = std::mem::take(&mut self.unread);
        deferred.extend(self.watch.take_open());
        if !deferred.is_empty() {
            self.import_or_defer(deferred);
        }
        self.needed.clear();
        self.unwritten.clear();
        self.ledger.retry();
        self.write_out();
        // Takes our own events off the queue, or they would wake the thread for nothing.
        self.read_edits();
        if self.refusal.is_none() && self.watch.fault.is_none() && self.away.is_none() {
            self.read_until = now;
        }
        self.describe()
    }

    /// Notes how far the plain files were written, without a sync.
    pub fn note_written(&mut self) {
        if self.unnoted && self.ledger.count_behind() <= MAX_BEHIND {
            let note = Written { boot: BOOT.clone(), time: Time::now(), state: self.describe() };
            self.unnoted = self.store.set_note(WRITTEN, &note).is_err();
        }
    }

    fn describe(&self) -> Checkpoint {
        let (change, behind) = self.ledger.snapshot();
        let (identity, dir) = (self.disk.identity, self.disk.dir.as_os_str().as_bytes().to_vec());
        Checkpoint { change, behind, read_until: self.read_until, identity, dir }
    }
}

impl Folder {
    pub(super) fn checkpoint(&self) -> anyhow::Result<()> {
        let (checkpoint, disk, unsynced, again) = self.work(self.worker.lock(), |worker| {
            let checkpoint = worker.catch_up();
            let again = worker.watch.has_open() || self.ledger.has_due();
            (checkpoint, worker.disk.clone(), std::mem::take(&mut worker.unsynced), again)
        });
        if again {
            self.bell.ring();
        }
        // Without the worker, so that no command waits for the sync.
        if let Err(error) = disk.sync(&unsynced) {
            log::warn!("the plain files were not synced: {error}");
            self.worker.lock().unsynced.extend(unsynced);
            return Err(error.into());
        }
        Ok(self.store.set_note(NOTE, &checkpoint)?)
    }
}

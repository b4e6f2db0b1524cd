//! The plain files are written without fsync, so a crash can leave them behind the journal. A
//! checkpoint syncs them and notes how far they go, which lets a start tell lag from an edit.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Folder;
use super::disk::Identity;
use super::ledger::Behind;
use super::plain::{Plain, agrees, body};
use super::worker::Worker;
use crate::store::{Body, ChangeNo, MemPath, Result, Store, Time};

pub const NOTE: &str = "folder";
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

/// The paths whose plain files may lag, each with the bodies that it has had since the checkpoint.
pub type Lag = HashMap<MemPath, Vec<Body>>;

impl Checkpoint {
    pub fn load(store: &Store) -> Result<Option<Self>> {
        store.note(NOTE)
    }

    pub fn is_for(&self, dir: &Path) -> bool {
        Path::new(std::ffi::OsStr::from_bytes(&self.dir)) == dir
    }

    /// Fails if the records since the checkpoint can no longer be read.
    pub fn lag(&self, store: &Store) -> Result<Lag> {
        let mut lag = Lag::new();
        for (path, plain) in &self.behind {
            lag.insert(path.clone(), Vec::from_iter(body(*plain)));
        }
        store.scan(self.change, |commit| {
            for step in commit.record.steps.into_iter().filter(|step| !step.path.is_root()) {
                let (before, after) = (step.before.map(Plain::from), step.after.map(Plain::from));
                if !agrees(after, before) {
                    lag.entry(step.path).or_default().extend(body(before));
                }
            }
            Ok(())
        })?;
        Ok(lag)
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
        if self.refusal.is_none() && self.watch.fault.is_none() {
            self.read_until = now;
        }
        let (change, behind) = self.ledger.snapshot();
        let (identity, dir) = (self.disk.identity, self.disk.dir.as_os_str().as_bytes().to_vec());
        Checkpoint { change, behind, read_until: self.read_until, identity, dir }
    }
}

impl Folder {
    pub(super) fn checkpoint(&self) -> anyhow::Result<()> {
        let (checkpoint, unsynced, again) = self.work(self.worker.lock(), |worker| {
            let checkpoint = worker.catch_up();
            let again = worker.watch.has_open() || self.ledger.has_due();
            (checkpoint, std::mem::take(&mut worker.unsynced), again)
        });
        if again {
            self.bell.ring();
        }
        // Without the worker, so that no command waits for the sync.
        if let Err(error) = self.disk.sync(&unsynced) {
            log::warn!("the plain files were not synced: {error}");
            self.worker.lock().unsynced.extend(unsynced);
            return Err(error.into());
        }
        Ok(self.store.set_note(NOTE, &checkpoint)?)
    }
}

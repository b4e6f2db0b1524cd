//! Entering what the disk holds in the ledger, and remembering what of that a crash could undo.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::disk::MAX_SINGLE_SYNCS;
use super::ledger::Ledger;
use super::plain::Plain;
use crate::store::MemPath;

pub struct LedgerWriter {
    ledger: Arc<Ledger>,
    /// What the next checkpoint must sync. It stops growing once that means everything.
    pub unsynced: BTreeSet<MemPath>,
    /// The disk has changed since the last note of what was written.
    pub unnoted: bool,
}

impl LedgerWriter {
    pub fn new(ledger: Arc<Ledger>) -> Self {
        Self { ledger, unsynced: BTreeSet::new(), unnoted: false }
    }

    /// Notes what the disk now holds at `path`.
    pub fn enter(&mut self, path: &MemPath, on_disk: Option<Plain>) {
        self.ledger.enter(path, on_disk);
        self.unnoted = true;
        if self.unsynced.len() <= MAX_SINGLE_SYNCS {
            self.unsynced.insert(path.clone());
        }
    }
}

//! Entering what the disk holds in the baseline, and remembering what of that a crash could undo.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::baseline::Baseline;
use super::plain::Plain;
use crate::os::files::prefers_sync_disk;
use crate::store::MemPath;

pub struct BaselineWriter {
    baseline: Arc<Baseline>,
    /// What the next checkpoint must sync. It stops growing once that means everything.
    pub unsynced: BTreeSet<MemPath>,
    /// The disk has changed since the last note of what was written.
    pub unnoted: bool,
}

impl BaselineWriter {
    pub fn new(baseline: Arc<Baseline>) -> Self {
        Self { baseline, unsynced: BTreeSet::new(), unnoted: false }
    }

    /// Notes what the disk now holds at `path`.
    pub fn enter(&mut self, path: &MemPath, on_disk: Option<Plain>) {
        self.baseline.enter(path, on_disk);
        self.unnoted = true;
        if !prefers_sync_disk(self.unsynced.len()) {
            self.unsynced.insert(path.clone());
        }
    }
}

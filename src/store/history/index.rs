//! Which records touched which paths. It is in RAM, where it can leak nothing, and is built in
//! the background, so that start-up does not wait for it.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use parking_lot::MutexGuard;

use crate::store::{ChangeNo, Commit, MemPath, Result, Store};

#[derive(Default)]
pub(in crate::store) struct Index {
    /// Records up to this one were pruned.
    pub floor: ChangeNo,
    pub head: ChangeNo,
    hasher: RandomState,
    /// The hash of each path that a record changed, and of each folder above it, in order.
    touches: Vec<(u64, ChangeNo)>,
    folded_into: HashMap<ChangeNo, ChangeNo>,
}

impl Index {
    fn add(&mut self, Commit { change, record }: &Commit) {
        let versions = record.steps.iter().filter(|step| step.is_version() || step.from.is_some());
        let paths = versions.flat_map(|step| step.path.ancestors());
        let mut hashes: Vec<u64> = paths.map(|path| self.hasher.hash_one(path)).collect();
        hashes.sort_unstable();
        hashes.dedup();
        self.touches.extend(hashes.into_iter().map(|hash| (hash, *change)));
        self.folded_into.extend(record.folds.iter().map(|earlier| (*earlier, *change)));
        self.head = *change;
    }

    /// The records that touched `path` or anything below it, oldest first.
    pub fn touching(&self, path: &MemPath) -> Vec<ChangeNo> {
        let wanted = self.hasher.hash_one(path);
        let touches = self.touches.iter().filter(|(hash, _)| *hash == wanted);
        touches.map(|(_, change)| *change).collect()
    }

    /// The last record of the save that `change` is part of, which gives the save its number.
    pub fn last_of_save(&self, mut change: ChangeNo) -> ChangeNo {
        while let Some(later) = self.folded_into.get(&change) {
            change = *later;
        }
        change
    }
}

impl Store {
    /// The index, brought up to date.
    pub(in crate::store) fn index(&self) -> Result<MutexGuard<'_, Index>> {
        let mut index = self.index.lock();
        self.scan(index.head, |commit| {
            index.add(&commit);
            Ok(())
        })?;
        Ok(index)
    }
}

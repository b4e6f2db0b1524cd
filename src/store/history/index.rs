//! Which records touched which paths, and what they weigh. It is in RAM, where it can leak
//! nothing, and is built in the background, so that start-up does not wait for it.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use parking_lot::MutexGuard;

use super::erase::SWEPT;
use super::past::{self, Fingerprints};
use crate::store::{ChangeNo, Commit, Entry, MemPath, Result, Store, Time};

/// About what a record, and each step in it, takes on disk besides its path.
const RECORD_BYTES: u64 = 60;
const STEP_BYTES: u64 = 160;

#[derive(Default)]
pub(in crate::store) struct Index {
    loaded: bool,
    /// Records up to this one were pruned.
    pub floor: ChangeNo,
    pub head: ChangeNo,
    hasher: RandomState,
    /// The hash of each path that a record changed, and of each folder above it, in order.
    touches: Vec<(u64, ChangeNo)>,
    /// The hash of each path that a record renamed away, in order.
    renames: Vec<(u64, ChangeNo)>,
    folded_into: HashMap<ChangeNo, ChangeNo>,
    /// For each record above the floor: its time, and the bytes that go when it is pruned.
    weights: Vec<(Time, u64)>,
    /// The record that last took each content out of the tree, by the content's hash.
    retired: HashMap<u64, ChangeNo>,
    pub bytes: u64,
    /// The bytes of scratch files that were removed since the record `swept`.
    pub garbage: u64,
    swept: ChangeNo,
    pub fingerprints: Fingerprints,
}

impl Index {
    fn add(&mut self, commit: &Commit) {
        let Commit { change, record } = commit;
        let versions = record.steps.iter().filter(|step| step.is_version() || step.from.is_some());
        let paths = versions.flat_map(|step| step.path.ancestors());
        let mut hashes: Vec<u64> = paths.map(|path| self.hasher.hash_one(path)).collect();
        hashes.sort_unstable();
        hashes.dedup();
        self.touches.extend(hashes.into_iter().map(|hash| (hash, *change)));
        let sources = record.steps.iter().filter_map(|step| step.from.as_ref());
        self.renames.extend(sources.map(|from| (self.hasher.hash_one(from), *change)));
        self.folded_into.extend(record.folds.iter().map(|earlier| (*earlier, *change)));
        record.steps.iter().for_each(|step| self.fingerprints.add(step));
        self.weigh(commit);
        self.head = *change;
    }

    fn weigh(&mut self, Commit { change, record }: &Commit) {
        let paths = record.steps.iter().map(|step| STEP_BYTES + step.path.relative().len() as u64);
        let own = RECORD_BYTES + paths.sum::<u64>();
        self.weights.push((record.time, own));
        self.bytes += own;
        let changed = || {
            record.steps.iter().filter(|it| it.before.map(|e| e.body) != it.after.map(|e| e.body))
        };
        for entry in changed().filter_map(|step| step.before) {
            match entry.scratch {
                true if *change > self.swept => self.garbage += entry.size(),
                true => {}
                false => self.charge(entry, Some(*change)),
            }
        }
        changed().filter_map(|step| step.after).for_each(|entry| self.charge(entry, None));
    }

    /// Counts an entry's content towards `record`, or as live, and no longer where it was counted.
    fn charge(&mut self, entry: Entry, record: Option<ChangeNo>) {
        let Some(content) = entry.content() else { return };
        let (key, floor) = (self.hasher.hash_one(content), self.floor);
        let slot = |change: ChangeNo| (change.0 - floor.0 - 1) as usize;
        if let Some(earlier) = self.retired.remove(&key) {
            self.weights[slot(earlier)].1 -= content.size;
            self.bytes -= content.size;
        }
        if let Some(change) = record {
            self.retired.insert(key, change);
            self.weights[slot(change)].1 += content.size;
            self.bytes += content.size;
        }
    }

    /// The new floor, if the history is over `budget` and has records from before `cutoff`.
    pub fn floor_for(&self, budget: u64, cutoff: Time) -> Option<ChangeNo> {
        // To well under the budget, so that the next change does not prune again.
        let (mut left, goal) = (self.bytes, budget - budget / 10);
        let doomed = self.weights.iter().take_while(|(time, bytes)| {
            let needed = self.bytes > budget && left > goal;
            left -= bytes;
            needed && *time < cutoff
        });
        let count = doomed.count() as u64;
        // While young records keep it over, wait until a day's worth can go at once.
        let ripe = self.weights.first()?.0.0.saturating_add(24 * 3600 * 1_000_000_000) < cutoff.0;
        (count > 0 && (left <= goal || ripe)).then_some(ChangeNo(self.floor.0 + count))
    }

    /// The records that touched `path` or anything below it, oldest first.
    pub fn touching(&self, path: &MemPath) -> Vec<ChangeNo> {
        let wanted = self.hasher.hash_one(path);
        let touches = self.touches.iter().filter(|(hash, _)| *hash == wanted);
        touches.map(|(_, change)| *change).collect()
    }

    /// The first record after `since` that renamed one of `paths`.
    pub fn next_rename<'a>(
        &self,
        since: ChangeNo,
        paths: impl Iterator<Item = &'a MemPath>,
    ) -> Option<ChangeNo> {
        let wanted: HashSet<u64> = paths.map(|path| self.hasher.hash_one(path)).collect();
        let later = &self.renames[self.renames.partition_point(|(_, change)| *change <= since)..];
        later.iter().find(|(hash, _)| wanted.contains(hash)).map(|(_, change)| *change)
    }

    /// The last record of the save that `change` is part of, which gives the save its number.
    pub fn last_of_save(&mut self, mut change: ChangeNo) -> ChangeNo {
        let mut last = change;
        while let Some(later) = self.folded_into.get(&last) {
            last = *later;
        }
        // Shortens the way for the next time: an `rm -r` is a chain of thousands of records.
        while let Some(later) = self.folded_into.get_mut(&change) {
            change = std::mem::replace(later, last);
        }
        last
    }
}

impl Store {
    /// The index, brought up to date.
    pub(in crate::store) fn index(&self) -> Result<MutexGuard<'_, Index>> {
        let mut index = self.index.lock();
        if !index.loaded {
            let floor = self.floor()?;
            let swept = self.note(SWEPT)?.unwrap_or_default();
            let fingerprints = self.note(past::NOTE)?.unwrap_or_default();
            *index =
                Index { loaded: true, floor, head: floor, swept, fingerprints, ..Index::default() };
        }
        self.scan(index.head, |commit| {
            index.add(&commit);
            Ok(())
        })?;
        Ok(index)
    }
}

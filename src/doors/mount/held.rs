//! The deletes that a shared store has refused or put back, until someone says what becomes of them.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::store::{self, Author, Body, DELETE, Done, MemPath, Store, View};
use crate::text;

/// Each memory with its content at that time, so that one that was written since is spared.
#[derive(Default)]
pub struct HeldDeletes(Mutex<BTreeMap<MemPath, Body>>);

impl HeldDeletes {
    pub(super) fn add(&self, path: &MemPath, body: Body) {
        self.0.lock().insert(path.clone(), body);
    }

    /// Forgets the memories that have changed or gone, and returns the others.
    fn current(&self, store: &Store) -> BTreeMap<MemPath, Body> {
        let (mut held, tree) = (self.0.lock(), store.tree());
        held.retain(|path, body| tree.get(path).is_some_and(|entry| entry.body == *body));
        held.clone()
    }

    pub fn warning(&self, store: &Store) -> Option<String> {
        let held = self.current(store);
        (!held.is_empty()).then(|| {
            format!(
                "file operations here would have deleted all or most of the shared memories, so \
                 these were kept: {}; `memmount sync --confirm-deletes` deletes them for everyone, \
                 and `memmount undo --deletes` keeps them",
                text::some(held.keys())
            )
        })
    }

    /// Carries the deletes out as one change, and says of how many memories.
    pub fn confirm(&self, store: &Store, author: &Author) -> anyhow::Result<Done<usize>> {
        let held = self.current(store);
        let done = store.transact(author, DELETE, |txn| {
            let mut count = 0;
            for (path, body) in &held {
                if txn.get(path).is_some_and(|entry| entry.body == *body) {
                    txn.remove(path)?;
                    count += 1;
                }
            }
            txn.remove_emptied_folders();
            store::Result::Ok(count)
        })?;
        self.0.lock().retain(|path, _| !held.contains_key(path));
        store.acknowledge()?;
        Ok(done)
    }

    /// Leaves the memories as they are, and says how many.
    pub fn dismiss(&self, store: &Store) -> usize {
        let count = self.current(store).len();
        self.0.lock().clear();
        count
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
}

//! What the disk is known to hold: the tree, except at the paths that are behind.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;

use super::plain::{Plain, agrees};
use crate::store::{ChangeNo, Committed, MemPath, Tree, View};

pub type Behind = BTreeMap<MemPath, Option<Plain>>;

pub struct Baseline {
    inner: Mutex<Inner>,
}

struct Inner {
    /// As of the last record that it was told of.
    tree: Arc<Tree>,
    behind: Behind,
    /// The paths that fell behind since the last round.
    due: BTreeSet<MemPath>,
}

/// One path, on disk and in the tree.
#[derive(Clone, Copy)]
pub struct Sides {
    pub known: Option<Plain>,
    pub wanted: Option<Plain>,
}

impl Baseline {
    /// It must be told of every record after `tree`.
    pub fn new(tree: Arc<Tree>) -> Self {
        Self { inner: Mutex::new(Inner { tree, behind: Behind::new(), due: BTreeSet::new() }) }
    }

    /// Returns whether this is the first work for the next round.
    pub fn committed(&self, committed: &Committed) -> bool {
        let mut inner = self.inner.lock();
        let was_idle = inner.due.is_empty();
        inner.tree = committed.tree.clone();
        for step in committed.record.steps.iter().filter(|step| !step.path.is_root()) {
            inner.behind.entry(step.path.clone()).or_insert(step.before.map(Plain::from));
            inner.due.insert(step.path.clone());
        }
        was_idle
    }

    pub fn sides(&self, path: &MemPath) -> Sides {
        let inner = self.inner.lock();
        let wanted = inner.tree.get(path).map(Plain::from);
        Sides { known: inner.behind.get(path).copied().unwrap_or(wanted), wanted }
    }

    /// Notes what the disk holds at `path`, which the store must have a copy of.
    pub fn enter(&self, path: &MemPath, on_disk: Option<Plain>) {
        let mut inner = self.inner.lock();
        if agrees(inner.tree.get(path).map(Plain::from), on_disk) {
            inner.behind.remove(path);
            inner.due.remove(path);
        } else {
            inner.behind.insert(path.clone(), on_disk);
            inner.due.insert(path.clone());
        }
    }

    pub fn has_due(&self) -> bool {
        !self.inner.lock().due.is_empty()
    }

    pub fn count_behind(&self) -> usize {
        self.inner.lock().behind.len()
    }

    pub fn take_due(&self) -> BTreeSet<MemPath> {
        std::mem::take(&mut self.inner.lock().due)
    }

    /// Makes the paths that could not be written due again.
    pub fn retry(&self) {
        let inner = &mut *self.inner.lock();
        inner.due.extend(inner.behind.keys().cloned());
    }

    /// All that the disk is known to hold at `top` and below it.
    pub fn known_within(&self, top: &MemPath) -> HashMap<MemPath, Plain> {
        let inner = self.inner.lock();
        let entries = inner.tree.walk(top).into_iter();
        let mut known = HashMap::from_iter(entries.map(|(path, entry)| (path, entry.into())));
        let behind = inner.behind.get_key_value(top).into_iter().chain(below(&inner.behind, top));
        for (path, plain) in behind {
            match plain {
                Some(plain) => known.insert(path.clone(), *plain),
                None => known.remove(path),
            };
        }
        known
    }

    pub fn behind_below(&self, folder: &MemPath) -> Vec<MemPath> {
        below(&self.inner.lock().behind, folder).map(|(path, _)| path.clone()).collect()
    }

    /// The newest change, and where the disk does not show it.
    pub fn snapshot(&self) -> (ChangeNo, Behind) {
        let inner = self.inner.lock();
        (inner.tree.head(), inner.behind.clone())
    }
}

fn below<'a>(
    behind: &'a Behind,
    folder: &'a MemPath,
) -> impl Iterator<Item = (&'a MemPath, &'a Option<Plain>)> {
    behind.range(folder.child("")..).take_while(|(path, _)| path.is_within(folder))
}

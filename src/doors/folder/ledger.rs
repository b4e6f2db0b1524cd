//! What the disk is known to hold: the tree, except at the paths that are behind.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;

use super::plain::{Plain, agrees};
use crate::store::{ChangeNo, Committed, MemPath, Tree, View};

pub type Behind = BTreeMap<MemPath, Option<Plain>>;

pub struct Ledger {
    state: Mutex<State>,
}

struct State {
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

impl Ledger {
    /// It must be told of every record after `tree`.
    pub fn new(tree: Arc<Tree>) -> Self {
        Self { state: Mutex::new(State { tree, behind: Behind::new(), due: BTreeSet::new() }) }
    }

    /// Returns whether this is the first work for the next round.
    pub fn committed(&self, committed: &Committed) -> bool {
        let mut state = self.state.lock();
        let was_idle = state.due.is_empty();
        state.tree = committed.tree.clone();
        for step in committed.record.steps.iter().filter(|step| !step.path.is_root()) {
            state.behind.entry(step.path.clone()).or_insert(step.before.map(Plain::from));
            state.due.insert(step.path.clone());
        }
        was_idle
    }

    pub fn sides(&self, path: &MemPath) -> Sides {
        let state = self.state.lock();
        let wanted = state.tree.get(path).map(Plain::from);
        Sides { known: state.behind.get(path).copied().unwrap_or(wanted), wanted }
    }

    /// Notes what the disk holds at `path`, which the store must have a copy of.
    pub fn enter(&self, path: &MemPath, on_disk: Option<Plain>) {
        let mut state = self.state.lock();
        if agrees(state.tree.get(path).map(Plain::from), on_disk) {
            state.behind.remove(path);
            state.due.remove(path);
        } else {
            state.behind.insert(path.clone(), on_disk);
            state.due.insert(path.clone());
        }
    }

    pub fn has_due(&self) -> bool {
        !self.state.lock().due.is_empty()
    }

    pub fn count_behind(&self) -> usize {
        self.state.lock().behind.len()
    }

    pub fn take_due(&self) -> BTreeSet<MemPath> {
        std::mem::take(&mut self.state.lock().due)
    }

    /// Makes the paths that could not be written due again.
    pub fn retry(&self) {
        let state = &mut *self.state.lock();
        state.due.extend(state.behind.keys().cloned());
    }

    /// All that the disk is known to hold at `top` and below it.
    pub fn known_within(&self, top: &MemPath) -> HashMap<MemPath, Plain> {
        let state = self.state.lock();
        let entries = state.tree.walk(top).into_iter();
        let mut known = HashMap::from_iter(entries.map(|(path, entry)| (path, entry.into())));
        let behind = state.behind.get_key_value(top).into_iter().chain(below(&state.behind, top));
        for (path, plain) in behind {
            match plain {
                Some(plain) => known.insert(path.clone(), *plain),
                None => known.remove(path),
            };
        }
        known
    }

    pub fn behind_below(&self, folder: &MemPath) -> Vec<MemPath> {
        below(&self.state.lock().behind, folder).map(|(path, _)| path.clone()).collect()
    }

    /// The newest change, and where the disk does not show it.
    pub fn snapshot(&self) -> (ChangeNo, Behind) {
        let state = self.state.lock();
        (state.tree.head(), state.behind.clone())
    }
}

fn below<'a>(
    behind: &'a Behind,
    folder: &'a MemPath,
) -> impl Iterator<Item = (&'a MemPath, &'a Option<Plain>)> {
    behind.range(folder.child("")..).take_while(|(path, _)| path.is_within(folder))
}

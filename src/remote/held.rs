//! What file operations did here that must not reach other machines until a person confirms it: a
//! delete of most memories, and what git rolled back while it tracked them.

use serde::{Deserialize, Serialize};

use super::ledger::{Ledger, Row};
use super::lineage::Waiting;
use super::local::Caution;
use super::trace::short_hash;
use super::trail::Footprint;
use crate::store::{
    Author, AuthorKind, Body, Done, Entry, MemPath, Result, ReviewState, Store, Time, View,
    is_mass_delete,
};
use crate::text;

/// The order of the fields is part of the store's format.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Held {
    /// What the path has. It is held for as long as that stays.
    pub now: Option<Body>,
    pub before: Option<Entry>,
    pub waited: Option<ReviewState>,
}

/// A memory whose text is not what its row says.
pub struct Difference<'a> {
    pub row: &'a Row,
    pub now: Option<Body>,
    pub footprint: Option<&'a Footprint>,
}

impl Difference<'_> {
    fn is_by_file(&self) -> bool {
        self.footprint.is_none_or(|footprint| footprint.is_by_file)
    }

    fn held(&self) -> (MemPath, Held) {
        let Row { lineage, bodies, place, .. } = self.row;
        let known = bodies.map(|body| {
            body.map(|it| Entry {
                pinned: lineage.pin.value.is_some(),
                ..Entry::new(it, Time::now())
            })
        });
        let state = |Waiting { actors, since }| ReviewState {
            accepted: known.accepted,
            actors,
            since,
            withdrawn: None,
        };
        // The footprint also has the edits since the ledger's last look.
        let (before, waited) = match self.footprint.filter(|it| it.deleted.is_some()) {
            Some(footprint) => (footprint.deleted, footprint.waited.clone()),
            None => (known.current, lineage.waiting.clone().map(state)),
        };
        (place.clone(), Held { now: self.now, before, waited })
    }
}

/// The deletes by file operations, in this look and shortly before it.
#[derive(Clone, Copy, Default)]
pub struct Deletes {
    pub earlier: usize,
    /// How many memories are left.
    pub left: usize,
}

/// Which of `differences` to hold, and how many deletes by file operations go through.
pub fn to_hold(
    differences: &[Difference<'_>],
    deletes: Deletes,
    was_tracked: bool,
) -> (Vec<(MemPath, Held)>, usize) {
    let deleted = differences.iter().filter(|it| it.is_by_file() && it.now.is_none()).count();
    let holds_deletes = was_tracked || is_mass_delete(deleted + deletes.earlier, deletes.left);
    let is_held = |it: &&Difference<'_>| {
        let may_be_git =
            (was_tracked && it.is_by_file()) || it.footprint.is_some_and(|it| it.was_checked_out);
        match it.now {
            None => holds_deletes && it.is_by_file(),
            Some(body) => may_be_git && it.row.lineage.past_texts.contains(&short_hash(body)),
        }
    };
    (
        differences.iter().filter(is_held).map(Difference::held).collect(),
        if holds_deletes { 0 } else { deleted },
    )
}

impl Ledger {
    pub fn held_warning(&self) -> Option<String> {
        (!self.state.held.is_empty()).then(|| {
            format!(
                "file operations here have deleted all or most memories, or git has rolled some back, and the \
                 other machines keep theirs: {}; `memmount sync --confirm-deletes` makes it so everywhere, and \
                 `memmount undo --deletes` takes it back",
                text::some(self.state.held.keys())
            )
        })
    }

    /// Lets what is held go out, and says how many memories that is.
    pub fn confirm_held(&mut self, store: &Store) -> Result<usize> {
        let count = self.state.held.len();
        self.follow_store(store, Caution::Confirmed).map(|_| count)
    }

    /// Puts back what is held, and says how many memories that is.
    pub fn undo_held(&mut self, store: &Store, author: &Author) -> Result<Done<usize>> {
        let held = self.state.held.clone();
        // It puts back pins and review states only as they were, so an agent may ask for it too.
        let author = &Author { kind: AuthorKind::Person, ..author.clone() };
        let undone = store.transact(author, "undo", |txn| -> Result<Vec<MemPath>> {
            let mut lost = Vec::new();
            for (path, Held { now, before, waited }) in &held {
                if txn.memory(path).map(|entry| entry.body) != *now {
                    continue;
                }
                let put = before.map(|entry| txn.put_version(path, entry));
                match put.unwrap_or_else(|| txn.remove(path)) {
                    Ok(()) => txn.set_review_state(path, waited.clone()),
                    Err(_) => lost.push(path.clone()),
                }
            }
            Ok(lost)
        })?;
        // What the history cannot give back comes from the branch, as to a new machine.
        for path in undone.value {
            self.paths().get(&path).copied().map(|id| self.take(id));
            self.state.held.remove(&path);
        }
        self.follow_store(store, Caution::After(0))?;
        Ok(Done { value: held.len(), change: undone.change })
    }
}

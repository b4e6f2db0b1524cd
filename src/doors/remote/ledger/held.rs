//! What file operations did here that must not reach other machines until a person confirms it: a
//! delete of most memories, and what git rolled back while it tracked them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::recent::LastChange;
use super::{Ledger, Row};
use crate::doors::remote::lineage::trace::short_hash;
use crate::doors::remote::lineage::{Both, PendingReview};
use crate::store::{
    Author, AuthorKind, Body, Done, Entry, MemPath, Result, ReviewState, Store, Time, Tree, UNDO,
    View, is_mass_delete,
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

/// What a look at the store does with deletes by file operations.
#[derive(Clone, Copy)]
pub enum Deletes {
    /// The `earlier` ones of the same burst have gone through, and count with those that it finds.
    Unconfirmed {
        earlier: usize,
    },
    Confirmed,
}

/// A memory that is not as its row says.
pub struct Difference<'a> {
    pub row: &'a Row,
    pub path: &'a MemPath,
    pub now: Option<Body>,
    pub last: Option<&'a LastChange>,
}

impl Difference<'_> {
    /// Where the other machines have it.
    fn place(&self) -> &MemPath {
        self.row.lineage.path().unwrap_or(self.path)
    }

    fn is_by_file(&self) -> bool {
        self.last.is_none_or(|last| last.is_by_file)
    }

    fn held(&self, tree: &Tree) -> Held {
        // Its last change also has the edits since the ledger's last look.
        if let Some(LastChange { deleted: before @ Some(_), review_before, .. }) = self.last {
            let waited = review_before
                .clone()
                .unwrap_or_else(|| tree.review_states().get(self.path).cloned());
            return Held { now: self.now, before: *before, waited };
        }
        let Row { lineage, bodies, .. } = self.row;
        let entry =
            |body| Entry { pinned: lineage.pin.value.is_some(), ..Entry::new(body, Time::now()) };
        let Both { current, accepted } = bodies.map(|body| body.map(entry));
        let state = |PendingReview { actors, since }| ReviewState {
            accepted,
            actors,
            since,
            withdrawn: None,
        };
        Held { now: self.now, before: current, waited: lineage.pending.clone().map(state) }
    }
}

impl Ledger {
    /// All that is held from now on, and how many deletes by file operations go through.
    pub fn to_hold(
        &self,
        tree: &Tree,
        mut differences: Vec<Difference<'_>>,
        deletes: Deletes,
    ) -> (BTreeMap<MemPath, Held>, usize) {
        let Deletes::Unconfirmed { earlier } = deletes else { return Default::default() };
        let stands =
            |path: &MemPath, held: &mut Held| tree.memory(path).map(|entry| entry.body) == held.now;
        let (mut held, was_tracked) = (self.state.held.clone(), self.state.was_tracked);
        held.retain(stands);
        differences.retain(|it| it.row.bodies.current != it.now);
        // Only what the other machines have can be left. New memories make up for nothing.
        let gone = differences.iter().filter(|it| it.now.is_none()).count();
        let left = self.rows().filter(|row| row.bodies.current.is_some()).count() - gone;
        differences.retain(|it| !held.contains_key(it.place()));
        let deleted = differences.iter().filter(|it| it.is_by_file() && it.now.is_none()).count();
        let holds_deletes = was_tracked || is_mass_delete(deleted + earlier + held.len(), left);
        let is_held = |it: &&Difference<'_>| match it.now {
            None => holds_deletes && it.is_by_file(),
            Some(body) => {
                let may_be_git = (was_tracked && it.is_by_file())
                    || it.last.is_some_and(|it| it.was_checked_out);
                may_be_git && it.row.lineage.past_texts.contains(&short_hash(body))
            }
        };
        held.extend(
            differences.iter().filter(is_held).map(|it| (it.place().clone(), it.held(tree))),
        );
        // Another memory may have been renamed to its place.
        held.retain(stands);
        (held, if holds_deletes { 0 } else { deleted })
    }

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
        self.follow_store(store, Deletes::Confirmed).map(|_| count)
    }

    /// Puts back what is held, and says how many memories that is.
    pub fn undo_held(&mut self, store: &Store, author: &Author) -> Result<Done<usize>> {
        let held = self.state.held.clone();
        // It puts back pins and review states only as they were, so an agent may ask for it too.
        let author = &Author { kind: AuthorKind::Person, ..author.clone() };
        let undone = store.transact(author, UNDO, |txn| -> Result<Vec<MemPath>> {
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
            self.take_at(&path);
            self.state.held.remove(&path);
        }
        self.follow_store(store, Deletes::Unconfirmed { earlier: 0 })?;
        Ok(Done { value: held.len(), change: undone.change })
    }
}

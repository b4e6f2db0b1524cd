//! A transaction: steps staged over the tree, and a note of what it has read to make them.

mod edits;
mod scratch;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::record::{Erasure, Lessons};
use super::review_states::PendingLines;
use super::{
    Author, Bytes, ChangeNo, Conflict, Content, Entry, Error, Hashed, History, MAX_FILE, MemPath,
    Notes, Origin, Result, ReviewState, Step, Store, Time, Tree, View,
};
use crate::journal::Write;

pub struct Txn<'a> {
    pub(super) store: &'a Store,
    pub(super) author: &'a Author,
    pub(super) tree: Arc<Tree>,
    reads: RefCell<Reads>,
    pub(super) staged: Staged,
}

/// What a transaction has looked at, and so what must be the same when it commits.
pub(super) enum Reads {
    Paths(HashSet<MemPath>),
    Everything,
}

#[derive(Default)]
pub(super) struct Staged {
    pub time: Time,
    pub steps: BTreeMap<MemPath, Step>,
    pub contents: HashMap<Content, Hashed>,
    pub folds: BTreeSet<ChangeNo>,
    pub conflicts: Vec<MemPath>,
    /// Those of them where both texts were kept.
    pub open_conflicts: Vec<Conflict>,
    /// The review states that it sets explicitly. The others follow from its steps and its author.
    pub reviews: BTreeMap<MemPath, Option<ReviewState>>,
    /// What its verdicts teach.
    pub lessons: Lessons,
    /// Lines that do not count as accepted, though a person writes them.
    pub pending_lines: BTreeMap<MemPath, PendingLines>,
    /// The memories that were pinned in the other store, from which it moves them here.
    pub pins_moved_in: BTreeSet<MemPath>,
    /// The machine that it came from, if that is another.
    pub host: Option<String>,
    pub erases: Option<Erasure>,
    /// What else it does to the journal.
    pub writes: Vec<Write>,
    pub origin: Origin,
    /// It makes a record even without steps, to store its contents anew.
    pub repacks: bool,
}

impl Staged {
    pub fn read(&self, store: &Store, content: Content) -> Result<Bytes> {
        self.contents
            .get(&content)
            .map_or_else(|| store.contents.read(content), |it| Ok(it.bytes()))
    }

    pub fn is_empty(&self) -> bool {
        self.erases.is_none()
            && !self.repacks
            && self.reviews.is_empty()
            && self.steps.values().all(|step| step.before == step.after)
    }
}

impl<'a> Txn<'a> {
    /// Runs `work` in a new transaction, and then checks that `author` may do what it has staged.
    pub(super) fn run<T, E: From<Error>>(
        store: &'a Store,
        author: &'a Author,
        work: impl FnOnce(&mut Txn<'_>) -> std::result::Result<T, E>,
    ) -> (Self, std::result::Result<T, E>) {
        let staged = Staged { time: Time::now(), ..Staged::default() };
        let reads = RefCell::new(Reads::Paths(HashSet::new()));
        let mut txn = Self { store, author, tree: store.tree(), reads, staged };
        let outcome = work(&mut txn).and_then(|value| {
            txn.check_author()?;
            Ok(value)
        });
        (txn, outcome)
    }

    /// An agent may not pin, accept or reject, also not by undoing a change.
    fn check_author(&self) -> Result<()> {
        if !self.author.is_agent() {
            Ok(())
        } else if self.staged.steps.values().any(Step::changes_pin) {
            Err(Error::needs_person("pin or unpin", self.author))
        } else if !self.staged.reviews.is_empty() {
            Err(Error::needs_person("accept or reject", self.author))
        } else {
            Ok(())
        }
    }

    /// Starts from `tree` instead, for a door whose own state is of that one. Call this first.
    pub fn start_from(&mut self, tree: Arc<Tree>) {
        self.tree = tree;
    }

    pub(super) fn finish(self) -> (Arc<Tree>, Reads, Staged) {
        (self.tree, self.reads.into_inner(), self.staged)
    }

    pub fn time(&self) -> Time {
        self.staged.time
    }

    /// From now on, any other commit makes it start again.
    pub(super) fn depend_on_everything(&self) {
        self.reads.replace(Reads::Everything);
    }

    /// The tree before this transaction, all of which it then depends on.
    pub fn base(&self) -> Arc<Tree> {
        self.depend_on_everything();
        self.tree.clone()
    }

    /// Like [`Txn::base`], for the history.
    pub fn history(&self) -> Result<History<'a>> {
        self.depend_on_everything();
        self.store.history()
    }

    /// Says that whoever asked for this change can tell all of its effects.
    pub fn mark_known_to_caller(&mut self) {
        self.staged.origin = Origin::CallerKnows;
    }

    /// The paths that it has changed so far.
    pub fn touched(&self) -> impl Iterator<Item = &MemPath> {
        self.staged.steps.keys()
    }

    pub fn is_empty(&self) -> bool {
        self.staged.is_empty()
    }

    /// Whether a merge in it has met two texts for the same lines.
    pub fn has_conflict(&self) -> bool {
        !self.staged.conflicts.is_empty()
    }

    pub fn read(&self, content: Content) -> Result<Bytes> {
        self.staged.read(self.store, content)
    }

    /// For a content that a caller names, and that the store may never have had.
    pub(super) fn read_if_kept(&self, content: Content) -> Result<Option<Bytes>> {
        Ok(if self.store.contents.is_stored(content)? { self.read(content).ok() } else { None })
    }

    /// Like [`Txn::read`], without filling the cache.
    pub(super) fn check_readable(&self, content: Content) -> Result<()> {
        match self.staged.contents.contains_key(&content) {
            true => Ok(()),
            false => self.store.contents.verify(content, &mut HashSet::new()),
        }
    }

    /// Stages bytes for the entry that the caller will put at `path`.
    pub fn add_content(&mut self, path: &MemPath, bytes: impl Into<Bytes>) -> Result<Content> {
        let earlier = self.tree.get(path).and_then(|entry| entry.content());
        self.add_hashed(path, self.store.contents.hash(bytes, earlier))
    }

    /// Like [`Txn::add_content`], for bytes that were hashed beforehand.
    pub fn add_hashed(&mut self, path: &MemPath, hashed: Hashed) -> Result<Content> {
        let content = hashed.content;
        if content.size > MAX_FILE {
            return Err(Error::TooLarge(path.clone()));
        }
        self.staged.contents.insert(content, hashed);
        Ok(content)
    }

    /// Makes history show the record `earlier` and this one as one change.
    pub fn fold(&mut self, earlier: ChangeNo) {
        self.staged.folds.insert(earlier);
    }

    /// Says that the change was made on another machine.
    pub fn set_host(&mut self, host: Option<String>) {
        self.staged.host = host;
    }

    /// Writes notes in one step with the change, if there is one.
    pub fn write_notes(&mut self, notes: Notes) {
        self.staged.writes.extend(notes.0);
    }
}

impl View for Txn<'_> {
    fn get(&self, path: &MemPath) -> Option<Entry> {
        if let Some(step) = self.staged.steps.get(path) {
            return step.after;
        } else if let Reads::Paths(paths) = &mut *self.reads.borrow_mut() {
            paths.insert(path.clone());
        }
        self.tree.get(path)
    }

    fn children(&self, folder: &MemPath) -> Vec<(MemPath, Entry)> {
        let mut children = BTreeMap::from_iter(self.base().children(folder));
        let below = self.staged.steps.range(folder.child("")..);
        for (path, step) in below.take_while(|(path, _)| path.is_within(folder)) {
            if !path.is_root() && path.split().0 == folder.relative() {
                match step.after {
                    Some(entry) => children.insert(path.clone(), entry),
                    None => children.remove(path),
                };
            }
        }
        children.into_iter().collect()
    }
}

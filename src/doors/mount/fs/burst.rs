//! A burst: the deletes that this host makes in a row on a shared store, by any number of processes.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Instant;

use crate::store::{
    Author, BURST_PAUSE, ChangeNo, Entry, MemPath, Record, SAVE_SPAN, Step, is_mass_delete,
};

#[derive(Default)]
pub struct Burst {
    active: Option<Instant>,
    /// What it has deleted and nobody has made again, each with its record.
    pub deleted: BTreeMap<MemPath, (Entry, ChangeNo)>,
    /// The memories among those, but for the temporary files of saves.
    memories: BTreeSet<MemPath>,
    /// The records that no later one has folded.
    pub unfolded: BTreeSet<ChangeNo>,
    /// Once it has taken too much: when to put it back, and in whose name. The wait lets an editor
    /// that saves by deleting write its file again.
    pub due: Option<(Instant, Author)>,
    /// It was put back, and deletes no more memories.
    pub refused: bool,
    /// The memories that were put back or refused, and the last that was refused.
    kept: HashSet<MemPath>,
    last_refused: Option<MemPath>,
}

impl Burst {
    pub fn is_over(&self) -> bool {
        self.due.is_none() && self.active.is_none_or(|it| it.elapsed() > BURST_PAUSE)
    }

    /// Notes that a delete is about to come.
    pub fn resume(&mut self) {
        self.active = Some(Instant::now());
    }

    /// Whether it is a mass delete, counting the memory `next`, when so many memories are `left`.
    pub fn is_mass(&self, next: Option<&MemPath>, left: u64) -> bool {
        let next = next.filter(|path| !path.looks_temporary());
        is_mass_delete(self.memories.len() + usize::from(next.is_some()), left as usize)
    }

    /// Takes note of a commit that has `left` so many memories. `own` says that it came through
    /// this mount, where a rename can remove a memory too.
    pub fn follow(&mut self, record: &Record, own: bool, left: u64) {
        for change in &record.folds {
            self.unfolded.remove(change);
        }
        let is_kept = |step: &&Step| step.after.is_some_and(|entry| !entry.scratch);
        for step in record.steps.iter().filter(|step| step.after.is_some()) {
            self.forget(&step.path);
        }
        if !own {
            return;
        }
        // The first memory of an empty store. The deletes that emptied it no longer count.
        if left == 1 && self.due.is_none() && record.steps.iter().any(is_new_memory) {
            *self = Self::default();
        }
        let moved = record.steps.iter().filter(is_kept).filter_map(|step| step.from.as_ref());
        let moved = HashSet::<&MemPath>::from_iter(moved);
        let gone = record.steps.iter().filter(|it| it.after.is_none() && !moved.contains(&it.path));
        let gone =
            gone.filter_map(|step| Some((&step.path, step.before.filter(|it| !it.scratch)?)));
        let gone = Vec::from_iter(gone);
        if gone.is_empty() {
            return;
        } else if self.is_over() {
            *self = Self::default();
        }
        self.active = Some(Instant::now());
        gone.into_iter().for_each(|(path, entry)| self.add(path, entry, record.change));
        if !record.is_delete() {
            self.unfolded.remove(&record.change);
        }
        if self.due.is_none() && self.is_mass(None, left) {
            self.due = Some((Instant::now() + SAVE_SPAN, record.author.clone()));
        }
    }

    pub fn add(&mut self, path: &MemPath, entry: Entry, change: ChangeNo) {
        self.deleted.insert(path.clone(), (entry, change));
        self.unfolded.insert(change);
        if entry.is_memory() && !path.looks_temporary() {
            self.memories.insert(path.clone());
        }
    }

    fn forget(&mut self, path: &MemPath) {
        self.memories.remove(path);
        // The path is back, so the put-back must not fold its delete: the history would show the
        // two in the wrong order. If another record has folded it, we no longer know which.
        let Some((_, change)) = self.deleted.remove(path) else { return };
        if !self.unfolded.remove(&change) {
            self.unfolded.clear();
        }
    }

    /// Notes that the paths in `back` were put back, and that the delete of `refused` fails.
    pub fn refuse(&mut self, back: impl Iterator<Item = MemPath>, refused: Option<&MemPath>) {
        let (mut kept, last_refused) = (std::mem::take(&mut self.kept), refused.cloned());
        kept.extend(back.chain(refused.cloned()));
        let active = Some(Instant::now());
        *self = Self { active, refused: true, kept, last_refused, ..Self::default() };
    }

    /// Whether it has already tried `path`. One command does not return to a path, except to retry
    /// at once, so another delete of it is a new command.
    pub fn has_passed(&self, path: &MemPath) -> bool {
        self.kept.contains(path) && self.last_refused.as_ref() != Some(path)
    }
}

fn is_new_memory(step: &Step) -> bool {
    step.before.is_none() && step.from.is_none() && step.after.is_some_and(|it| it.is_memory())
}

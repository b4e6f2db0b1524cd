//! What the catalog has yet to find out.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::Facts;
use super::pace::Pace;
use crate::store::{Committed, Entry, MemPath, Origin, Tree, Via, Writing};

/// A text whose time is further back than this was written elsewhere, and only copied here.
pub const JUST_NOW: Duration = Duration::from_secs(1);
/// Old texts are cited in batches of this size, so that a new one need not wait for them all.
const OLD_PER_BATCH: usize = 200;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Age {
    /// It was written on this machine just now, so the project's files are as its author saw them.
    New,
    #[default]
    Old,
}

/// What the records tell of a path that has changed. The history has the same, but is slower.
#[derive(Clone, Default)]
pub struct Clue {
    /// The last of each actor, newest first.
    pub writings: Vec<Writing>,
    /// Of the newest writing.
    pub age: Age,
    pub renamed_from: Option<MemPath>,
}

/// Texts to cite.
pub struct Batch {
    pub texts: Vec<(MemPath, Arc<Facts>)>,
    pub age: Age,
}

pub struct Queue {
    /// The tree that the clues are of.
    pub tree: Arc<Tree>,
    pub pace: Pace,
    /// The newest is last, and is read first.
    unread: Vec<MemPath>,
    clues: HashMap<MemPath, Clue>,
    new_uncited: Vec<(MemPath, Arc<Facts>)>,
    old_uncited: Vec<(MemPath, Arc<Facts>)>,
    /// Of the batch that is being cited.
    citing: Option<Age>,
}

impl Queue {
    pub fn new(tree: Arc<Tree>) -> Self {
        let (unread, clues, new_uncited, old_uncited) = Default::default();
        Self { tree, pace: Pace::default(), unread, clues, new_uncited, old_uncited, citing: None }
    }

    pub fn committed(&mut self, Committed { record, tree, origin }: &Committed) {
        self.tree = tree.clone();
        let is_local = *origin != Origin::OtherHost && record.author.via != Via::Remote;
        for step in record.steps.iter().filter(|step| step.entries().any(|it| it.is_memory())) {
            let state = |entry: Option<Entry>| entry.map(|it| (it.body, it.scratch, it.mtime));
            if state(step.before) == state(step.after) {
                continue;
            }
            let moved = step.from.as_ref().and_then(|from| self.clues.get(from).cloned());
            let clue = self.add_unread(&step.path);
            if record.author.via == Via::Remote && step.before.is_some() {
                // Only the history knows whether this text is new.
                clue.writings.clear();
            } else if let Some(writing) = Writing::of(record, step) {
                let is_new = is_local && record.time.since(writing.time) <= JUST_NOW;
                clue.age = if is_new { Age::New } else { Age::Old };
                clue.writings.retain(|it| {
                    (&it.actor, it.is_by_hand) != (&writing.actor, writing.is_by_hand)
                });
                clue.writings.insert(0, writing);
            } else if let Some(moved) = moved {
                *clue = moved;
            }
            clue.renamed_from = clue.renamed_from.take().or(step.from.clone());
        }
        for step in &record.reviews {
            self.add_unread(&step.path);
        }
    }

    pub fn add_unread(&mut self, path: &MemPath) -> &mut Clue {
        if !self.clues.contains_key(path) {
            self.unread.push(path.clone());
        }
        self.clues.entry(path.clone()).or_default()
    }

    pub fn next_unread(&mut self) -> Option<(MemPath, Clue, Arc<Tree>)> {
        let (path, clue) = self.clues.remove_entry(&self.unread.pop()?)?;
        Some((path, clue, self.tree.clone()))
    }

    pub fn add_uncited(&mut self, path: &MemPath, facts: Arc<Facts>, age: Age) {
        let list = if age == Age::New { &mut self.new_uncited } else { &mut self.old_uncited };
        list.push((path.clone(), facts));
    }

    /// Call [`Queue::end_batch`] once it is cited.
    pub fn start_batch(&mut self) -> Option<Batch> {
        let batch = if self.new_uncited.is_empty() {
            // Those of the same time need the same commit.
            self.old_uncited.sort_by_key(|(_, facts)| facts.provenance.time);
            let start = self.old_uncited.len().saturating_sub(OLD_PER_BATCH);
            Batch { texts: self.old_uncited.split_off(start), age: Age::Old }
        } else {
            Batch { texts: std::mem::take(&mut self.new_uncited), age: Age::New }
        };
        self.citing = (!batch.texts.is_empty()).then_some(batch.age);
        self.citing.map(|_| batch)
    }

    pub fn end_batch(&mut self) {
        self.citing = None;
    }

    pub fn has_new_uncited(&self) -> bool {
        !self.new_uncited.is_empty() || self.citing == Some(Age::New)
    }

    pub fn has_uncited(&self) -> bool {
        self.has_new_uncited() || !self.old_uncited.is_empty() || self.citing.is_some()
    }
}

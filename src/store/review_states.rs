//! Which memories are pending, that is, wait for a person's review. Each record says how it changes
//! that, so every host has the same list.

use std::collections::HashSet;
use std::sync::Arc;

use imbl::OrdMap;

use super::record::{Erasure, Record};
use super::review::Rejections;
use super::{MemPath, ReviewState};

/// An agent's lines that come back without ever having been accepted, and so are pending again.
#[derive(Clone)]
pub struct PendingLines {
    /// Without the white space around them.
    pub lines: HashSet<Vec<u8>>,
    /// The state that their memory had when they left it.
    pub state: ReviewState,
}

#[derive(Clone, Default)]
pub struct ReviewStates {
    pending: OrdMap<MemPath, Arc<ReviewState>>,
    withdrawn: OrdMap<MemPath, Arc<ReviewState>>,
    pub(super) rejections: Rejections,
}

impl ReviewStates {
    /// What is pending at `path`.
    pub fn get(&self, path: &MemPath) -> Option<&ReviewState> {
        self.pending.get(path).map(Arc::as_ref)
    }

    /// What is pending at `path`, or was withdrawn there.
    pub fn state(&self, path: &MemPath) -> Option<&ReviewState> {
        self.get(path).or_else(|| self.withdrawn.get(path).map(Arc::as_ref))
    }

    pub fn count(&self) -> usize {
        self.pending.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&MemPath, &ReviewState)> {
        self.pending.iter().map(|(path, it)| (path, &**it))
    }

    /// What is pending at `folder` or below it.
    pub fn within(&self, folder: &MemPath) -> impl Iterator<Item = (&MemPath, &ReviewState)> {
        let later = self.pending.range(folder.clone()..).map(|(path, it)| (path, &**it));
        let near = later.take_while(|(path, _)| path.relative().starts_with(folder.relative()));
        near.filter(|(path, _)| path.is_within(folder))
    }

    pub fn states(&self) -> impl Iterator<Item = (&MemPath, &ReviewState)> {
        self.iter().chain(self.withdrawn.iter().map(|(path, it)| (path, &**it)))
    }

    pub fn set(&mut self, path: &MemPath, state: Option<ReviewState>) {
        self.pending.remove(path);
        self.withdrawn.remove(path);
        if let Some(state) = state {
            let list =
                if state.withdrawn.is_some() { &mut self.withdrawn } else { &mut self.pending };
            list.insert(path.clone(), Arc::new(state));
        }
    }

    pub fn apply(&mut self, record: &Record) {
        // A pruning may take their texts.
        if record.erases == Some(Erasure::Prune) {
            self.withdrawn.clear();
        }
        record.reviews.iter().for_each(|step| self.set(&step.path, step.after.clone()));
        self.rejections.apply(&record.rejections);
    }
}

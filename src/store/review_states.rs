//! Which memories wait for a person's review. Each record says how it changes that, so every host
//! has the same list. The order of the fields is part of the store's format.

use std::sync::Arc;

use imbl::OrdMap;
use serde::{Deserialize, Serialize};

use super::record::{Erasure, Record};
use super::{Body, Content, Entry, MemPath, Time};

/// What agents have done to one path since a person last accepted it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewState {
    /// The memory without their changes. None if they made it.
    pub accepted: Option<Entry>,
    pub actors: Vec<String>,
    pub since: Time,
    /// Their version, once a person has rejected or removed it. Then nothing waits, but this keeps
    /// that version from coming back as the person's own, as it would in an editor's save by rename.
    pub withdrawn: Option<Body>,
}

impl ReviewState {
    pub fn accepted_body(&self) -> Option<Body> {
        self.accepted.map(|entry| entry.body)
    }

    pub fn with_accepted(&self, body: Option<Body>, now: Time) -> Self {
        let entry = |body| Entry { body, ..self.accepted.unwrap_or_else(|| Entry::new(body, now)) };
        Self { accepted: body.map(entry), withdrawn: None, ..self.clone() }
    }

    pub fn accepted_content(&self) -> Option<Content> {
        self.accepted?.content()
    }
}

/// What one record does to the review of one path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewStep {
    pub path: MemPath,
    pub before: Option<ReviewState>,
    pub after: Option<ReviewState>,
}

#[derive(Clone, Default)]
pub struct ReviewStates {
    open: OrdMap<MemPath, Arc<ReviewState>>,
    withdrawn: OrdMap<MemPath, Arc<ReviewState>>,
}

impl ReviewStates {
    /// What waits at `path`.
    pub fn get(&self, path: &MemPath) -> Option<&ReviewState> {
        self.open.get(path).map(Arc::as_ref)
    }

    /// What waits at `path`, or was withdrawn there.
    pub fn state(&self, path: &MemPath) -> Option<&ReviewState> {
        self.get(path).or_else(|| self.withdrawn.get(path).map(Arc::as_ref))
    }

    pub fn count(&self) -> usize {
        self.open.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&MemPath, &ReviewState)> {
        self.open.iter().map(|(path, it)| (path, &**it))
    }

    /// What waits at `folder` or below it.
    pub fn within(&self, folder: &MemPath) -> impl Iterator<Item = (&MemPath, &ReviewState)> {
        let later = self.open.range(folder.clone()..).map(|(path, it)| (path, &**it));
        let near = later.take_while(|(path, _)| path.relative().starts_with(folder.relative()));
        near.filter(|(path, _)| path.is_within(folder))
    }

    pub fn states(&self) -> impl Iterator<Item = (&MemPath, &ReviewState)> {
        self.iter().chain(self.withdrawn.iter().map(|(path, it)| (path, &**it)))
    }

    pub fn set(&mut self, path: &MemPath, state: Option<ReviewState>) {
        self.open.remove(path);
        self.withdrawn.remove(path);
        if let Some(state) = state {
            let list = if state.withdrawn.is_some() { &mut self.withdrawn } else { &mut self.open };
            list.insert(path.clone(), Arc::new(state));
        }
    }

    pub fn apply(&mut self, record: &Record) {
        // A pruning may take their texts.
        if record.erases == Some(Erasure::Prune) {
            self.withdrawn.clear();
        }
        record.reviews.iter().for_each(|step| self.set(&step.path, step.after.clone()));
    }
}

//! After a crash: what the plain files may still hold.

use std::collections::HashMap;

use super::plain::{Plain, agrees, body};
use crate::store::{Body, MemPath, Record, Time};

/// How the tree has moved on from some known state of the disk.
#[derive(Default)]
pub struct Lag {
    /// What each path has held since, oldest first, without what it holds now.
    pub states: HashMap<MemPath, Vec<Option<Plain>>>,
}

impl Lag {
    pub fn add(&mut self, record: Record) {
        for step in record.steps.into_iter().filter(|step| !step.path.is_root()) {
            let (before, after) = (step.before.map(Plain::from), step.after.map(Plain::from));
            if !agrees(after, before) {
                self.states.entry(step.path).or_default().push(before);
            }
        }
    }

    pub fn has_held(&self, path: &MemPath, held: Body) -> bool {
        self.states.get(path).into_iter().flatten().any(|state| body(*state) == Some(held))
    }
}

/// The lag if only the daemon died, so that all that it wrote until `time` is there.
pub struct LagSinceWrite {
    pub lag: Lag,
    pub time: Time,
}

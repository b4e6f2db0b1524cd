//! Which memories have changed here since the last push. What to push is found by comparing.

use std::collections::HashMap;

use crate::store::{ChangeNo, MemPath, Record, Via};

#[derive(Default)]
pub struct Unsent {
    /// With the last change at each.
    paths: HashMap<MemPath, ChangeNo>,
}

impl Unsent {
    /// Says whether the record has anything to push.
    pub fn add(&mut self, record: &Record) -> bool {
        if record.author.via == Via::Remote {
            return false;
        }
        let steps = record.steps.iter().filter(|step| step.changes_memory());
        let paths = Vec::from_iter(
            steps.map(|step| &step.path).chain(record.reviews.iter().map(|it| &it.path)),
        );
        self.paths.extend(paths.iter().map(|path| ((*path).clone(), record.change)));
        !paths.is_empty() || record.erases.is_some()
    }

    pub fn forget_up_to(&mut self, change: ChangeNo) {
        self.paths.retain(|_, last| *last > change);
    }

    pub fn count(&self) -> usize {
        self.paths.len()
    }
}

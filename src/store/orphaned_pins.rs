//! Pins that outlast their memory. A checkout of another branch removes a file, and a later one
//! puts it back. That is the same memory, whatever its text.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Author, MemPath, Record, Step, Via};

/// The paths whose pinned memory a checkout may have removed. Every host works them out from the
/// records.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct OrphanedPins(Arc<BTreeSet<MemPath>>);

/// The plain files do not tell who changed them.
fn may_be_checkout(author: &Author) -> bool {
    author.via == Via::Folder || (author.via == Via::Mount && author.is_checkout())
}

impl OrphanedPins {
    pub fn apply(&mut self, record: &Record) {
        for step in &record.steps {
            if step.after.is_some_and(|entry| entry.is_memory()) {
                self.remove(&step.path);
            } else if step.before.is_some_and(|entry| entry.pinned)
                && may_be_checkout(&record.author)
            {
                Arc::make_mut(&mut self.0).insert(step.path.clone());
            }
        }
        // A renamed memory has taken its pin along.
        for from in record.steps.iter().filter_map(|step| step.from.as_ref()) {
            self.remove(from);
        }
    }

    fn remove(&mut self, path: &MemPath) {
        if self.0.contains(path) {
            Arc::make_mut(&mut self.0).remove(path);
        }
    }

    /// Pins the memories that these steps bring to a path with an orphaned pin.
    pub fn give<'a>(&self, steps: impl Iterator<Item = &'a mut Step>) {
        for step in steps.filter(|step| self.0.contains(&step.path)) {
            if let Some(entry) = &mut step.after {
                entry.pinned |= entry.is_memory();
            }
        }
    }
}

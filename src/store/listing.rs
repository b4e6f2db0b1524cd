//! The memories as a person lists them, with when each was last read.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Body, Commit, MemPath, Result, Store, Time, View};

const NOTE: &str = "accessed@";
/// A crash forgets at most this much of the reads.
const SAVE_DELAY: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    pub path: MemPath,
    pub body: Body,
    pub mode: u16,
    pub modified: Time,
    pub accessed: Time,
    pub pinned: bool,
}

#[derive(Default)]
pub(super) struct Accesses(Mutex<Reads>);

#[derive(Default)]
struct Reads {
    times: HashMap<MemPath, Time>,
    unsaved: bool,
}

impl Accesses {
    pub fn committed(&self, commit: &Commit) {
        let (reads, steps) = (&mut *self.0.lock(), &commit.record.steps);
        for step in steps {
            if let Some(time) = step.from.as_ref().and_then(|from| reads.times.get(from)) {
                reads.times.insert(step.path.clone(), *time);
                reads.unsaved = true;
            }
        }
        for step in steps.iter().filter(|step| step.after.is_none()) {
            reads.times.remove(&step.path);
        }
    }
}

impl Store {
    /// Notes that the memory at `path` is being read. This writes nothing now.
    pub fn touch(&self, path: &MemPath) {
        let mut reads = self.accesses.0.lock();
        reads.times.insert(path.clone(), Time::now());
        if !std::mem::replace(&mut reads.unsaved, true) {
            self.upkeep.accesses.set(SAVE_DELAY);
        }
    }

    /// The memories and folders at `path` and below it, depth first.
    pub fn list(&self, path: &MemPath) -> Vec<Item> {
        let entries = self.tree().walk(path);
        let reads = self.accesses.0.lock();
        let memories = entries.into_iter().filter(|(_, entry)| !entry.scratch);
        Vec::from_iter(memories.map(|(path, entry)| Item {
            body: entry.body,
            mode: entry.mode,
            modified: entry.mtime,
            accessed: reads.times.get(&path).map_or(entry.atime, |read| entry.atime.max(*read)),
            pinned: entry.pinned,
            path,
        }))
    }

    pub(super) fn load_accesses(&self) -> Result<()> {
        self.accesses.0.lock().times = self.note(NOTE)?.unwrap_or_default();
        Ok(())
    }

    pub(super) fn save_accesses(&self) -> Result<()> {
        let mut reads = self.accesses.0.lock();
        if !std::mem::take(&mut reads.unsaved) {
            return Ok(());
        }
        let times = reads.times.clone();
        drop(reads);
        self.set_note(NOTE, &times)
    }
}

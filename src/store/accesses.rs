//! When each memory was last read, and the listings that show it.

use std::time::Duration;

use imbl::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::shelf::Shelf;
use super::{Body, MemPath, Record, Result, Time, Tree, View};
use crate::os::alarm::Alarm;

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

pub struct Accesses {
    shelf: Shelf,
    /// Rings when it is time to save.
    pub(super) alarm: Alarm,
    reads: Mutex<Reads>,
}

struct Reads {
    /// Copied at no cost, so that a listing or a save holds up no read.
    times: HashMap<MemPath, Time>,
    unsaved: bool,
}

impl Accesses {
    pub(super) fn committed(&self, record: &Record) {
        let (reads, steps) = (&mut *self.reads.lock(), &record.steps);
        for step in steps {
            if let Some(time) = step.from.as_ref().and_then(|from| reads.times.get(from).copied()) {
                reads.times.insert(step.path.clone(), time);
                reads.unsaved = true;
            }
        }
        for step in steps.iter().filter(|step| step.after.is_none()) {
            reads.times.remove(&step.path);
        }
    }

    /// Notes that the memory at `path` is being read. This writes nothing now.
    pub fn touch(&self, path: &MemPath) {
        let mut reads = self.reads.lock();
        reads.times.insert(path.clone(), Time::now());
        if !std::mem::replace(&mut reads.unsaved, true) {
            self.alarm.set(SAVE_DELAY);
        }
    }

    /// The memories and folders at `path` and below it, depth first.
    pub fn list(&self, tree: &Tree, path: &MemPath) -> Vec<Item> {
        let times = self.reads.lock().times.clone();
        let memories = tree.walk(path).into_iter().filter(|(_, entry)| !entry.scratch);
        Vec::from_iter(memories.map(|(path, entry)| Item {
            body: entry.body,
            mode: entry.mode,
            modified: entry.mtime,
            accessed: times.get(&path).map_or(entry.atime, |read| entry.atime.max(*read)),
            pinned: entry.pinned,
            path,
        }))
    }

    pub(super) fn load(shelf: &Shelf) -> Result<Self> {
        let times: Vec<(MemPath, Time)> = shelf.note(NOTE)?.unwrap_or_default();
        let reads = Mutex::new(Reads { times: times.into(), unsaved: false });
        Ok(Self { shelf: shelf.clone(), alarm: Alarm::default(), reads })
    }

    pub(super) fn save(&self) -> Result<()> {
        let mut reads = self.reads.lock();
        if !std::mem::take(&mut reads.unsaved) {
            return Ok(());
        }
        let times = reads.times.clone();
        drop(reads);
        self.shelf.set_note(NOTE, &Vec::from_iter(times))
    }
}

//! When each memory was last read and last used, and the listings that show it.

use std::time::Duration;

use imbl::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::typed_journal::{TypedJournal, note_write};
use super::{Body, Entry, MemPath, Record, Result, Time, Tree, View};
use crate::os::alarm::Alarm;

const NOTE: &str = "accessed@";
const USES_NOTE: &str = "used@";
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
    /// Who wrote its text. Only the daemon's listing for a person has it.
    pub author: Option<String>,
}

impl Item {
    pub fn new(path: MemPath, entry: &Entry) -> Self {
        let &Entry { body, mode, mtime: modified, atime: accessed, pinned, .. } = entry;
        Self { path, body, mode, modified, accessed, pinned, author: None }
    }
}

pub struct Accesses {
    typed_journal: TypedJournal,
    /// Rings when it is time to save.
    pub(super) alarm: Alarm,
    reads: Mutex<Reads>,
}

/// Copied at no cost, so that a listing or a save holds up no read.
#[derive(Clone)]
struct Reads {
    any: HashMap<MemPath, Time>,
    /// Only those by someone who wanted that very memory.
    uses: HashMap<MemPath, Time>,
    last: Time,
    unsaved: bool,
}

impl Accesses {
    pub(super) fn committed(&self, record: &Record) {
        let (Reads { any, uses, unsaved, .. }, steps) = (&mut *self.reads.lock(), &record.steps);
        for times in [any, uses] {
            for step in steps {
                if let Some(time) = step.from.as_ref().and_then(|from| times.get(from).copied()) {
                    times.insert(step.path.clone(), time);
                    *unsaved = true;
                }
            }
            for step in steps.iter().filter(|step| step.after.is_none()) {
                times.remove(&step.path);
            }
        }
    }

    fn change<T>(&self, change: impl FnOnce(&mut Reads) -> T) -> T {
        let mut reads = self.reads.lock();
        if !std::mem::replace(&mut reads.unsaved, true) {
            self.alarm.set(SAVE_DELAY);
        }
        change(&mut reads)
    }

    /// Notes that the memory at `path` is being read. This writes nothing now.
    pub fn touch(&self, path: &MemPath) {
        self.change(|reads| {
            reads.last = Time::now();
            reads.any.insert(path.clone(), reads.last);
        });
    }

    /// Of any memory, since the store was opened.
    pub fn last_read(&self) -> Time {
        self.reads.lock().last
    }

    /// Notes when someone last wanted the memory at `path`, and returns what was noted before.
    pub fn set_used(&self, path: &MemPath, time: Time) -> Time {
        self.change(|reads| reads.uses.insert(path.clone(), time)).unwrap_or_default()
    }

    pub fn used(&self, path: &MemPath) -> Time {
        self.reads.lock().uses.get(path).copied().unwrap_or_default()
    }

    /// The memories and folders at `path` and below it, depth first.
    pub fn list(&self, tree: &Tree, path: &MemPath) -> Vec<Item> {
        let times = self.reads.lock().any.clone();
        let memories = tree.walk(path).into_iter().filter(|(_, entry)| !entry.scratch);
        Vec::from_iter(memories.map(|(path, entry)| Item {
            accessed: times.get(&path).map_or(entry.atime, |read| entry.atime.max(*read)),
            ..Item::new(path, &entry)
        }))
    }

    pub(super) fn load(typed_journal: &TypedJournal) -> Result<Self> {
        let any: Vec<(MemPath, Time)> = typed_journal.note(NOTE)?.unwrap_or_default();
        // An older store does not tell the two apart.
        let uses = typed_journal.note(USES_NOTE)?.unwrap_or_else(|| any.clone());
        let reads = Mutex::new(Reads {
            any: any.into(),
            uses: uses.into(),
            last: Time::default(),
            unsaved: false,
        });
        Ok(Self { typed_journal: typed_journal.clone(), alarm: Alarm::default(), reads })
    }

    pub(super) fn save(&self) -> Result<()> {
        let mut reads = self.reads.lock();
        if !std::mem::take(&mut reads.unsaved) {
            return Ok(());
        }
        let Reads { any, uses, .. } = reads.clone();
        drop(reads);
        let write = |name, times| note_write(name, &Vec::from_iter(times));
        self.typed_journal.write(vec![write(NOTE, any)?, write(USES_NOTE, uses)?])
    }
}

//! The snapshot that a start begins from, so that start-up time does not grow with history.

use serde::{Deserialize, Serialize};

use super::codec::note_write;
use super::{ChangeNo, Entry, MemPath, Result, Store, Tree, View};
use crate::journal::Write;

const NOTE: &str = "snapshot";

#[derive(Default, Serialize, Deserialize)]
struct Snapshot {
    head: ChangeNo,
    entries: Vec<(MemPath, Entry)>,
}

impl Snapshot {
    fn of(tree: &Tree) -> Self {
        Self { head: tree.head(), entries: tree.walk(&MemPath::root()) }
    }
}

pub(super) fn write(tree: &Tree) -> Result<Write> {
    note_write(NOTE, &Snapshot::of(tree))
}

impl Store {
    pub(super) fn snapshot(&self) -> Result<Tree> {
        let Snapshot { head, entries } = self.note(NOTE)?.unwrap_or_default();
        Ok(Tree::new(head, entries))
    }

    pub(super) fn save_snapshot(&self) -> Result<()> {
        let snapshot = Snapshot::of(&self.tree());
        let (head, write) = (snapshot.head, note_write(NOTE, &snapshot)?);
        drop(snapshot);
        // Another host's pruning may have brought a later one, which this must not replace.
        let _writer = self.writer.lock();
        if head >= self.floor()? {
            self.journal.write(vec![write])?;
        }
        Ok(())
    }
}

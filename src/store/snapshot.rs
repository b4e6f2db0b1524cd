//! The snapshot that a start begins from, so that start-up time does not grow with history.

use serde::{Deserialize, Serialize};

use super::codec::note_write;
use super::{ChangeNo, Entry, MemPath, Result, Store, Tree, View};
use crate::journal::Write;

const NOTE: &str = "snapshot";

#[derive(Serialize, Deserialize)]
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
    pub(super) fn load_snapshot(&self) -> Result<()> {
        if let Some(snapshot) = self.note::<Snapshot>(NOTE)? {
            *self.tree.write() = Tree::new(snapshot.head, snapshot.entries);
        }
        Ok(())
    }

    pub(super) fn save_snapshot(&self) -> Result<()> {
        let snapshot = Snapshot::of(&self.tree());
        let write = note_write(NOTE, &snapshot)?;
        drop(snapshot);
        Ok(self.journal.write(vec![write])?)
    }
}

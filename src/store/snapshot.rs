//! The snapshot that a start begins from, so that start-up time does not grow with history.

use serde::{Deserialize, Serialize};

use super::codec::note_write;
use super::pins::WaitingPins;
use super::{ChangeNo, Entry, MemPath, Result, Store, Tree, View};
use crate::journal::Write;

const NOTE: &str = "snapshot";
const PINS: &str = "waiting-pins";

#[derive(Default, Serialize, Deserialize)]
struct Snapshot {
    head: ChangeNo,
    entries: Vec<(MemPath, Entry)>,
}

/// The tree's notes. The pins have one of their own, which an older memmount leaves behind.
struct Notes(Snapshot, WaitingPins);

impl Notes {
    fn of(tree: &Tree) -> Self {
        let snapshot = Snapshot { head: tree.head(), entries: tree.walk(&MemPath::root()) };
        Self(snapshot, tree.waiting_pins.clone())
    }

    fn writes(&self) -> Result<Vec<Write>> {
        Ok(vec![note_write(NOTE, &self.0)?, note_write(PINS, &(self.0.head, &self.1))?])
    }
}

pub(super) fn writes(tree: &Tree) -> Result<Vec<Write>> {
    Notes::of(tree).writes()
}

impl Store {
    pub(super) fn snapshot(&self) -> Result<Tree> {
        let Snapshot { head, entries } = self.note(NOTE)?.unwrap_or_default();
        let mut tree = Tree::new(head, entries);
        let pins = self.note::<(ChangeNo, WaitingPins)>(PINS)?.filter(|(at, _)| *at == head);
        tree.waiting_pins = pins.unwrap_or_default().1;
        Ok(tree)
    }

    pub(super) fn save_snapshot(&self) -> Result<()> {
        let notes = Notes::of(&self.tree());
        let (head, writes) = (notes.0.head, notes.writes()?);
        drop(notes);
        // Another host's pruning may have brought a later one, which this must not replace.
        let _writer = self.writer.lock();
        if head >= self.floor()? {
            self.journal.write(writes)?;
        }
        Ok(())
    }
}

//! The snapshot that a start begins from, so that start-up time does not grow with history.

use serde::{Deserialize, Serialize};

use crate::journal::Write;
use crate::store::orphaned_pins::OrphanedPins;
use crate::store::review::SavedRejections;
use crate::store::typed_journal::{TypedJournal, note_write};
use crate::store::{ChangeNo, Entry, MemPath, Result, ReviewState, Store, Tree, View};

const NOTE: &str = "snapshot";
/// An older release does not update this note, so it names the change that it is of.
const PINS: &str = "waiting-pins";
const REVIEW_STATES: &str = "unreviewed";
const REJECTIONS: &str = "rejected";

#[derive(Default, Serialize, Deserialize)]
struct Snapshot {
    head: ChangeNo,
    entries: Vec<(MemPath, Entry)>,
}

pub fn writes(tree: &Tree) -> Result<Vec<Write>> {
    let snapshot = Snapshot { head: tree.head(), entries: tree.walk(&MemPath::root()) };
    Ok(vec![
        note_write(NOTE, &snapshot)?,
        note_write(PINS, &(tree.head(), &tree.orphaned_pins))?,
        note_write(REVIEW_STATES, &Vec::from_iter(tree.review_states.states()))?,
        note_write(REJECTIONS, &tree.review_states.rejections.saved())?,
    ])
}

pub fn load(typed_journal: &TypedJournal) -> Result<Tree> {
    let Snapshot { head, entries } = typed_journal.note(NOTE)?.unwrap_or_default();
    let mut tree = Tree::new(head, entries);
    let pins = typed_journal.note::<(ChangeNo, OrphanedPins)>(PINS)?.filter(|(at, _)| *at == head);
    tree.orphaned_pins = pins.unwrap_or_default().1;
    let states: Vec<(MemPath, ReviewState)> =
        typed_journal.note(REVIEW_STATES)?.unwrap_or_default();
    states.into_iter().for_each(|(path, state)| tree.review_states.set(&path, Some(state)));
    let rejections: SavedRejections = typed_journal.note(REJECTIONS)?.unwrap_or_default();
    tree.review_states.rejections = rejections.into();
    Ok(tree)
}

pub fn save(store: &Store) -> Result<()> {
    let tree = store.tree();
    let writes = writes(&tree)?;
    // Another host's pruning may have brought a later one, which this must not replace.
    let _writer = store.writer();
    if tree.head() >= store.typed_journal.oldest_start()? {
        store.typed_journal.write(writes)?;
    }
    Ok(())
}

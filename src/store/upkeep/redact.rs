//! Erasing the past versions of a path for good. That is a record, so that every host forgets them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::journal::Key;
use crate::store::record::Erasure;
use crate::store::{Author, Entry, Error, MemPath, REDACT, Result, ReviewState, Store, Txn, View};

#[derive(Debug, Serialize, Deserialize)]
pub struct Redaction {
    pub erased: usize,
    /// The live files whose present text is one of the versions, or that are an editor's copy.
    pub still_held: Vec<MemPath>,
}

fn stage(txn: &mut Txn<'_>, path: &MemPath) -> Result<Redaction> {
    let mut to_remove = txn.history()?.contents_of(path)?;
    let tree = txn.base();
    let states = tree.review_states.states().filter(|(other, _)| other.is_within(path));
    to_remove.extend(states.filter_map(|(_, state)| state.accepted_content()));
    if to_remove.is_empty() && txn.get(path).is_none() {
        return Err(Error::NotFound(path.clone()));
    }
    to_remove.retain(|content| content.size > 0);
    let live = tree.walk(&MemPath::root());
    let holds = |(other, entry): &&(MemPath, Entry)| {
        let beside = other.split().0 == path.split().0 && other.name().contains(path.name());
        let copy = beside && entry.scratch && !path.is_root();
        entry.content().is_some_and(|it| to_remove.contains(&it) || copy || other.is_within(path))
    };
    let still_held = live.iter().filter(holds).map(|(path, _)| path.clone()).collect();
    live.iter().filter_map(|(_, entry)| entry.content()).for_each(|it| _ = to_remove.remove(&it));
    // Without its accepted text, a pending memory counts as new.
    for (other, state) in tree.review_states.states() {
        if state.accepted_content().is_some_and(|it| to_remove.contains(&it)) {
            let pending = state.withdrawn.is_none() && tree.memory(other).is_some();
            txn.set_review_state(
                other,
                pending.then(|| ReviewState { accepted: None, ..state.clone() }),
            );
        }
    }
    txn.staged.erases = Some(Erasure::Redact(path.clone()));
    txn.staged.writes = to_remove.iter().map(|it| (Key::Blob(it.id), Some(Vec::new()))).collect();
    Ok(Redaction { erased: to_remove.len(), still_held })
}

impl Store {
    /// Erases the past versions of `path`, wherever the history refers to them.
    pub fn redact(&self, author: &Author, path: &MemPath) -> Result<Redaction> {
        let done = self.transact(author, REDACT, |txn| stage(txn, path))?;
        self.scrub().map(|()| done.value)
    }

    /// Makes what has been erased leave the disk.
    pub fn scrub(&self) -> Result<()> {
        // Takes their parts, and the swap files and backups that are gone but have left bytes.
        self.upkeep.sweeper.sweep(self, Duration::ZERO)?;
        self.subscribers.drop_erased()?;
        // As the writer, so that nobody who must not wait starts a commit meanwhile.
        let _writer = self.writer();
        Ok(self.journal.scrub()?)
    }
}

//! Bringing what an older release stored under today's rules on names.

use crate::store::{Author, AuthorKind, Error, MemPath, PERSONAL, Result, Store, View};

/// With a number, the name that a real folder [`PERSONAL`] gets.
pub const FORMER_PERSONAL: &str = "former-user-";

impl Store {
    /// Renames a real folder [`PERSONAL`] to `to`, with all that is pending there.
    pub fn rename_personal(&self, to: &MemPath) -> Result<()> {
        let from = &MemPath::root().child(PERSONAL);
        let done = self.transact(&Author::memmount(), "rename", |txn| {
            if txn.get(from).is_some() {
                txn.rename(from, to)?;
            }
            for (path, state) in txn.base().review_states.within(from) {
                txn.set_review_state(path, None);
                txn.set_review_state(&path.moved(from, to)?, Some(state.clone()));
            }
            Ok::<_, Error>(())
        });
        done.map(drop)
    }

    /// Makes memories of the files that were kept as scratch under a note's name.
    pub fn release_scratch(&self) -> Result<()> {
        let mut stuck = self.tree().walk(&MemPath::root());
        stuck.retain(|(path, entry)| entry.scratch && !path.looks_like_scratch(entry.is_folder()));
        if stuck.is_empty() {
            return Ok(());
        }
        let author = Author { kind: AuthorKind::Unknown, ..Author::memmount() };
        let done = self.transact(&author, "save", |txn| {
            for (path, _) in &stuck {
                if let Some(entry) = txn.get(path) {
                    txn.put(path, entry)?;
                }
            }
            Ok::<_, Error>(())
        });
        done.map(drop)
    }
}

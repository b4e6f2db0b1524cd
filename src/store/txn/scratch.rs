//! Which files are scratch: the working files of programs, which have no history.

use crate::store::{Body, Entry, MemPath, Txn, View};

impl Txn<'_> {
    /// Whether `body` is scratch once this transaction writes it at `path`. Only programs make
    /// scratch: what a command names is a memory whatever its name, and stays one when it is saved.
    pub fn is_scratch(&self, path: &MemPath, body: Body) -> bool {
        self.author.via.is_by_file()
            && path.looks_like_scratch(body == Body::Folder)
            && self.tree.get(path).is_none_or(|old| old.scratch)
    }

    /// Like [`Txn::is_scratch`], for an entry that moves, comes back or changes its attributes.
    /// Between names that look like scratch it stays what it is.
    pub(super) fn stays_scratch(&self, from: &MemPath, to: &MemPath, entry: Entry) -> bool {
        if !from.looks_like_scratch(entry.is_folder()) {
            return self.is_scratch(to, entry.body);
        }
        to.looks_like_scratch(entry.is_folder()) && self.tree.get(to).unwrap_or(entry).scratch
    }
}

//! Adding names to a folder.

use std::ffi::OsStr;

use super::{Attr, Fs, Link, Mutator, Node, Result};
use crate::store::{self, Author, Body, Entry, Held, Ino, MemPath, Txn, View};

/// What `mkdir`, `symlink` or `mknod` makes.
pub enum New {
    Folder,
    Link(Vec<u8>),
    File,
}

impl Mutator<'_> {
    pub fn make(
        &mut self,
        (folder, name): (Ino, &OsStr),
        new: &New,
        mode: u16,
        author: &Author,
    ) -> Result<Attr> {
        let path = self.inodes.path_in(folder, name)?;
        self.delete_hidden(|hidden, _| *hidden == path)?;
        let command = if matches!(new, New::Folder) { "mkdir" } else { "save" };
        let ino = Ino::fresh();
        let done = self.transact(author, command, |fs, txn| {
            let path = fs.inodes.path_in(folder, name)?;
            if fs.visible(txn, &path).is_some() {
                return Err(store::Error::Exists(path).into());
            }
            let body = match new {
                New::Folder => Body::Folder,
                New::Link(target) => Body::Link(txn.add_content(&path, &**target)?),
                New::File => Body::File(txn.add_content(&path, [])?),
            };
            let scratch = txn.is_scratch(&path, body);
            let entry = Entry { ino, mode, scratch, ..Entry::new(body, txn.time()) };
            txn.mark_known_to_caller();
            txn.put(&path, entry)?;
            // Known from here on, so that a commit right after this one finds the node.
            if fs.inodes.get(ino).is_err() {
                fs.inodes.add(Node::new(path, entry, Link::Live));
            }
            Ok(entry)
        });
        if done.is_err() {
            self.forget(ino, 1);
        }
        let entry = done?.value;
        self.end_save(&path);
        Ok(self.attr_of(entry))
    }
}

impl Fs {
    /// Gives a new file its name. What the store has there stays until the file is committed.
    pub(super) fn place_uncommitted(&mut self, ino: Ino, path: MemPath) -> Result<()> {
        let hidden = self.tree.get(&path);
        let base = hidden.and_then(|entry| self.store.contents.hold(entry.file()?).ok());
        let removal = self.saves.removed(&path);
        self.end_save(&path);
        self.unlink_bound_for(&path);
        if let Some(hidden) = hidden {
            self.retire(hidden.ino, Link::Unlinked);
        }
        let draft = self.drafts.get_mut(ino)?;
        draft.base = base.unwrap_or_else(|| Held::Copy([].into()));
        draft.replaces = removal.and_then(|removal| removal.change);
        self.inodes.get_mut(ino)?.entry.pinned = removal.is_some_and(|removal| removal.pinned);
        self.inodes.place(ino, path, Link::Uncommitted);
        Ok(())
    }

    /// The person has removed or replaced `path`, so no draft may bring it back.
    pub(super) fn unlink_bound_for(&mut self, path: &MemPath) {
        self.inodes.bound_for(path).into_iter().for_each(|ino| self.retire(ino, Link::Unlinked));
    }

    pub(super) fn check_empty(&self, txn: &Txn<'_>, folder: &MemPath) -> Result<()> {
        let has_uncommitted = self.inodes.uncommitted().any(|(path, _)| path.is_within(folder));
        if has_uncommitted || txn.base().names(folder).next().is_some() {
            return Err(store::Error::NotEmpty(folder.clone()).into());
        }
        Ok(())
    }
}

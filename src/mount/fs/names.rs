//! Adding names to a folder.

use std::ffi::OsStr;

use super::{Attr, Fs, Kernel, Link, Result};
use crate::store::{self, Author, Body, Entry, Ino, MemPath, Tree, View};

/// What `mkdir`, `symlink` or `mknod` makes.
pub enum New<'a> {
    Folder,
    Link(&'a [u8]),
    File,
}

impl Fs {
    pub fn make(
        &mut self,
        (folder, name): (Ino, &OsStr),
        new: &New<'_>,
        mode: u16,
        author: &Author,
    ) -> Result<Attr> {
        let path = self.path_in(folder, name)?;
        self.expire(|lingering, _| *lingering == path)?;
        let command = if matches!(new, New::Folder) { "mkdir" } else { "save" };
        let ino = Ino::fresh();
        let done = self.transact(author, command, |fs, txn| {
            let path = fs.path_in(folder, name)?;
            if fs.visible(txn, &path).is_some() {
                return Err(store::Error::Exists(path).into());
            }
            let body = match new {
                New::Folder => Body::Folder,
                New::Link(target) => Body::Link(txn.add_content(&path, *target)?),
                New::File => Body::File(txn.add_content(&path, [])?),
            };
            let scratch = path.looks_like_scratch();
            let entry = Entry { ino, mode, scratch, ..Entry::new(body, txn.time()) };
            txn.put(&path, entry)?;
            // Known from here on, so that a commit right after this one finds the node.
            fs.nodes.insert(entry.ino, super::Node::new(path.clone(), entry, Link::Live));
            Ok((entry, Kernel::Knows))
        })?;
        self.saves.interrupt(&path);
        self.node(done.value.ino)?.lookups += 1;
        Ok(self.attr_of(done.value))
    }

    /// Gives a new file its name. What the store has there stays until the file is committed.
    pub(super) fn place_unborn(&mut self, tree: &Tree, ino: Ino, path: MemPath) -> Result<()> {
        let hidden = tree.get(&path);
        let base = hidden.and_then(|entry| entry.file()).map(|content| self.store.read(content));
        let removed = self.saves.removed(&path);
        self.saves.interrupt(&path);
        self.unlink_detached(&path);
        hidden.inspect(|entry| self.retire(entry.ino, Link::Unlinked));
        let draft = self.draft(ino)?;
        draft.base = base.and_then(|bytes| bytes.ok()).unwrap_or_default();
        draft.replaces = removed.and_then(|(change, _)| change);
        let node = self.node(ino)?;
        node.entry.pinned = removed.is_some_and(|(_, pinned)| pinned);
        node.path = path.clone();
        self.unborn.insert(path, ino);
        Ok(())
    }

    /// The person has removed or replaced `path`, so no draft may bring it back.
    pub(super) fn unlink_detached(&mut self, path: &MemPath) {
        let here = |ino: &&Ino| self.nodes.get(ino).is_some_and(|node| node.path == *path);
        let detached = self.superseded.iter().filter(here).chain(self.unborn.get(path));
        for ino in Vec::from_iter(detached.copied()) {
            self.retire(ino, Link::Unlinked);
        }
    }

    pub(super) fn check_empty(&self, tree: &Tree, folder: &MemPath) -> Result<()> {
        let has_unborn = self.unborn.keys().any(|path| path.is_within(folder));
        if has_unborn || tree.names(folder).next().is_some() {
            return Err(store::Error::NotEmpty(folder.clone()).into());
        }
        Ok(())
    }
}

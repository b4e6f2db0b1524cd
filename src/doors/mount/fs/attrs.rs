//! Reading and setting an inode's attributes.

use super::{Effort, Error, Fs, Link, Mutator, READ_ONLY, Result};
use crate::store::{Author, Entry, Ino, Time, View};

#[derive(Clone, Copy)]
pub struct Attr {
    pub entry: Entry,
    pub size: u64,
    pub linked: bool,
}

#[derive(Clone, Copy, Default)]
pub struct SetAttr {
    pub mode: Option<u16>,
    pub size: Option<u64>,
    pub atime: Option<Time>,
    pub mtime: Option<Time>,
    /// The descriptor that the call came through, for `ftruncate`.
    pub handle: Option<u64>,
}

impl SetAttr {
    fn apply(&self, entry: &mut Entry) {
        entry.mode = self.mode.unwrap_or(entry.mode);
        entry.atime = self.atime.unwrap_or(entry.atime);
        entry.mtime = self.mtime.unwrap_or(entry.mtime);
        entry.ctime = Time::now();
    }
}

impl Fs {
    /// The attributes of a visible entry, with what its draft has changed.
    pub(super) fn attr_of(&self, entry: Entry) -> Attr {
        let node = self.inodes.get(entry.ino).ok();
        let linked = node.is_none_or(|node| node.link != Link::Unlinked);
        match node.zip(self.drafts.get(entry.ino)) {
            Some((node, draft)) => {
                Attr { entry: node.entry, size: draft.bytes().len() as u64, linked }
            }
            None => Attr { entry, size: entry.size(), linked },
        }
    }

    pub fn getattr(&self, ino: Ino) -> Result<Attr> {
        let node = self.inodes.get(ino)?;
        // A folder's times move without a step of its own.
        let entry = self.tree.get(&node.path).filter(|entry| entry.ino == ino);
        Ok(self.attr_of(entry.unwrap_or(node.entry)))
    }

    pub fn is_folder(&self, ino: Ino) -> bool {
        self.inodes.get(ino).is_ok_and(|node| node.entry.is_folder())
    }

    pub fn effort_to_setattr(&self, ino: Ino, set: &SetAttr) -> Effort {
        match (set.size, set.handle.filter(|handle| *handle != READ_ONLY)) {
            (Some(size), Some(_)) => Effort::NoCommit.with_bytes(size),
            (Some(_), None) => Effort::Long,
            (None, _) if self.drafts.is_unsaved(ino) => Effort::NoCommit,
            (None, _) => Effort::SmallCommit,
        }
    }
}

impl Mutator<'_> {
    pub fn setattr(&mut self, ino: Ino, set: SetAttr, author: &Author) -> Result<Attr> {
        if let Some(size) = set.size {
            self.set_size(ino, size, &set, author)?;
        } else if self.drafts.is_unsaved(ino) || self.inodes.get(ino)?.link == Link::Unlinked {
            // These are committed with the draft.
            set.apply(&mut self.inodes.get_mut(ino)?.entry);
        } else {
            self.commit_attrs(ino, &set, author)?;
        }
        self.getattr(ino)
    }

    fn set_size(&mut self, ino: Ino, size: u64, set: &SetAttr, author: &Author) -> Result<()> {
        self.truncate(ino, size, author)?;
        set.apply(&mut self.inodes.get_mut(ino)?.entry);
        if let Some(handle) = set.handle.and_then(|handle| self.handles.open.get_mut(&handle)) {
            handle.wrote = true;
            return Ok(());
        }
        // `truncate(2)` has no `close` to wait for.
        let saved = self.save(ino, READ_ONLY, author);
        self.drop_unused_draft(ino);
        saved
    }

    fn commit_attrs(&mut self, ino: Ino, set: &SetAttr, author: &Author) -> Result<()> {
        let command = if set.mode.is_some() { "chmod" } else { "touch" };
        let done = self.transact(author, command, |fs, txn| {
            let path = fs.inodes.get(ino)?.path.clone();
            let mut entry = txn.get(&path).ok_or(Error::NotFound)?;
            if entry.ino == ino {
                txn.mark_known_to_caller();
            }
            set.apply(&mut entry);
            txn.put(&path, entry)?;
            // On a file that was just created, this is part of the same save.
            let Some(creation) = fs.saves.created(&path) else { return Ok(None) };
            txn.fold(creation);
            Ok(Some(path))
        })?;
        if let (Some(path), Some(change)) = (done.value, done.change) {
            self.saves.note_created(&path, change);
        }
        let node = self.inodes.get_mut(ino)?;
        if node.link != Link::Live {
            set.apply(&mut node.entry);
        }
        Ok(())
    }
}

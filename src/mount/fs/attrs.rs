//! Reading and setting an inode's attributes.

use super::draft::Progress;
use super::save::Recent;
use super::{Error, Fs, Kernel, Link, Result};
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
        let node = self.nodes.get(&entry.ino);
        let linked = node.is_none_or(|node| node.link != Link::Unlinked);
        match node.and_then(|node| Some((node.entry, node.draft.as_ref()?))) {
            Some((entry, draft)) => Attr { entry, size: draft.bytes.len() as u64, linked },
            None => Attr { entry, size: entry.size(), linked },
        }
    }

    pub fn getattr(&mut self, ino: Ino) -> Result<Attr> {
        self.with_tree(|fs, tree| {
            let node = fs.node(ino)?;
            // A folder's times move without a step of its own.
            let entry = tree.get(&node.path).filter(|entry| entry.ino == ino).unwrap_or(node.entry);
            Ok(fs.attr_of(entry))
        })
    }

    pub fn setattr(&mut self, ino: Ino, set: SetAttr, author: &Author) -> Result<Attr> {
        self.follow();
        if let Some(size) = set.size {
            self.truncate(ino, size, &set, author)?;
        } else if self.node(ino)?.is_dirty() || self.node(ino)?.link == Link::Unlinked {
            // These are committed with the draft.
            set.apply(&mut self.node(ino)?.entry);
        } else {
            self.commit_attrs(ino, &set, author)?;
        }
        self.getattr(ino)
    }

    fn truncate(&mut self, ino: Ino, size: u64, set: &SetAttr, author: &Author) -> Result<()> {
        self.check_size(ino, size)?;
        self.draft(ino)?.resize(size as usize, Progress::Written);
        let node = self.node(ino)?;
        node.entry.mtime = Time::now();
        set.apply(&mut node.entry);
        if let Some(handle) = set.handle.and_then(|handle| self.handles.get_mut(&handle)) {
            handle.wrote = true;
            return Ok(());
        }
        // `truncate(2)` has no `close` to wait for.
        let saved = self.commit(ino, super::READ_ONLY, author);
        self.drop_unused_draft(ino);
        saved
    }

    fn commit_attrs(&mut self, ino: Ino, set: &SetAttr, author: &Author) -> Result<()> {
        let command = if set.mode.is_some() { "chmod" } else { "touch" };
        let done = self.transact(author, command, |fs, txn| {
            let path = fs.node(ino)?.path.clone();
            let mut entry = txn.get(&path).ok_or(Error::NotFound)?;
            let kernel = if entry.ino == ino { Kernel::Knows } else { Kernel::MustForget };
            set.apply(&mut entry);
            txn.put(&path, entry)?;
            let created = fs.saves.created(&path);
            created.inspect(|change| txn.fold(*change));
            Ok((created.map(|_| path), kernel))
        })?;
        if let (Some(path), Some(change)) = (done.value, done.change) {
            self.saves.note(&path, Recent::Created(change));
        }
        let node = self.node(ino)?;
        if node.link != Link::Live {
            set.apply(&mut node.entry);
        }
        Ok(())
    }
}

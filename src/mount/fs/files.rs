//! Opening, reading and writing files, and committing their drafts.

use std::ffi::OsStr;
use std::time::Instant;

use super::draft::{Draft, LastCommit, Progress};
use super::save::Recent;
use super::{Attr, Error, Fs, Kernel, Link, Node, Result, decoy};
use crate::journal;
use crate::store::{
    self, Author, Body, Bytes, Content, Entry, Event, Ino, MAX_FILE, Time, Txn, View,
};

/// The handle of every descriptor that cannot write. Those need no state.
pub const READ_ONLY: u64 = 0;

pub enum Access {
    Read,
    Write { author: Author, truncate: bool },
}

pub(super) struct Handle {
    ino: Ino,
    author: Author,
    /// Since its last commit.
    pub wrote: bool,
}

impl Fs {
    /// Creates a file and opens it. It enters the store with its first commit.
    pub fn create(
        &mut self,
        (folder, name): (Ino, &OsStr),
        mode: u16,
        exclusive: bool,
        access: Access,
    ) -> Result<(Attr, u64)> {
        self.check_writable()?;
        let ino = self.with_tree(|fs, tree| {
            let path = fs.path_in(folder, name)?;
            match fs.visible(tree, &path) {
                // Another door got there first, and the kernel has not heard yet.
                Some(entry) if entry.file().is_some() && !exclusive => {
                    return Ok(fs.remember(path, entry).entry.ino);
                }
                Some(_) => return Err(Error::from(store::Error::Exists(path))),
                None => {}
            }
            let mut entry = Entry::new(Body::File(Content::of(b"")), Time::now());
            entry.mode = mode;
            let mut node = Node { lookups: 1, ..Node::new(path.clone(), entry, Link::Unborn) };
            node.draft = Some(Box::new(Draft::new(Bytes::default(), Vec::new(), Progress::Bare)));
            fs.nodes.insert(entry.ino, node);
            fs.place_unborn(tree, entry.ino, path)?;
            Ok(entry.ino)
        })?;
        let handle = self.open(ino, access)?;
        Ok((self.getattr(ino)?, handle))
    }

    pub fn open(&mut self, ino: Ino, access: Access) -> Result<u64> {
        if ino == decoy::UNREADABLE {
            return Err(Error::NotPermitted);
        }
        self.follow();
        let mut handle = READ_ONLY;
        if let Access::Write { author, truncate } = access {
            self.check_writable()?;
            if truncate {
                self.draft(ino)?.resize(0, Progress::Bare);
                self.touch(ino)?;
            }
            self.last_handle += 1;
            handle = self.last_handle;
            self.handles.insert(handle, Handle { ino, author, wrote: false });
            self.node(ino)?.writers += 1;
        }
        if matches!(self.node(ino)?.link, Link::Superseded | Link::Unlinked) {
            self.node(ino)?.held = Some(self.stored(ino)?);
        }
        let store = self.store.clone();
        let node = self.node(ino)?;
        node.opens += 1;
        if node.link == Link::Live && !node.entry.scratch {
            store.touch(&node.path);
        }
        Ok(handle)
    }

    /// The inode's committed bytes.
    pub fn stored(&self, ino: Ino) -> Result<Bytes> {
        let node = self.nodes.get(&ino).ok_or(Error::NotFound)?;
        match (&node.held, node.entry.content()) {
            (Some(bytes), _) => Ok(bytes.clone()),
            (_, Some(content)) => Ok(self.store.read(content)?),
            (_, None) => Err(store::Error::IsFolder(node.path.clone()).into()),
        }
    }

    /// Hands `send` the bytes in a range, without a copy.
    pub fn read(&self, ino: Ino, offset: u64, size: u32, send: impl FnOnce(Result<&[u8]>)) {
        let range = |bytes: &[u8]| {
            let clamp = |position: u64| position.min(bytes.len() as u64) as usize;
            clamp(offset)..clamp(offset.saturating_add(size.into()))
        };
        match self.nodes.get(&ino).and_then(|node| node.draft.as_ref()) {
            Some(draft) => send(Ok(&draft.bytes[range(&draft.bytes)])),
            None => match self.stored(ino) {
                Ok(bytes) => send(Ok(&bytes[range(&bytes)])),
                Err(error) => send(Err(error)),
            },
        }
    }

    pub(super) fn draft(&mut self, ino: Ino) -> Result<&mut Draft> {
        if self.node(ino)?.draft.is_none() {
            let base = self.stored(ino)?;
            let draft = Draft::new(base.clone(), base.to_vec(), Progress::Saved);
            self.node(ino)?.draft = Some(Box::new(draft));
        }
        self.node(ino)?.draft.as_deref_mut().ok_or(Error::NotFound)
    }

    fn touch(&mut self, ino: Ino) -> Result<()> {
        let entry = &mut self.node(ino)?.entry;
        entry.mtime = Time::now();
        entry.ctime = entry.mtime;
        Ok(())
    }

    pub(super) fn check_size(&mut self, ino: Ino, size: u64) -> Result<()> {
        if size > MAX_FILE {
            return Err(store::Error::TooLarge(self.node(ino)?.path.clone()).into());
        }
        self.check_writable()
    }

    fn check_writable(&self) -> Result<()> {
        if self.stopped {
            return Err(store::Error::Closed.into());
        }
        Ok(self.store.check_writable()?)
    }

    /// Writes at `offset`, or with `None` at the end.
    pub fn write(&mut self, ino: Ino, handle: u64, offset: Option<u64>, data: &[u8]) -> Result<()> {
        let end = self.draft(ino)?.bytes.len() as u64;
        self.check_size(ino, offset.unwrap_or(end).saturating_add(data.len() as u64))?;
        match offset {
            Some(offset) => self.draft(ino)?.write(offset as usize, data),
            None => self.draft(ino)?.append(data),
        }
        self.closing.remove(&ino);
        self.handles.entry(handle).and_modify(|handle| handle.wrote = true);
        self.touch(ino)
    }

    /// A descriptor is being closed, though a duplicate of it may stay open.
    pub fn flush(&mut self, ino: Ino, handle: u64) -> Result<()> {
        let progress = self.node(ino)?.draft.as_ref().map(|draft| draft.progress);
        if progress == Some(Progress::Bare) {
            self.closing.insert(ino, Instant::now());
        } else if self.handles.get(&handle).is_some_and(|handle| handle.wrote) {
            self.fsync(ino, handle)?;
        }
        Ok(())
    }

    pub fn fsync(&mut self, ino: Ino, handle: u64) -> Result<()> {
        let author = self.handles.get_mut(&handle).map(|open| {
            open.wrote = false;
            open.author.clone()
        });
        self.commit(ino, handle, &author.unwrap_or_else(|| Author::user(store::Via::Mount)))
    }

    pub fn release(&mut self, ino: Ino, handle: u64) -> Result<()> {
        let wrote = self.handles.get(&handle).map(|handle| handle.wrote);
        let node = self.node(ino)?;
        node.opens = node.opens.saturating_sub(1);
        node.writers = node.writers.saturating_sub(wrote.is_some().into());
        let due = wrote == Some(true) || (node.writers == 0 && node.is_dirty());
        let saved = if due { self.fsync(ino, handle) } else { Ok(()) };
        self.handles.remove(&handle);
        self.closing.remove(&ino);
        self.drop_unused_draft(ino);
        self.forget(ino, 0);
        saved
    }

    /// Commits what was written to the files that are still open, and takes no more writes.
    pub fn stop(&mut self) {
        let mut open = Vec::from_iter(self.handles.iter().map(|(id, it)| (it.wrote, *id, it.ino)));
        // Those that wrote come first, so that the change is theirs.
        open.sort_by_key(|(wrote, handle, _)| (!wrote, *handle));
        for (_, handle, ino) in open {
            let Some(Node { draft: Some(draft), path, link, .. }) = self.nodes.get(&ino) else {
                continue;
            };
            // The text that was to follow a truncation will never come.
            let is_new = *link == Link::Unborn && self.store.tree().get(path).is_none();
            if (draft.progress == Progress::Written || is_new) && self.fsync(ino, handle).is_err() {
                log::error!("what was written to an open file could not be saved");
            }
        }
        self.stopped = true;
    }

    pub(super) fn drop_unused_draft(&mut self, ino: Ino) {
        // The draft of an inode that has left the tree is the only copy of its bytes.
        if let Ok(node) = self.node(ino)
            && node.writers == 0
            && node.link == Link::Live
        {
            node.draft = None;
        }
    }

    /// Puts the draft into the store, if it has changed.
    pub(super) fn commit(&mut self, ino: Ino, handle: u64, author: &Author) -> Result<()> {
        self.closing.remove(&ino);
        let node = self.node(ino)?;
        if !node.is_dirty() || node.link == Link::Unlinked {
            return Ok(());
        }
        let new = node.link == Link::Unborn;
        if self.stopped {
            return Err(store::Error::Closed.into());
        }
        let own = Bytes::from(&*self.draft(ino)?.bytes);
        let done = self
            .transact(author, "save", |fs, txn| fs.stage(txn, ino, handle, own.clone()))
            .inspect_err(|error| self.disown(ino, author, error))?;
        let (entry, continued) = done.value;
        let last = done.change.map(|change| LastCommit { change, ino: entry.ino, handle });
        self.draft(ino)?.saved(own, last);
        let node = self.node(ino)?;
        if node.link == Link::Live {
            node.entry = entry;
        }
        let path = node.path.clone();
        match done.change {
            Some(change) if new || (continued && self.saves.created(&path).is_some()) => {
                self.saves.note(&path, Recent::Created(change));
            }
            _ => self.saves.interrupt(&path),
        }
        Ok(())
    }

    /// Returns the entry that it staged, and whether that continues the handle's last commit.
    fn stage(
        &self,
        txn: &mut Txn<'_>,
        ino: Ino,
        handle: u64,
        own: Bytes,
    ) -> Result<((Entry, bool), Kernel)> {
        let node = self.nodes.get(&ino).ok_or(Error::NotFound)?;
        let draft = node.draft.as_ref().ok_or(Error::NotFound)?;
        let (path, current) = (&node.path, txn.get(&node.path));
        let mut entry = node.entry;
        entry.scratch = current.map_or_else(|| path.looks_like_scratch(), |old| old.scratch);
        entry.pinned = current.map_or(entry.pinned, |old| old.pinned);
        let (mut bytes, mut kernel) = (own, Kernel::Knows);
        if node.link == Link::Superseded {
            (entry.ino, kernel) = (Ino::fresh(), Kernel::MustForget);
            (entry.mtime, entry.ctime) = (txn.time(), txn.time());
            if let Some(content) = current.and_then(|entry| entry.file()) {
                let (merged, conflict) = draft.merged_with(&txn.read(content)?);
                if conflict {
                    txn.conflict(path);
                }
                bytes = merged.into();
            }
        } else if let Some(removal) = draft.replaces {
            txn.fold(removal);
        }
        let untouched = |last: &LastCommit| current.is_some_and(|entry| entry.ino == last.ino);
        let continued = draft.last.filter(|last| last.handle == handle && handle != READ_ONLY);
        let continued = continued.filter(untouched).inspect(|last| txn.fold(last.change));
        entry.body = Body::File(txn.add_content(path, bytes)?);
        txn.put(path, entry)?;
        Ok(((entry, continued.is_some()), kernel))
    }

    /// After a failed commit, the kernel has cached bytes that the path does not hold.
    fn disown(&mut self, ino: Ino, author: &Author, error: &Error) {
        let Ok(node) = self.node(ino) else { return };
        let (path, link) = (node.path.clone(), node.link);
        if let Error::Store(error) = error {
            self.store.log(Event::new(author, "save", &path.to_string(), Some(error.kind())));
        }
        // The last `close` would try again, and an append might then apply twice.
        if let Error::Store(store::Error::Journal(journal::Error::Unsure(_))) = error
            && let Ok(draft) = self.draft(ino)
        {
            draft.saved(Bytes::from(&*draft.bytes), None);
        }
        if link == Link::Live {
            self.store.renumber(&path);
        }
        self.retire(ino, Link::Superseded);
        self.outdate_name(&path);
    }
}

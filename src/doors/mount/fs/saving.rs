//! When a draft is committed, and how.

use parking_lot::MutexGuard;

use super::drafts::{Draft, LastRecord, Progress};
use super::{Effort, Error, Fs, Link, Mutator, READ_ONLY, Result};
use crate::journal;
use crate::store::{
    self, Author, Body, Bytes, Entry, Event, Hashed, Held, Ino, MemPath, Store, Txn, Via, View,
};

/// What a save needs of the file system, so that it can be staged with no lock held.
struct Save {
    path: MemPath,
    entry: Entry,
    is_superseded: bool,
    draft: Draft,
    handle: u64,
}

struct Staged {
    entry: Entry,
    /// It goes on from the handle's last commit.
    continues: bool,
}

impl Save {
    fn stage(&self, txn: &mut Txn<'_>, store: &Store, own: &Hashed) -> Result<Staged> {
        let (Self { path, draft, .. }, mut entry) = (self, self.entry);
        let current = txn.get(path);
        entry.pinned = current.map_or(entry.pinned, |old| old.pinned);
        if self.is_superseded {
            (entry.ino, entry.mtime, entry.ctime) = (Ino::fresh(), txn.time(), txn.time());
        } else {
            txn.mark_known_to_caller();
            if let Some(removal) = draft.replaces {
                txn.fold(removal);
            }
        }
        let rival = current.and_then(|entry| entry.file()).filter(|_| self.is_superseded);
        entry.body = Body::File(match rival {
            Some(rival) => {
                // Without a base that was redacted meanwhile, all of the draft counts as new.
                let base = store.contents.read_held(&draft.base).unwrap_or_default();
                let (edited, appended) = draft.edited_and_appended();
                let mut merged = txn.merge_text(path, [&base, &txn.read(rival)?, edited]);
                merged.extend_from_slice(appended);
                txn.add_content(path, merged)?
            }
            None => txn.add_hashed(path, own.clone())?,
        });
        let untouched = |last: &LastRecord| current.is_some_and(|entry| entry.ino == last.ino);
        let last = draft.last.filter(|last| last.handle == self.handle && self.handle != READ_ONLY);
        let continued = last.filter(untouched);
        if let Some(last) = continued {
            txn.fold(last.change);
        }
        txn.put(path, entry)?;
        Ok(Staged { entry, continues: continued.is_some() })
    }
}

impl Fs {
    pub fn effort_to_save(&self, ino: Ino) -> Effort {
        let Some(draft) = self.drafts.get(ino).filter(|it| it.progress != Progress::Saved) else {
            return Effort::NoCommit;
        };
        let present = self.inodes.get(ino).ok().and_then(|node| self.tree.get(&node.path));
        let (edited, appended) = draft.edited_and_appended();
        Effort::SmallCommit.with_bytes(match present {
            Some(it) if it.ino == ino && !draft.is_edited => {
                self.bytes_to_handle(it) + appended.len() as u64
            }
            // It may have to be merged with what is there.
            _ => present.map_or(0, |it| it.size()).max((edited.len() + appended.len()) as u64),
        })
    }

    pub fn effort_to_flush(&self, ino: Ino, handle: u64) -> Effort {
        if self.handles.wrote(handle) { self.effort_to_save(ino) } else { Effort::NoCommit }
    }

    pub(super) fn drop_unused_draft(&mut self, ino: Ino) {
        // The draft of an inode that has left the tree is the only copy of its bytes.
        if self.inodes.get(ino).is_ok_and(|node| node.writers == 0 && node.link == Link::Live) {
            self.drafts.remove(ino);
        }
    }
}

impl Mutator<'_> {
    /// A descriptor is being closed, though a duplicate of it may stay open.
    pub fn flush(&mut self, ino: Ino, handle: u64) -> Result<()> {
        if self.drafts.progress(ino) == Progress::Emptied {
            self.closings.begin(ino, self.inodes.get(ino)?.path.clone());
        } else if self.handles.wrote(handle) {
            self.fsync(ino, handle)?;
        }
        Ok(())
    }

    pub fn fsync(&mut self, ino: Ino, handle: u64) -> Result<()> {
        let author = self.handles.open.get_mut(&handle).map(|open| {
            open.wrote = false;
            open.author.clone()
        });
        let saved = self.save(ino, handle, &author.unwrap_or_else(|| Author::user(Via::Mount)));
        self.closings.end(ino);
        saved
    }

    /// The last duplicate of a descriptor that could write is closed.
    pub fn release(&mut self, ino: Ino, handle: u64) -> Result<()> {
        let node = self.inodes.get_mut(ino)?;
        node.writers = node.writers.saturating_sub(1);
        let is_due = node.writers == 0 || self.handles.wrote(handle);
        let saved = if is_due { self.fsync(ino, handle) } else { Ok(()) };
        self.handles.open.remove(&handle);
        self.closings.end(ino);
        self.drop_unused_draft(ino);
        self.close(ino).and(saved)
    }

    /// Commits what was written to the files that are still open, and takes no more writes.
    pub fn stop(&mut self) {
        let mut open =
            Vec::from_iter(self.handles.open.iter().map(|(id, it)| (it.wrote, *id, it.ino)));
        // Those that wrote come first, so that the change is theirs.
        open.sort_by_key(|(wrote, handle, _)| (!wrote, *handle));
        for (_, handle, ino) in open {
            let Ok(node) = self.inodes.get(ino) else { continue };
            // A file that was only truncated keeps its text, since its new one will never come.
            let is_new = node.link == Link::Uncommitted && self.tree.get(&node.path).is_none();
            let is_due = is_new || self.drafts.progress(ino) == Progress::Written;
            if is_due && self.fsync(ino, handle).is_err() {
                log::error!("what was written to an open file could not be saved");
            }
        }
        self.stopped = true;
    }

    /// Puts the draft into the store, if it has changed.
    pub(super) fn save(&mut self, ino: Ino, handle: u64, author: &Author) -> Result<()> {
        let link = self.inodes.get(ino)?.link;
        if !self.drafts.is_unsaved(ino) || link == Link::Unlinked {
            return Ok(());
        } else if self.stopped {
            return Err(store::Error::Closed.into());
        }
        let (draft, store) = (self.drafts.get_mut(ino)?.clone(), self.store.clone());
        let earlier = self.inodes.get(ino)?.entry.content();
        let own = self.unlocked(move |store| store.contents.hash(draft.bytes(), earlier));
        let (content, bytes) = (own.content, own.bytes());
        let done = self.transact(author, "save", |fs, txn| {
            let (draft, node) = (fs.drafts.get_mut(ino)?.clone(), fs.inodes.get(ino)?);
            let is_superseded = node.link == Link::Superseded;
            let save =
                Save { path: node.path.clone(), entry: node.entry, is_superseded, draft, handle };
            MutexGuard::unlocked(fs, || save.stage(txn, &store, &own))
        });
        if let Err(error) = &done {
            self.after_failed_save(ino, author, error, &bytes);
        }
        let done = done?;
        let Staged { entry, continues } = done.value;
        let stored =
            entry.file().filter(|it| *it == content).and_then(|it| store.contents.hold(it).ok());
        let last = done.change.map(|change| LastRecord { change, ino: entry.ino, handle });
        self.drafts.get_mut(ino)?.saved(stored.unwrap_or(Held::Copy(bytes)), last);
        let path = self.inodes.get(ino)?.path.clone();
        // Others may have changed its mode or its pin since.
        if let Some(present) = self.tree.get(&path).filter(|present| present.ino == ino) {
            self.inodes.get_mut(ino)?.entry = present;
        }
        match done.change {
            Some(change)
                if link == Link::Uncommitted
                    || (continues && self.saves.created(&path).is_some()) =>
            {
                self.saves.note_created(&path, change);
            }
            _ => self.end_save(&path),
        }
        Ok(())
    }

    /// The kernel has cached bytes that the path does not hold, so the inode must leave it.
    fn after_failed_save(&mut self, ino: Ino, author: &Author, error: &Error, own: &Bytes) {
        let Ok(node) = self.inodes.get(ino) else { return };
        let (path, link) = (node.path.clone(), node.link);
        if let Error::Store(error) = error {
            self.store.activity.log(Event::new(
                author,
                "save",
                &path.to_string(),
                Some(error.kind()),
            ));
        }
        // The last `close` would try again, and an append might then apply twice.
        if let Error::Store(store::Error::Journal(journal::Error::Unsure(_))) = error
            && let Ok(draft) = self.drafts.get_mut(ino)
        {
            draft.saved(Held::Copy(own.clone()), None);
        }
        if link == Link::Live {
            self.renumber(&path);
        }
        self.retire(ino, Link::Superseded);
        self.outdate_name(&path);
    }
}
